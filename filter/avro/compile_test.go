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

func TestABadSchemaIsRefused(t *testing.T) {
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
		{`{"type":"fixed","name":"Small","size":1,"logicalType":"decimal","precision":3}`, nil, "precision"},
		{decimalOf(MaxDecimalDigits+1, 0), nil, "the limit is 1000"},
		{record("Top", doubling...), nil, "defaults are too large"},
	} {
		if _, err := Compile(c.schema, c.references...); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.80s: got %.200v, want %s", c.schema, err, c.want)
		}
	}
}
