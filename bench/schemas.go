package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/payload/avro/avrotest"
)

const (
	registryName = "registry"
	// usualSample is run with every compression codec. The other samples are run uncompressed.
	usualSample = "small-nested"
	// A request holds about this many bytes of values for each batch. A Produce has one batch, and a Fetch response four.
	schemaBatchSize, schemaBatchesPerFetch = 128 * kibibyte, 4
	replacement                            = "****"
)

// A schemaSample is records of one schema, which the registry has under this id.
type schemaSample struct {
	avrotest.Sample

	id int
}

func schemaSamples() (samples []schemaSample) {
	for i, s := range avrotest.Samples() {
		s.Name = strings.ReplaceAll(s.Name, " ", "-")
		samples = append(samples, schemaSample{s, i + 1})
	}
	return samples
}

func startRegistry(t testbed.T) testbed.Object {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	for _, s := range schemaSamples() {
		registry.SeedSchema(s.Name, 1, s.id, sr.Schema{Schema: s.Schema})
	}
	return testbed.Object{"url": registry.URL()}
}

// values returns different records that add up to size, as JSON or in Confluent's wire format.
func (s schemaSample) values(asJSON bool, size int) (values [][]byte) {
	plan, err := avro.Compile(s.Schema)
	for size > 0 && err == nil {
		value := s.JSON(len(values))
		if !asJSON {
			value, err = plan.FromJSON(binary.BigEndian.AppendUint32([]byte{0}, uint32(s.id)), value, nil, mebibyte)
		}
		values = append(values, value)
		size -= len(value)
	}
	if err != nil {
		panic(err) // The samples fit their schemas.
	}
	return values
}

// A schemaMode is one thing that a gateway does to values.
type schemaMode struct {
	name   string
	target float64
	// readsJSON says what reaches the gateway: JSON, or Avro.
	readsJSON bool
	// schema is added to the schema's settings. Where it is nil there is no schema.
	schema  testbed.Object
	redacts bool
	// converted reports whether a fetched value has been converted. It is nil for the modes that produce.
	converted func(value []byte) bool
}

var (
	validating = schemaMode{name: "validate", target: validateTarget, schema: testbed.Object{}}
	fromJSON   = schemaMode{name: "from-json", target: transcodeTarget, readsJSON: true, schema: testbed.Object{"from": "json", "validate": true}}

	schemaModes = []schemaMode{
		validating,
		fromJSON,
		{name: "as-json", target: transcodeTarget, schema: testbed.Object{"as": "json"}, converted: json.Valid},
		{name: "redact-avro", target: transcodeTarget, schema: testbed.Object{}, redacts: true, converted: isRedacted},
		{name: "redact-json", target: transcodeTarget, readsJSON: true, redacts: true, converted: isRedacted},
	}
)

func isRedacted(value []byte) bool { return bytes.Contains(value, []byte(replacement)) }

func schemaCases() (cases []benchCase) {
	for _, mode := range schemaModes {
		for _, s := range schemaSamples() {
			codecs := recordstest.Codecs
			if s.Name != usualSample {
				codecs = codecs[:1]
			}
			for _, codec := range codecs {
				c := benchCase{name: fmt.Sprintf("schema/%s/%s/%s", mode.name, codec, s.Name), table: schemaTable, target: mode.target}
				if mode.converted == nil {
					c.load = mode.produce(s, codec, schemaBatchSize)
				} else {
					c.load = mode.fetch(s, codec)
				}
				cases = append(cases, c)
			}
		}
	}
	return cases
}

func (m schemaMode) controls(t testbed.T, s schemaSample) testbed.Object {
	controls := testbed.Object{}
	if m.schema != nil {
		controls["schema"] = testbed.With(m.schema, testbed.Object{"registry": registryName, "subject": s.Name})
	}
	if m.redacts {
		controls["redact"] = []testbed.Object{
			{"path": s.Hashed, "hash": testbed.Object{"key": testbed.Secret(t, "the benchmark's key for hashes")}},
			{"path": s.Replaced, "replace": replacement},
		}
	}
	return controls
}

func (m schemaMode) produce(s schemaSample, codec string, size int) load {
	topics := []topic{{name: "checked", partitions: 1, controls: func(t testbed.T) (_, _ testbed.Object) { return m.controls(t, s), nil }}}
	return load{kind: "produce", topics: topics, open: func(t testbed.T, p *proxy, _ int) exchange {
		conn := p.connect(t)
		values := m.values(s, size)
		found := p.lookUp(t, conn, topics)
		if p.isGateway {
			awaitRefusal(t, produce(conn, found, 1, byID, recordstest.Of(values[0][:len(values[0])-1]).Encode(codec)))
		}
		write := produce(conn, found, 1, byID, recordstest.Of(values...).Encode(codec))
		carried := sizeOf(values)
		return func() (int, error) {
			_, err := write()
			return carried, err
		}
	}}
}

func (m schemaMode) values(s schemaSample, size int) [][]byte { return s.values(m.readsJSON, size) }

// awaitRefusal writes an invalid record, to prove that the gateway is validating.
func awaitRefusal(t testbed.T, writeInvalid exchange) {
	if err := retryDuringStartup(t, writeInvalid); !errors.Is(err, kerr.InvalidRecord) {
		t.Fatalf("an invalid record got %v, want %v", err, kerr.InvalidRecord)
	}
}

func (m schemaMode) fetch(s schemaSample, codec string) load {
	topics := []topic{{
		name:       fmt.Sprintf("%s-%s-%s", m.name, codec, s.Name),
		partitions: 1,
		controls:   func(t testbed.T) (_, _ testbed.Object) { return nil, m.controls(t, s) },
		stored: func() [][]byte {
			return slices.Repeat([][]byte{recordstest.Of(m.values(s, schemaBatchSize)...).Encode(codec)}, schemaBatchesPerFetch)
		},
	}}
	return load{kind: "fetch", topics: topics, open: func(t testbed.T, p *proxy, _ int) exchange {
		conn := p.connect(t)
		stored := slices.Repeat(m.values(s, schemaBatchSize), schemaBatchesPerFetch)
		return fetch(conn, p.lookUp(t, conn, topics), 1, byID, skipIfUnchanged(func(partition []byte) (int, error) {
			return sizeOf(stored), m.check(partition, len(stored), p.isGateway)
		}))
	}}
}

// check verifies the number of records, and that each is converted if and only if it came through a gateway.
func (m schemaMode) check(partition []byte, records int, isGateway bool) error {
	batches, err := recordstest.Decode(partition)
	if err != nil {
		return err
	}
	var values [][]byte
	for _, b := range batches {
		values = append(values, b.Values()...)
	}
	for _, value := range values {
		if m.converted(value) != isGateway {
			return fmt.Errorf("%s gave the value %q", m.name, value)
		}
	}
	return checkCount("records", len(values), records)
}

func sizeOf(values [][]byte) (size int) {
	for _, value := range values {
		size += len(value)
	}
	return size
}
