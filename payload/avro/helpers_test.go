package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/google/go-cmp/cmp"
)

const noLimit = math.MaxInt

// A failer is a test or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func compile(t failer, schema string, references ...string) *Plan {
	t.Helper()
	p, err := Compile(schema, references...)
	if err != nil {
		t.Fatalf("compiling %.300s: %v", schema, err)
	}
	return p
}

func fromJSON(t failer, p *Plan, text string) []byte {
	t.Helper()
	payload, err := p.FromJSON(nil, []byte(text), nil, noLimit)
	if err != nil {
		t.Fatalf("encoding %.300s: %v", text, err)
	}
	return payload
}

func toJSON(t failer, p *Plan, payload []byte) string {
	t.Helper()
	text, err := p.ToJSON(nil, payload, noLimit)
	if err != nil {
		t.Fatalf("decoding %.300x: %v", payload, err)
	}
	return string(text)
}

// record returns the schema of a record. Each field is a name, a space, and a type with any further attributes.
func record(name string, fields ...string) string {
	var definitions []string
	for _, f := range fields {
		name, rest, _ := strings.Cut(f, " ")
		definitions = append(definitions, fmt.Sprintf(`{"name":%q,"type":%s}`, name, rest))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(definitions, ","))
}

func arrayOf(items string) string       { return `{"type":"array","items":` + items + `}` }
func mapOf(values string) string        { return `{"type":"map","values":` + values + `}` }
func unionOf(branches ...string) string { return "[" + strings.Join(branches, ",") + "]" }

func logicalOn(on, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, on, name) }

func decimalOf(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

const (
	suit      = `{"type":"enum","name":"Suit","symbols":["HEARTS","SPADES"]}`
	pair      = `{"type":"fixed","name":"Pair","size":2}`
	fixedUUID = `{"type":"fixed","name":"ID","size":16,"logicalType":"uuid"}`
	someUUID  = "123e4567-e89b-12d3-a456-426614174000"
)

// wire joins longs, strings with their lengths, and bytes as they are.
func wire(parts ...any) []byte {
	var b []byte
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			b = binary.AppendVarint(b, int64(part))
		case string:
			b = append(binary.AppendVarint(b, int64(len(part))), part...)
		default:
			b = append(b, part.([]byte)...)
		}
	}
	return b
}

func wantError(t failer, err error, path, reason string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Path != path && path != "" || e.Reason != reason {
		t.Fatalf("got %v, want %s: %s", err, path, reason)
	}
}

func parseJSON(t failer, text string) any {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	var v any
	if err := d.Decode(&v); err != nil || !json.Valid([]byte(text)) {
		t.Fatalf("%.300q is not JSON: %v", text, err)
	}
	return v
}

var exactNumbers = cmp.Comparer(func(a, b json.Number) bool {
	if a == b {
		return true
	}
	x, _ := new(big.Rat).SetString(string(a))
	y, _ := new(big.Rat).SetString(string(b))
	return x != nil && y != nil && x.Cmp(y) == 0
})

func wantSameJSON(t failer, got, want string) {
	t.Helper()
	if diff := cmp.Diff(parseJSON(t, want), parseJSON(t, got), exactNumbers); diff != "" {
		t.Fatalf("the JSON differs (-want +got):\n%s", diff)
	}
}

// wantExactLimit checks that an operation appends want to what is there, and needs a limit of just that length.
func wantExactLimit(t failer, want []byte, operation func(dst []byte, limit int) ([]byte, error)) {
	t.Helper()
	if got, err := operation([]byte("kept"), len(want)); err != nil || !bytes.Equal(got, append([]byte("kept"), want...)) {
		t.Fatalf("at the limit: got %q, %v; want %q", got, err, want)
	}
	if got, err := operation([]byte("kept"), len(want)-1); !errors.Is(err, ErrTooLarge) || string(got) != "kept" {
		t.Fatalf("past the limit: got %q, %v", got, err)
	}
}
