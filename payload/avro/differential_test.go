package avro

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	twmb "github.com/twmb/avro"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/payload/avro/avrotest"
)

// rapidSource lets rapid shrink a failing schema and value. Rapid favours small numbers, so their bits are mixed.
type rapidSource struct{ *rapid.T }

func (s rapidSource) IntN(n int) int { return int(s.Uint64() >> 33 % uint64(n)) }

func (s rapidSource) Uint64() uint64 {
	return (rapid.Uint64().Draw(s.T, "a") + rapid.Uint64().Draw(s.T, "b")<<20) * 0x9e3779b97f4a7c15
}

// A testValue is a generated value, encoded by the reference library.
type testValue struct {
	avrotest.Value
	plan      *Plan
	reference *twmb.Schema
	payload   []byte
}

func forGeneratedValues(t *testing.T, ambiguousUnions bool, check func(*rapid.T, testValue)) {
	rapid.Check(t, func(t *rapid.T) {
		generated := avrotest.Generate(rapidSource{t}, ambiguousUnions)
		plan, reference := compile(t, generated.Schema), twmb.MustParse(generated.Schema)
		for range 5 {
			v := generated.Value()
			t.Logf("schema %s\nvalue %s", generated.Schema, v.JSON)
			payload, err := reference.Encode(v.Native, twmb.TaggedUnions())
			if err != nil {
				t.Fatalf("the reference cannot encode: %v", err)
			}
			check(t, testValue{v, plan, reference, payload})
		}
	})
}

func referenceValue(t failer, reference *twmb.Schema, payload []byte) any {
	t.Helper()
	var v any
	if rest, err := reference.Decode(payload, &v, twmb.TaggedUnions()); err != nil || len(rest) > 0 {
		t.Fatalf("the reference cannot decode %x: %v, with %d bytes left", payload, err, len(rest))
	}
	return v
}

func TestWhatTheReferenceWritesIsValidAndDecodesToItsJSON(t *testing.T) {
	forGeneratedValues(t, true, func(t *rapid.T, s testValue) {
		if err := s.plan.Validate(s.payload); err != nil {
			t.Fatal(err)
		}
		text := toJSON(t, s.plan, s.payload)
		wantSameJSON(t, text, s.JSON)
		wantExactLimit(t, []byte(text), func(dst []byte, limit int) ([]byte, error) {
			return s.plan.ToJSON(dst, s.payload, limit)
		})
	})
}

func TestJSONEncodesToWhatTheReferenceWrites(t *testing.T) {
	sameRat := cmp.Comparer(func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })
	forGeneratedValues(t, false, func(t *rapid.T, s testValue) {
		// The values are compared, because the reference writes maps in any order.
		payload := fromJSON(t, s.plan, s.JSON)
		want, got := referenceValue(t, s.reference, s.payload), referenceValue(t, s.reference, payload)
		if diff := cmp.Diff(want, got, sameRat, cmpopts.EquateNaNs()); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
		wantExactLimit(t, payload, func(dst []byte, limit int) ([]byte, error) {
			return s.plan.FromJSON(dst, []byte(s.JSON), nil, limit)
		})
	})
}

func TestDecodedJSONEncodesToTheSameValueInAmbiguousUnions(t *testing.T) {
	forGeneratedValues(t, true, func(t *rapid.T, s testValue) {
		again := toJSON(t, s.plan, fromJSON(t, s.plan, toJSON(t, s.plan, s.payload)))
		// A time may come back in a branch of another resolution, with more or fewer zeros.
		wantSameJSON(t, trailingZeros.ReplaceAllString(again, "$1$2"), trailingZeros.ReplaceAllString(s.JSON, "$1$2"))
	})
}

func TestEveryTruncationIsRejected(t *testing.T) {
	forGeneratedValues(t, true, func(t *rapid.T, s testValue) {
		for size := range min(len(s.payload), 300) {
			wantError(t, s.plan.Validate(s.payload[:size]), "", reasonTruncated)
		}
	})
}

func TestCorruptedValuesThatValidateAreAlsoAcceptedByTheReference(t *testing.T) {
	forGeneratedValues(t, true, func(t *rapid.T, s testValue) {
		for _, corrupted := range corruptedCopies(rapidSource{t}, s.payload) {
			checkPayload(t, s.plan, s.reference, corrupted)
		}
	})
}

// corruptedCopies returns copies of a payload with one bit flipped, and others truncated.
func corruptedCopies(source avrotest.Source, payload []byte) (copies [][]byte) {
	for range min(len(payload), 8) {
		flipped, offset := slices.Clone(payload), source.IntN(len(payload))
		flipped[offset] ^= 1 << source.IntN(8)
		copies = append(copies, flipped, payload[:offset])
	}
	return copies
}

// validateLeniently is Validate, except that it accepts values that violate only their logical types.
func validateLeniently(p *Plan, payload []byte) error {
	r := reader{in: payload, lenient: true}
	return r.finish(r.skip(p.root, 0, 0))
}

