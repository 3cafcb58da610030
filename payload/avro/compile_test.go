package avro

import (
	"fmt"
	"strings"
	"testing"
)

func TestFullName(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"record","name":"A","namespace":"x.y","fields":[]}`:   "x.y.A",
		`{"type":"record","name":"z.A","namespace":"x.y","fields":[]}`: "z.A",
		"\ufeff" + suit + "\r\n": "Suit",
		`"string"`:               "",
	} {
		if got := compile(t, schema).FullName(); got != want {
			t.Errorf("%s: got %q", schema, got)
		}
	}
}

func TestNamesResolveThroughNamespacesAndReferences(t *testing.T) {
	money := record("shop.Money", `cents "long"`, `unit "string","default":"EUR"`)
	line := record("shop.Line", `price "Money"`)
	refund := record("bank.Refund", `sum "shop.Money"`, `own `+record("Money", `text "string"`), `again "Money"`)
	p := compile(t, record("Order", `line "shop.Line"`, `refund "bank.Refund"`), money, line, money, refund)
	got := toJSON(t, p, fromJSON(t, p, `{"line":{"price":{"cents":1}},"refund":{"sum":{"cents":2},"own":{"text":"a"},"again":{"text":"b"}}}`))
	wantSameJSON(t, got, `{"line":{"price":{"cents":1,"unit":"EUR"}},"refund":{"sum":{"cents":2,"unit":"EUR"},"own":{"text":"a"},"again":{"text":"b"}}}`)

	if got := compile(t, `"shop.Line"`, money, line).FullName(); got != "shop.Line" {
		t.Errorf("a schema that only names a reference is called %q", got)
	}
}

func TestSchemasThatJavaAndTheRegistriesAcceptCompile(t *testing.T) {
	address := record("Address", `n "int"`)
	for _, c := range []struct {
		schema, value string
		references    []string
	}{
		{schema: record("shop-eu.2024.Row", `größe "int"`), value: `{"größe":1}`},
		{schema: record("R", `id "int"`, `id2 "int","aliases":["id","not a name"]`), value: `{"id":1,"id2":2}`},
		{schema: "/* \" */ {\"type\": // int\n\"string\",\"doc\":\"// \\ud83d\"}", value: `"/* text */"`},
		{schema: `{"type":"int","type":"string"}`, value: `"the last"`},
		{schema: record("R", `a "Suit"`, `b `+suit, `c `+suit, `d {"type":"Suit"}`), value: `{"a":"HEARTS","b":"SPADES","c":"HEARTS","d":"HEARTS"}`},
		{schema: record("x.R", `a "Address"`), value: `{"a":{"n":1}}`, references: []string{address}},
		{
			schema: record("Deal", `p "Person"`, `c "Company"`), value: `{"p":{"a":{"n":1}},"c":{"a":{"n":2}}}`,
			references: []string{record("Person", `a `+address), record("Company", `a `+address)},
		},
		{schema: decimalOf(64, 127), value: `"bytes"`},
		{schema: decimalOf(38, -2), value: `"bytes"`},
		{schema: `{"type":"bytes","logicalType":"decimal","precision":"4"}`, value: `"bytes"`},
		{schema: `{"type":"fixed","name":"Small","size":1,"logicalType":"decimal","precision":3}`, value: `"b"`},
		{schema: decimalOf(131089, 2), value: `1.50`},
	} {
		p := compile(t, c.schema, c.references...)
		if got := toJSON(t, p, fromJSON(t, p, c.value)); got != c.value {
			t.Errorf("%s: got %s", c.schema, got)
		}
	}
}

func TestBareBytesHaveNoLength(t *testing.T) {
	for _, c := range []struct{ schema, text, payload string }{
		{`"bytes"`, `"\u0006ab"`, "\x06ab"},
		{`{"type":"bytes"}`, `""`, ""},
		{decimalOf(4, 2), `2.58`, "\x01\x02"},
		{`["bytes"]`, `"a"`, "\x00\x02a"},
		{`"string"`, `"a"`, "\x02a"},
	} {
		p := compile(t, c.schema).WithBareBytes()
		if payload := fromJSON(t, p, c.text); string(payload) != c.payload || p.Validate(payload) != nil || toJSON(t, p, payload) != c.text {
			t.Errorf("%s: got %q", c.schema, payload)
		}
	}
	p := compile(t, `"bytes"`).WithBareBytes()
	for want, rule := range map[string]Rule{"**": {Replace: "**"}, hashOf("ab"): {Hasher: testHasher}} {
		if got, err := redaction(t, p, p, []Rule{rule}).Avro(nil, []byte("ab"), noLimit); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestABadSchemaIsRejected(t *testing.T) {
	// Each record's default includes the one before it twice.
	doubling := []string{`f0 ` + record("R0", `s "string","default":"text"`)}
	for i := 1; i < 60; i++ {
		before := fmt.Sprintf(` "R%d","default":{}`, i-1)
		doubling = append(doubling, fmt.Sprintf("f%d %s", i, record(fmt.Sprint("R", i), "a"+before, "b"+before)))
	}
	for _, c := range []struct {
		schema     string
		references []string
		want       string
	}{
		{`{"type":`, nil, "ends too soon"},
		{record("R", `a "Missing"`), nil, "Missing"},
		{record("R", `a "int"`, `a "int"`), nil, "duplicate"},
		{`"int"`, make([]string, MaxReferences+1), "the limit is 128"},
		{`"int"`, []string{suit, `"Missing"`}, "reference 2"},
		{`"int"`, []string{strings.Repeat(" ", MaxSchemaSize)}, "the limit is 1048576"},
		{strings.Repeat(`{"type":"array","items":`, MaxSchemaDepth+1) + `"int"` + strings.Repeat("}", MaxSchemaDepth+1), nil, reasonDepth},
		{record(strings.Repeat("n", MaxNameLength+1)), nil, "the limit is 1024"},
		{record("R", `key "array","items":"string"`), nil, "needs an object of its own"},
		{`{"type":{"type":"int"}}`, nil, `an object whose "type" is a name`},
		{`["int",{"type":"int","logicalType":"date"}]`, nil, "duplicate branch int"},
		{`"Suit"`, []string{suit, strings.Replace(suit, "HEARTS", "CLUBS", 1)}, "Suit is defined twice"},
		{record(`a\b`), nil, "cannot be a name"},
		{`"int" /* open`, nil, reasonAfterJSON},
		{record("Top", doubling...), nil, "defaults are too large"},
	} {
		if _, err := Compile(c.schema, c.references...); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.80s: got %.200v, want %s", c.schema, err, c.want)
		}
	}
}
