//go:build e2e

package avro_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/payload/avro"
)

type javaAnswer struct {
	Refusal string
	Values  []javaValue
}

// A javaValue is in Avro's binary encoding, in plain JSON and, unless that would hide a logical type, in Avro's own JSON.
type javaValue struct {
	Binary         []byte
	Plain, Wrapped string
}

func TestJavaAcceptsTheSameSchemasAndEncodesValuesTheSameWay(t *testing.T) {
	schemas := make([]unusualSchema, 4000)
	for seed := range schemas {
		schemas[seed] = generateUnusualSchema(uint64(seed))
	}
	classes := filepath.Dir(testbed.Built(t, "bin/java-avro/Crosscheck.class", "e2e-avro"))
	jars := filepath.Dir(testbed.Built(t, ".tools/java-avro/.installed", "e2e-avro"))
	refused, values, ambiguous := 0, 0, 0
	for i, java := range ask[javaAnswer](t, schemas, "java", "-XX:+UseSerialGC", "-cp", classes+":"+jars+"/*", "Crosscheck") {
		s := schemas[i]
		plan, err := avro.Compile(s.Schema, s.References...)
		if (err == nil) != (java.Refusal == "") {
			t.Fatalf("we say %v, and Java says %q, of %+v", err, java.Refusal, s)
		}
		if err != nil {
			refused++
		}
		for _, value := range java.Values {
			switch err := agree(plan, value); {
			case err == nil:
				values++
			case strings.Contains(err.Error(), "fits both"): // as a wrapper does beside a map of the same type
				ambiguous++
			default:
				t.Fatalf("%v\nfor %s\nunder %+v", err, value.Plain, s)
			}
		}
	}
	t.Logf("of %d schemas both refuse %d, and they agree on %d values of the rest; %d more are ambiguous", len(schemas), refused, values, ambiguous)
	if ambiguous > values/1000 {
		t.Error("too many are ambiguous")
	}
	if refused < len(schemas)/20 || refused > len(schemas)/2 {
		t.Error("the schemas are too much of one kind")
	}
}

func agree(plan *avro.Plan, value javaValue) error {
	if err := plan.Validate(value.Binary); err != nil {
		return fmt.Errorf("validating: %w", err)
	}
	text, err := plan.ToJSON(nil, value.Binary, limit)
	if err != nil {
		return fmt.Errorf("decoding: %w", err)
	}
	if diff := cmp.Diff(parseExactly(value.Plain), parseExactly(string(text)), sameNumber); diff != "" {
		return fmt.Errorf("decoding (-Java +ours):\n%s", diff)
	}
	if value.Wrapped == "" {
		return nil
	}
	encoded, err := plan.FromJSON(nil, []byte(value.Wrapped), nil, limit)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", value.Wrapped, err)
	}
	if !bytes.Equal(encoded, value.Binary) {
		return fmt.Errorf("%s is encoded as %x, and by Java as %x", value.Wrapped, encoded, value.Binary)
	}
	return nil
}

// parseExactly returns the error of a text that is no JSON, as a string.
func parseExactly(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err.Error()
	}
	return value
}

var sameNumber = cmp.Comparer(func(a, b json.Number) bool {
	x, _ := new(big.Rat).SetString(string(a))
	y, _ := new(big.Rat).SetString(string(b))
	return x.Cmp(y) == 0
})