// checkRedactionValidates checks that redaction rejects exactly what validation does, and reports whether the bytes are valid.
func checkRedactionValidates(t failer, p *Plan, r *Redaction, payload []byte) bool {
	t.Helper()
	invalid := validateLeniently(p, payload)
	_, errAvro := r.Avro(nil, payload, noLimit)
	_, errJSON := r.JSON(nil, payload, noLimit)
	if (errAvro == nil) != (invalid == nil) || (errJSON == nil) != (invalid == nil) {
		t.Fatalf("%x: Validate says %v, Avro %v and JSON %v", payload, invalid, errAvro, errJSON)
	}
	return invalid == nil
}

// checkPayload checks that validation, decoding and the reference agree on any bytes, and reports their validity.
func checkPayload(t failer, p *Plan, reference *twmb.Schema, payload []byte) bool {
	t.Helper()
	invalid := validateLeniently(p, payload)
	text, err := p.ToJSON(nil, payload, noLimit)
	if (invalid == nil) != (err == nil) {
		t.Fatalf("%x: Validate says %v, and ToJSON %v", payload, invalid, err)
	}
	if invalid == nil {
		parseJSON(t, string(text))
	}
	if p.Validate(payload) != nil {
		return false
	}
	var v any
	// The reference has a lower limit on items that take no bytes.
	if rest, err := reference.Decode(payload, &v); len(text) < 4096 && (err != nil || len(rest) > 0) {
		t.Fatalf("%x passes, but the reference says %v with %d bytes left", payload, err, len(rest))
	}
	return true
}

func TestRedactionAgreesWithAModelInAvroAndInJSON(t *testing.T) {
	forGeneratedValues(t, true, func(t *rapid.T, s testValue) {
		source, text := rapidSource{t}, toJSON(t, s.plan, s.payload)
		var rules []Rule
		for range 6 {
			rule := Rule{Path: pathInto(t, source, parseJSON(t, text)), Hasher: testHasher}
			// A path that also selects a type that cannot hold a hash is rejected.
			if _, err := s.plan.Redaction([]Rule{rule}, s.plan); err == nil {
				rules = append(rules, rule)
			}
		}
		var paths [][]step
		for _, rule := range rules {
			paths = append(paths, rule.Path.steps)
		}
		want, err := json.Marshal(hashedByModel(parseJSON(t, text), paths))
		if err != nil {
			t.Fatal(err)
		}
		got := redactEveryWay(t, s.plan, s.plan, rules, s.payload)
		wantSameJSON(t, got.json, string(want))
		wantSameJSON(t, got.plain, string(want))
		referenceValue(t, s.reference, got.avro)
		for _, corrupted := range corruptedCopies(source, s.payload) {
			checkRedactionValidates(t, s.plan, redaction(t, s.plan, s.plan, rules), corrupted)
		}
		// Hiding the same paths again leaves only what the redaction must not have touched.
		rest, restWanted := blank(parseJSON(t, toJSON(t, s.plan, got.avro)), paths), blank(parseJSON(t, text), paths)
		if diff := cmp.Diff(restWanted, rest); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	})
}

// pathInto draws the path of a scalar or an empty collection in v.
func pathInto(t failer, source avrotest.Source, v any) Path {
	text := "$"
	for {
		switch inside := v.(type) {
		case []any:
			if len(inside) > 0 {
				text, v = text+"[*]", inside[source.IntN(len(inside))]
				continue
			}
		case map[string]any:
			if keys := slices.Sorted(maps.Keys(inside)); len(keys) > 0 {
				key := keys[source.IntN(len(keys))]
				named := "['" + strings.ReplaceAll(key, `\`, `\\`) + "']"
				text, v = text+[]string{named, named, named, ".*"}[source.IntN(4)], inside[key]
				continue
			}
		}
		return path(t, text)
	}
}

func hashedByModel(v any, paths [][]step) any {
	return replaceByModel(v, paths, func(v any) any {
		if number, ok := v.(json.Number); ok {
			return hashOf(string(number))
		}
		return hashOf(v.(string))
	})
}

func blank(v any, paths [][]step) any { return replaceByModel(v, paths, func(any) any { return "" }) }

// replaceByModel is a simple model of what paths select, on values in memory.
func replaceByModel(v any, paths [][]step, replace func(any) any) any {
	if v != nil && slices.ContainsFunc(paths, func(p []step) bool { return len(p) == 0 }) {
		return replace(v)
	}
	below := func(selects func(step) bool) (rest [][]step) {
		for _, p := range paths {
			if p[0].all || selects(p[0]) {
				rest = append(rest, p[1:])
			}
		}
		return rest
	}
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = replaceByModel(v[i], below(func(step) bool { return false }), replace)
		}
	case map[string]any:
		for key := range v {
			v[key] = replaceByModel(v[key], below(func(s step) bool { return s.name == key }), replace)
		}
	}
	return v
}

var trailingZeros = regexp.MustCompile(`(:\d\d\.\d*?)0*(Z?")`)
