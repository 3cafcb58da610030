package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	twmb "github.com/twmb/avro"

	"github.com/headgate/headgate/payload/avro/avrotest"
)

// everything is a schema with every type, and its JSON exercises every slow path.
var everything = record("All",
	`text "string"`, `raw "bytes"`, `n "long"`, `flag "boolean"`, `suit `+suit, `id `+fixedUUID, `at `+millis, `day `+date,
	`sum `+decimalOf(30, 2), `numbers `+arrayOf(`["int","float","double"]`), `labels `+mapOf(`["null","string"]`),
	`choice `+lateChoice, `nulls `+arrayOf(`"null"`)+`,"default":[null]`, `self ["null","All"]`)

var everythingJSON = `{"text":"a\né","n":1e3,"raw":"\u00ff","flag":true,"suit":"SPADES","id":"` + someUUID + `",` +
	`"at":"2024-02-29T13:45:30.25+01:00","day":"2024-02-29","sum":-1234567890123456789012345.5,` +
	`"numbers":[1,0.5,0.30000000000000004,1e300,"NaN"],"labels":{"a key that is longer than thirty-two bytes":"v","\u006b":null},` +
	`"choice":` + lateChoices(3, "null") + `}`

var everythingRules = []string{"$.text", "$.raw", "$.n", "$.id", "$.labels.*", "$.numbers[*]=0", "$.self.text=x"}

type fuzzedSchema struct {
	plan      *Plan
	reference *twmb.Schema
}

// fuzzedSchemas returns the schemas that an input's first argument chooses among, and seeds each with values.
func fuzzedSchemas(f *testing.F, asJSON bool) []fuzzedSchema {
	f.Helper()
	var schemas []fuzzedSchema
	add := func(schema, text string) {
		p, seed := compile(f, schema), []byte(text)
		if !asJSON {
			seed = fromJSON(f, p, text)
		}
		f.Add(uint8(len(schemas)), seed)
		schemas = append(schemas, fuzzedSchema{p, twmb.MustParse(schema)})
	}
	add(everything, everythingJSON)
	for seed := range uint64(31) {
		generated := avrotest.Generate(rand.New(rand.NewPCG(seed, 0)), true)
		add(generated.Schema, generated.Value().JSON)
	}
	return schemas
}

func FuzzValidateAndToJSON(f *testing.F) {
	schemas := fuzzedSchemas(f, false)
	f.Fuzz(func(t *testing.T, which uint8, payload []byte) {
		s := schemas[int(which)%len(schemas)]
		if !checkPayload(t, s.plan, s.reference, payload) {
			return
		}
		// Only a map that repeats a key, or whose one key names a union's branch, cannot be encoded again.
		_, err := s.plan.FromJSON(nil, []byte(toJSON(t, s.plan, payload)), nil, noLimit)
		if err != nil && !strings.HasSuffix(err.Error(), reasonAmbiguous) {
			wantError(t, err, "", reasonDuplicate)
		}
	})
}

func FuzzFromJSON(f *testing.F) {
	schemas := fuzzedSchemas(f, true)
	f.Fuzz(func(t *testing.T, which uint8, text []byte) {
		s := schemas[int(which)%len(schemas)]
		dropped := 0
		payload, err := s.plan.FromJSON(nil, text, func([]byte) { dropped++ }, noLimit)
		_, strictErr := s.plan.FromJSON(nil, text, nil, noLimit)
		if (strictErr == nil) != (err == nil && dropped == 0) && !strings.Contains(errors.Join(err, strictErr).Error(), reasonDuplicate) {
			t.Fatalf("strictly %v, but otherwise %v with %d dropped", strictErr, err, dropped)
		}
		if err != nil {
			return
		}
		parseJSON(t, strings.TrimPrefix(string(text), "\ufeff"))
		if !checkPayload(t, s.plan, s.reference, payload) {
			t.Fatalf("the output %x is invalid: %v", payload, s.plan.Validate(payload))
		}
	})
}

func FuzzRedaction(f *testing.F) {
	p := compile(f, everything)
	rules := rulesOf(f, everythingRules...)
	r := redaction(f, p, p, rules)
	f.Add(fromJSON(f, p, everythingJSON))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if !checkRedactionValidates(t, p, r, payload) {
			return
		}
		got := redactEveryWay(t, p, p, rules, payload)
		hashed := [][]step{rules[0].Path.steps, rules[1].Path.steps, rules[4].Path.steps}
		want := hashedByModel(parseJSON(t, toJSON(t, p, payload)), hashed).(map[string]any)
		for _, text := range []string{got.json, got.plain, toJSON(t, p, got.avro)} {
			fields := parseJSON(t, text).(map[string]any)
			for _, name := range []string{"text", "raw", "labels", "sum", "choice"} {
				if diff := cmp.Diff(want[name], fields[name]); diff != "" {
					t.Fatalf("%s (-want +got):\n%s", name, diff)
				}
			}
		}
	})
}

func FuzzJSONRedaction(f *testing.F) {
	rules := rulesOf(f, "$.a=", "$.b[*].c=", "$.*.d=")
	r := jsonRedaction(f, rules)
	paths := [][]step{rules[0].Path.steps, rules[1].Path.steps, rules[2].Path.steps}
	f.Add([]byte(`{"a":1,"\u0061":[2],"b":[{"c":"x","d":-1.5e3},null],"e":{"d":true}}`))
	f.Add([]byte(everythingJSON))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := r.Apply(nil, text, noLimit)
		text = bytes.TrimPrefix(text, []byte("\ufeff"))
		if e, rejected := errors.AsType[*Error](err); rejected {
			// In these ways encoding/json is more lenient.
			if json.Valid(text) && e.Reason != reasonUTF8 && e.Reason != reasonEscape && e.Reason != reasonDepth {
				t.Fatalf("valid JSON is rejected: %v", err)
			}
			return
		}
		if diff := cmp.Diff(blank(parseJSON(t, string(text)), paths), parseJSON(t, string(got))); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(everything, "$.labels.*", []byte(everythingJSON))
	f.Add(record("a.R", `m `+record("map", `x "int","default":1`)+`,"default":{}`, `r ["null","R"],"aliases":["q"]`), "$['r'].m.x", []byte(`{}`))
	reference := compile(f, everything)
	f.Fuzz(func(t *testing.T, schema, pathText string, text []byte) {
		p, err := Compile(schema)
		if err != nil {
			return
		}
		payload, err := p.FromJSON(nil, text, func([]byte) {}, 1<<16)
		if err != nil {
			return
		}
		if err := p.Validate(payload); err != nil {
			t.Fatalf("the output %x is invalid: %v", payload, err)
		}
		parsed, err := ParsePath(pathText)
		if err != nil {
			return
		}
		rules := []Rule{{Path: parsed, Replace: "0"}}
		for _, version := range []*Plan{p, reference} {
			if _, err := p.Redaction(rules, version); err == nil {
				redactEveryWay(t, p, version, rules, payload)
			}
		}
	})
}
