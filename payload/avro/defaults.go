package avro

import (
	"fmt"
	"strings"
)

// prepareDefault decides what is stored when the JSON omits f. A field with an explicit default is queued for encodeDefaults.
func (c *compiler) prepareDefault(f *field) {
	if f.givenDefault != "" {
		f.missingReason = reasonBadDefault
		c.defaults = append(c.defaults, f)
		return
	}
	switch nulls := f.node.candidates[tokenNull]; {
	case len(nulls) > 0:
		f.encodedDefault = appendLong(nil, int64(nulls[0]))
	case f.node.kind != kindNull:
		f.missingReason = reasonMissing
	}
}

// encodeDefaults goes through the defaults innermost first, so that each can use those of the fields inside it.
func (c *compiler) encodeDefaults() error {
	e := encoder{isDefault: true}
	budget := 8 * MaxSchemaSize
	for _, f := range c.defaults {
		e.clearChoices()
		fits := e.encode(nil, f.defaultText(), f.node, false, budget, MaxDepth)
		if fits {
			f.encodedDefault, f.missingReason = e.out, ""
		}
		budget -= len(e.out) + e.work
		if budget < 0 {
			return fmt.Errorf("the schema's defaults are too large, at the field %s", f.name)
		}
	}
	return nil
}

// defaultText takes the quotes off a number for a float or a double, as Java does.
func (f *field) defaultText() []byte {
	bare := []byte(strings.Trim(f.givenDefault, `"`))
	if end, _ := scanNumber(bare, 0); end == len(bare) && (f.node.kind == kindFloat || f.node.kind == kindDouble) {
		return bare
	}
	return []byte(f.givenDefault)
}
