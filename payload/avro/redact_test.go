package avro

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var testHasher = NewHasher([]byte("key"))

func hashOf(text string) string {
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func path(t failer, text string) Path {
	t.Helper()
	p, err := ParsePath(text)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

// rulesOf reads rules written as a path, for a hash, or as path=constant.
func rulesOf(t failer, texts ...string) []Rule {
	t.Helper()
	var rules []Rule
	for _, text := range texts {
		text, constant, isConstant := strings.Cut(text, "=")
		rule := Rule{Path: path(t, text), Replace: constant}
		if !isConstant {
			rule.Hasher = testHasher
		}
		rules = append(rules, rule)
	}
	return rules
}

func redaction(t failer, p, reference *Plan, rules []Rule) *Redaction {
	t.Helper()
	r, err := p.Redaction(rules, reference)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return r
}

func jsonRedaction(t failer, rules []Rule) *JSONRedaction {
	t.Helper()
	r, err := NewJSONRedaction(rules)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return r
}

type redacted struct {
	avro        []byte
	json, plain string
}

// redactEveryWay redacts a payload as Avro, while decoding, and as plain JSON after decoding.
func redactEveryWay(t failer, p, reference *Plan, rules []Rule, payload []byte) redacted {
	t.Helper()
	apply := func(operation func(dst, in []byte, limit int) ([]byte, error), in []byte) []byte {
		out, err := operation(nil, in, noLimit)
		if err != nil {
			t.Fatalf("%v", err)
		}
		wantExactLimit(t, out, func(dst []byte, limit int) ([]byte, error) { return operation(dst, in, limit) })
		return out
	}
	r := redaction(t, p, reference, rules)
	got := redacted{
		avro:  apply(r.Avro, payload),
		json:  string(apply(r.JSON, payload)),
		plain: string(apply(jsonRedaction(t, rules).Apply, []byte(toJSON(t, p, payload)))),
	}
	if err := p.Validate(got.avro); err != nil {
		t.Fatalf("the redacted Avro is invalid: %v", err)
	}
	return got
}

func TestRulesGiveTheSameResultInAvroAndInJSON(t *testing.T) {
	card := record("Card", `number "string"`, `year "int"`)
	person := record("Person", `name "string"`, `boss ["null","Person"]`)
	for _, c := range []struct {
		name, schema, value, want string
		rules                     []string
	}{
		{"the whole value", `"string"`, `"x"`, `"` + hashOf("x") + `"`, []string{"$"}},
		{"escaped text", `"string"`, `"\u00e9\n"`, `"` + hashOf("é\n") + `"`, []string{"$"}},
		{"bytes", `"bytes"`, `"\u00e9"`, `"` + hashOf("é") + `"`, []string{"$"}},
		{
			"an array", arrayOf(card), `[{"number":"1","year":2},{"number":"3","year":4}]`,
			`[{"number":"*","year":2},{"number":"*","year":4}]`,
			[]string{"$[*].number=*"},
		},
		{"a map", mapOf(`"string"`), `{"a":"1","b":"2"}`, `{"a":"","b":""}`, []string{"$.*="}},
		{"a key", mapOf(`"string"`), `{"a b":"1","c":"2"}`, `{"a b":"x","c":"2"}`, []string{"$['a b']=x"}},
		{"every field", card, `{"number":"1","year":2}`, `{"number":"0","year":0}`, []string{"$.*=0"}},
		{"null", arrayOf(`["null","string"]`), `[null,"a"]`, `[null,"x"]`, []string{"$[*]=x"}},
		{
			"each branch", arrayOf(unionOf(card, mapOf(`"string"`), `"long"`)), `[{"number":"1","year":2},{"number":"3"},4]`,
			`[{"number":"x","year":2},{"number":"x"},4]`,
			[]string{"$[*].number=x"},
		},
		{"into another branch", arrayOf(`["long","string"]`), `[1,"a"]`, `["***","***"]`, []string{"$[*]=***"}},
		{"into null", `["null","double"]`, `1.5`, `null`, []string{"$=null"}},
		{
			"a recursive type", person, `{"name":"a","boss":{"name":"b","boss":{"name":"c","boss":null}}}`,
			`{"name":"a","boss":{"name":"x","boss":{"name":"c","boss":null}}}`,
			[]string{"$.boss.name=x"},
		},
		{"a boolean", `"boolean"`, `true`, `false`, []string{"$=false"}},
		{"an enum", suit, `"SPADES"`, `"HEARTS"`, []string{"$=HEARTS"}},
		{"a date", logicalOn("int", "date"), `"1984-05-06"`, `"1970-01-01"`, []string{"$=1970-01-01"}},
		{"a decimal", decimalOf(6, 2), `12.5`, `0`, []string{"$=0"}},
		{"a whole array", arrayOf(card), `[{"number":"1","year":2}]`, `[]`, []string{"$=[]"}},
		{"a whole record", card, `{"number":"1","year":2}`, `{"number":"","year":0}`, []string{`$={"number":"","year":0}`}},
		{"the shorter path", mapOf(arrayOf(`"int"`)), `{"a":[1],"b":[2]}`, `{"a":[],"b":[0]}`, []string{"$.*[*]=0", "$.a=[]"}},
		{
			"the earlier rule", mapOf(`"string"`), `{"a":"","b":"","c":""}`, `{"a":"1","b":"2","c":"2"}`,
			[]string{"$.a=1", "$.*=2", "$.b=3"},
		},
		{
			"a key and a wildcard", mapOf(card), `{"a":{"number":"1","year":2},"b":{"number":"3","year":4}}`,
			`{"a":{"number":"x","year":0},"b":{"number":"x","year":4}}`,
			[]string{"$.a.year=0", "$.*.number=x"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := compile(t, c.schema)
			got := redactEveryWay(t, p, p, rulesOf(t, c.rules...), fromJSON(t, p, c.value))
			wantSameJSON(t, toJSON(t, p, got.avro), c.want)
			wantSameJSON(t, got.json, c.want)
			wantSameJSON(t, got.plain, c.want)
		})
	}
}

func TestAHashInAvroIsCutToItsTypeAndWholeInJSON(t *testing.T) {
	leading := func(bits int) []byte {
		v, _ := strconv.ParseUint(hashOf("-42")[:bits/4], 16, 64)
		return wire(int(v &^ (1 << (bits - 1))))
	}
	raw := func(text string) []byte {
		b, _ := hex.DecodeString(hashOf(text))
		return b
	}
	id := hashOf(someUUID)
	forty := strings.Repeat("a", 40)
	for _, c := range []struct {
		schema, value string
		want          []byte
	}{
		{`"int"`, `-42`, leading(32)},
		{`"long"`, `-42`, leading(64)},
		{pair, `"ab"`, raw("ab")[:2]},
		{`{"type":"fixed","name":"F","size":40}`, `"` + forty + `"`, wire(raw(forty), raw(forty)[:8])},
		{fixedUUID, `"` + someUUID + `"`, raw(someUUID)[:16]},
		{logicalOn("string", "uuid"), `"` + someUUID + `"`, wire(id[:8] + "-" + id[8:12] + "-" + id[12:16] + "-" + id[16:20] + "-" + id[20:32])},
	} {
		p := compile(t, c.schema)
		got := redactEveryWay(t, p, p, rulesOf(t, "$"), fromJSON(t, p, c.value))
		whole := `"` + hashOf(strings.Trim(c.value, `"`)) + `"`
		if !bytes.Equal(got.avro, c.want) || got.json != whole || got.plain != whole {
			t.Errorf("%s: got %x, %s and %s; want %x and %s", c.schema, got.avro, got.json, got.plain, c.want, whole)
		}
	}
}

func TestARuleThatCannotWorkIsRejectedByName(t *testing.T) {
	p := compile(t, record("R", `n "long"`, `d ["null","double"]`, `s `+suit, `list `+arrayOf(`"string"`), `p `+pair))
	for rule, want := range map[string]string{
		"$.nope":         `path $.nope: matches nothing in record R: there is no field "nope" at step 1`,
		"$.list.x":       `path $.list.x: matches nothing in record R: there is no field "x" at step 2`,
		"$.n[*]":         `path $.n[*]: matches nothing in record R: there is no record, array or map at step 2`,
		"$.n=****":       `path $.n: the constant "****" does not fit long`,
		"$.n=null":       `path $.n: the constant "null" does not fit long`,
		"$.s=CLUBS":      `path $.s: the constant "CLUBS" does not fit enum Suit`,
		"$.p=abc":        `path $.p: the constant "abc" does not fit fixed Pair`,
		"$.list[*]=\xff": `path $.list[*]: the constant is not UTF-8`,
		"$.d":            `path $.d: double cannot hold a hash: replace it with a constant`,
		"$.list":         `path $.list: array cannot hold a hash: replace it with a constant`,
	} {
		if _, err := p.Redaction(rulesOf(t, rule), p); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRedactingInsideSizedBlocksDropsTheirSizes(t *testing.T) {
	p := compile(t, arrayOf(mapOf(`"string"`)))
	inner := wire(-1, 4, "k", "v", 0)
	payload := wire(-1, len(inner), inner, 1, inner, 0)
	got := redactEveryWay(t, p, p, rulesOf(t, "$[*].k=longer"), payload)
	if want := wire(1, 1, "k", "longer", 0, 1, 1, "k", "longer", 0, 0); !bytes.Equal(got.avro, want) {
		t.Errorf("got %x, want %x", got.avro, want)
	}
}

func TestEachOfAMapsEqualKeysIsRedacted(t *testing.T) {
	p := compile(t, mapOf(`"string"`))
	got := redactEveryWay(t, p, p, rulesOf(t, "$.k=x"), wire(2, "k", "1", "k", "2", 0))
	if !bytes.Equal(got.avro, wire(2, "k", "x", "k", "x", 0)) || got.json != `{"k":"x","k":"x"}` {
		t.Errorf("got %q", got)
	}
}

func TestARedactionErrorShowsNoKey(t *testing.T) {
	p := compile(t, record("R", `m `+mapOf(`"boolean"`)))
	rules := rulesOf(t, "$.m={}")
	r := redaction(t, p, p, rules)
	for _, operation := range []func(dst, in []byte, limit int) ([]byte, error){r.Avro, r.JSON} {
		_, err := operation(nil, wire(1, "secret", 1, 0), noLimit)
		wantError(t, err, "$.m.*", reasonBoolean)
	}
	_, err := jsonRedaction(t, rules).Apply(nil, []byte(`{"m":{"secret":oops}}`), noLimit)
	wantError(t, err, "$.*.*", reasonSyntax)
}

func TestPlainJSONCannotSmuggleAValuePastARule(t *testing.T) {
	r := jsonRedaction(t, rulesOf(t, "$.a.b=x", "$.h"))
	for text, want := range map[string]string{
		`{"a":{"b":"1","b":"2"},"a":{"b":"3"}}`: `{"a":{"b":"x","b":"x"},"a":{"b":"x"}}`,
		`{"\u0061":{"\u0062":"1"}}`:             `{"\u0061":{"\u0062":"x"}}`,
		`{"a":{"b":{"deep":["1"]}}}`:            `{"a":{"b":"x"}}`,
		"\ufeff{ \"a\" :\r\n{\"b\": 1 } }\r\n":  "{ \"a\" :\r\n{\"b\": \"x\" } }\r\n",
		`{"h":4.20e1}`:                          `{"h":"` + hashOf("42") + `"}`,
		`{"h":[1.5,true]}`:                      `{"h":"` + hashOf("[1.5,true]") + `"}`,
		`{"h":null,"b":1e999}`:                  `{"h":null,"b":1e999}`,
	} {
		if got, err := r.Apply(nil, []byte(text), noLimit); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{``, `{} {"a":{"b":1}}`, `{"a":{b:1}}`, `{"a":{"b":1}`, `{"a\ud800":1}`, `/**/{}`} {
		if got, err := r.Apply(nil, []byte(text), noLimit); err == nil || len(got) > 0 {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestPathsThatOverlapInTooManyWaysAreRejected(t *testing.T) {
	var texts []string
	for i := range MaxPathSteps - 1 {
		texts = append(texts, fmt.Sprintf("$%s.a%s.k%d=x", strings.Repeat(".*", i), strings.Repeat(".*", MaxPathSteps-2-i), i))
	}
	if _, err := NewJSONRedaction(rulesOf(t, texts...)); err == nil || !strings.Contains(err.Error(), "overlap") {
		t.Errorf("got %v", err)
	}
}

func TestTheHasherIsHMACFromManyGoroutines(t *testing.T) {
	// Test case 2 of RFC 4231.
	h := NewHasher([]byte("Jefe"))
	const want = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 200 {
				if got := h.Append([]byte("="), []byte("what do ya want for nothing?")); string(got) != "="+want {
					t.Errorf("got %s", got)
				}
			}
		})
	}
	wg.Wait()
}
