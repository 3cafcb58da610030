package avro

import (
	"fmt"

	twmb "github.com/twmb/avro"
)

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
