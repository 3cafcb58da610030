package avro

import (
	"fmt"

	twmb "github.com/twmb/avro"
)

// defaultAttribute holds the text of a default while twmb/avro parses the schema. That library must not see
// defaults: it expands those that include each other without bound, and it refuses a schema for an invalid one,
// which a registry may well hold.
const defaultAttribute = "headgate.default"

// withDefaultsAsText returns a schema's text with each default moved to defaultAttribute.
func withDefaultsAsText(schema *document) string {
	var out, space []byte
	copied := uint32(0)
	var walk func(i int)
	walk = func(i int) {
		isObject := schema.tokens[i].kind == tokenObject
		for inner := i + 1; inner < schema.after(i); inner = schema.after(inner) {
			key := inner
			if isObject {
				inner++
			}
			if !isObject || string(schema.unquote(key, &space)) != "default" {
				walk(inner)
				continue
			}
			out = append(out, schema.text[copied:schema.tokens[key].start]...)
			out = appendString(append(out, `"`+defaultAttribute+`":`...), schema.raw(inner))
			copied = schema.tokens[inner].end
		}
	}
	walk(0)
	return string(append(out, schema.text[copied:]...))
}

// A fieldDefault waits until every type is complete.
type fieldDefault struct {
	field *field
	text  string
}

// noteDefault settles what becomes of f when a sender leaves it out, or else leaves that to encodeDefaults.
func (c *compiler) noteDefault(f *field, from *twmb.SchemaField) {
	if text, ok := from.Props[defaultAttribute].(string); ok {
		f.missing = reasonBadDefault
		c.defaults = append(c.defaults, fieldDefault{f, text})
		return
	}
	switch nulls := f.node.candidates[tokenNull]; {
	case len(nulls) > 0:
		f.fill = appendLong(nil, int64(nulls[0]))
	case f.node.kind != kindNull:
		f.missing = reasonMissing
	}
}

// encodeDefaults goes through the defaults innermost first, so that each can use those of the fields inside it.
func (c *compiler) encodeDefaults() error {
	e := encoder{isDefault: true}
	budget := 8 * MaxSchemaSize
	for _, d := range c.defaults {
		e.forget()
		if e.encode(nil, []byte(d.text), d.field.node, false, budget, MaxDepth) {
			d.field.fill, d.field.missing = e.out, ""
		}
		if budget -= len(e.out) + e.work; budget < 0 {
			return fmt.Errorf("the schema's defaults are too large, at the field %s", d.field.name)
		}
	}
	return nil
}
