package wiretest

import (
	"bytes"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// Topic is a topic by both of its names. A message's version decides which is encoded.
type Topic struct {
	Name string
	ID   [16]byte
}

// Message is a kmsg request or response.
type Message interface {
	SetVersion(int16)
	GetVersion() int16
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

// UnknownTag is a tagged field that Kafka does not define.
const UnknownTag = 50

// Secret is in every string and unknown tag that Draw makes up.
const Secret = "secret"

// Draw gives every field of a Produce or Fetch message a value. Its Topics are those given, with a partition or more each.
func Draw(t *rapid.T, m Message, topics []Topic) {
	version := m.GetVersion()
	drawValue(t, "", reflect.ValueOf(m).Elem(), topics)
	m.SetVersion(version)
}

func drawValue(t *rapid.T, name string, v reflect.Value, topics []Topic) {
	switch v.Kind() {
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		v.SetInt(int64(rapid.Int32Min(-1).Draw(t, name)))
	case reflect.String:
		v.SetString(Secret + rapid.StringMatching(`[a-z]{0,3}`).Draw(t, name))
	case reflect.Pointer:
		if rapid.Bool().Draw(t, name) {
			v.Set(reflect.New(v.Type().Elem()))
			drawValue(t, name, v.Elem(), topics)
		}
	case reflect.Slice:
		drawSlice(t, name, v, topics)
	case reflect.Struct:
		if tags, ok := reflect.TypeAssert[*kmsg.Tags](v.Addr()); ok {
			if rapid.IntRange(0, 4).Draw(t, name) == 4 {
				tags.Set(UnknownTag, bytes.Repeat([]byte(Secret), rapid.IntRange(0, 30).Draw(t, "tag size")))
			}
			return
		}
		for field, value := range v.Fields() {
			drawValue(t, field.Name, value, topics)
		}
	}
}

func drawSlice(t *rapid.T, name string, v reflect.Value, topics []Topic) {
	var length int
	switch name {
	case "Records", "RecordBatches":
		// The sizes are null, empty, and those on either side of a longer varint and of a small piece.
		if size := rapid.SampledFrom([]int{-1, 0, 1, 61, 126, 127, 300, 2500}).Draw(t, name); size >= 0 {
			v.SetBytes(Records(size))
		}
		return
	case "Topics":
		length = len(topics)
	case "Partitions":
		length = rapid.IntRange(1, 3).Draw(t, name)
	default:
		length = rapid.IntRange(-1, 2).Draw(t, name)
		if length < 0 {
			return
		}
	}
	v.Set(reflect.MakeSlice(v.Type(), length, length))
	for i := range length {
		drawValue(t, name, v.Index(i), topics)
		if name == "Topics" {
			if field := v.Index(i).FieldByName("Topic"); field.IsValid() { // share groups have only ids
				field.SetString(topics[i].Name)
			}
			v.Index(i).FieldByName("TopicID").Set(reflect.ValueOf(topics[i].ID))
		}
	}
}

// Records stands in for size bytes of record batches. A stretch that is lost, repeated or moved changes them.
func Records(size int) []byte {
	records := make([]byte, size)
	for i := range records {
		records[i] = byte(i % 251)
	}
	return records
}

// Visit calls visit for every exported field of a message, at any depth.
func Visit(m any, visit func(name string, v reflect.Value)) { visitValue(reflect.ValueOf(m), visit) }

func visitValue(v reflect.Value, visit func(string, reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		visitValue(v.Elem(), visit)
	case reflect.Slice:
		for i := 0; v.Type().Elem().Kind() == reflect.Struct && i < v.Len(); i++ {
			visitValue(v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				visit(field.Name, value)
				visitValue(value, visit)
			}
		}
	}
}
