package avsc_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/headgate/headgate/controlplane/config/avsc"
	"github.com/headgate/headgate/payload/avro"
)

type files map[string]string

func (f files) read(path string) (string, error) {
	if text, ok := f[path]; ok {
		return text, nil
	}
	return "", fs.ErrNotExist
}

func TestANamedTypeIsInlinedWhereItIsFirstUsed(t *testing.T) {
	got, err := avsc.Load("in", "shop.Order", files{
		"in/shop/Order.avsc": `{"type": "record", "namespace": "shop", "name": "Order", "doc": "a <b> c", "fields": [
			{"name": "to", "type": ["null", "geo.eu.Address"]},
			{"name": "lines", "type": {"type": "array", "items": "Line"}},
			{"name": "from", "type": "geo.eu.Address"},
			{"name": "total", "type": "double", "default": 1.50}]}`,
		"in/shop/Line.avsc":      `{"type": "record", "name": "shop.Line", "fields": [{"name": "of", "type": ["null", "Order"]}]}`,
		"in/geo/eu/Address.avsc": `{"type": "record", "name": "Address", "namespace": "geo.eu", "fields": [{"name": "m", "type": {"type": "map", "values": {"type": "Land"}}}]}`,
		"in/geo/eu/Land.avsc":    `{"type": "enum", "name": "geo.eu.Land", "symbols": ["FR"]}`,
	}.read)
	const want = `{"type":"record","namespace":"shop","name":"Order","doc":"a <b> c","fields":[` +
		`{"name":"to","type":["null",{"type":"record","name":"Address","namespace":"geo.eu","fields":[` +
		`{"name":"m","type":{"type":"map","values":{"type":"enum","name":"geo.eu.Land","symbols":["FR"]}}}]}]},` +
		`{"name":"lines","type":{"type":"array","items":{"type":"record","name":"shop.Line","fields":[{"name":"of","type":["null","Order"]}]}}},` +
		`{"name":"from","type":"geo.eu.Address"},{"name":"total","type":"double","default":1.50}]}`
	if err != nil || got != want {
		t.Fatalf("got %s, %v\nwant %s", got, err, want)
	}
	if _, err := avro.Compile(got); err != nil {
		t.Error(err)
	}
}

func TestAFileMayContainWhatJavaAccepts(t *testing.T) {
	const row = `{"type":"enum","name":"shop-eu.Größe","doc":"// kept","symbols":["S"]}`
	got, err := avsc.Load("in", "Rows", files{
		"in/Rows.avsc":          "/* licence\n*/ {\"type\": \"array\", // of\n\"items\": \"shop-eu.Größe\"}",
		"in/shop-eu/Größe.avsc": row,
	}.read)
	if want := `{"type":"array","items":` + row + `}`; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnErrorNamesItsFile(t *testing.T) {
	uses := func(name string) string {
		return `{"type":"record","name":"A","fields":[{"name":"f","type":"` + name + `"}]}`
	}
	for text, want := range map[string]string{
		uses("b.B"):       `no file "in/b/B.avsc" for the type b.B`,
		uses("../secret"): `"../secret" is not an Avro name`,
		uses("/etc/x"):    `"/etc/x" is not an Avro name`,
		uses("caf\xe9"):   "in/A.avsc: it is not UTF-8",
		uses(strings.Repeat("x", avro.MaxSchemaSize)): "the limit",
		`{"type":"fixed","name":"x.A","size":1}`:      `in/A.avsc must define A, but the full name of its type is "x.A"`,
		uses("List"):                                  "in/List.avsc holds no record, enum or fixed",
		"{\n\"type\": \"enum\",\n}":                   "in/A.avsc: line 3 is not valid JSON",
		"":                                            "line 1 is not valid JSON",
		`{"name":"A","name":"B"}`:                     `the key "name" twice`,
	} {
		if _, err := avsc.Load("in", "A", files{"in/A.avsc": text, "in/List.avsc": `["null","A"]`}.read); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}
