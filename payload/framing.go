package payload

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload/avro"
)

// The headers that the gateway writes. The first is stored in Kafka.
const (
	// UnencodedHeader marks JSON that was stored unencoded, because it did not fit the schema.
	UnencodedHeader = "headgate-unencoded"
	// WithheldHeader marks a record whose value could not be decoded, and holds the reason.
	WithheldHeader = "headgate-withheld"
)

// Confluent's serializers identify a schema by a magic byte followed by its ID or GUID, at the start of a value or in a header.
const (
	valueSchemaHeader = "__value_schema_id"
	keySchemaHeader   = "__key_schema_id"

	idMagic, guidMagic = 0, 1
	idSize, guidSize   = 1 + 4, 1 + 16
)

var (
	errUnframed = errors.New("the value does not start with a zero byte and a schema id, as Confluent's Avro serializers write it")
	// errUnknownSchema is final only after a registry refresh that started after the record arrived.
	errUnknownSchema = errors.New("the value's schema is not one of this topic's")
)

// Compile returns the plan for the values that Confluent's serializers write under a schema.
func Compile(definition string, references ...string) (*avro.Plan, error) {
	plan, err := avro.Compile(definition, references...)
	if err != nil {
		return nil, err
	}
	return plan.WithBareBytes(), nil
}

func appendID(dst []byte, id int32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, idMagic), uint32(id))
}

// unframe finds the schema that a record's value was written with, as Java's deserializer does. The last header
// overrides a prefix, unless it is null.
func (v *View) unframe(record *records.Record) (writer *Version, payload []byte, err error) {
	if record.Headers.Len() > 0 {
		if name, _ := record.Headers.Last(valueSchemaHeader); name != nil {
			writer, _, err = v.cutSchemaID(name)
			return writer, record.Value, err
		}
	}
	return v.cutSchemaID(record.Value)
}

// hasConflictingSchemaHeaders reports whether deserializers would disagree on a value's schema. Java's uses the last header,
// while Python's and Go's use the first.
func hasConflictingSchemaHeaders(record *records.Record) bool {
	if record.Headers.Len() < 2 {
		return false
	}
	last, _ := record.Headers.Last(valueSchemaHeader)
	for name, value := range record.Headers.All() {
		if string(name) == valueSchemaHeader && !sameHeader(value, last) {
			return true
		}
	}
	return false
}

func sameHeader(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// cutSchemaID reads the schema ID or GUID at the start of b, and returns its version and the remaining bytes.
func (v *View) cutSchemaID(b []byte) (named *Version, rest []byte, err error) {
	switch {
	case len(b) >= idSize && b[0] == idMagic:
		id := int32(binary.BigEndian.Uint32(b[1:]))
		named, rest = v.Named, b[idSize:]
		if id != named.ID || id == 0 {
			named = v.ByID[id]
		}
	case len(b) >= guidSize && b[0] == guidMagic:
		named, rest = v.ByGUID[GUID(b[1:])], b[guidSize:]
	default:
		return nil, nil, errUnframed
	}
	if named == nil {
		return nil, nil, errUnknownSchema
	}
	return named, rest, nil
}
