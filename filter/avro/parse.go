package avro

import (
	"fmt"

	twmb "github.com/twmb/avro"
)

// parseSchema returns a schema's tree, with the definitions from its references in place.
func parseSchema(schema string, references []string) (*twmb.SchemaNode, error) {
	if len(references) > MaxReferences {
		return nil, fmt.Errorf("the schema has %d references, and the limit is %d", len(references), MaxReferences)
	}
	size := len(schema)
	for _, text := range references {
		size += len(text)
	}
	if size > MaxSchemaSize {
		return nil, fmt.Errorf("the schema and its references have %d bytes, and the limit is %d", size, MaxSchemaSize)
	}
	var cache twmb.SchemaCache
	parse := func(text string) (*twmb.Schema, error) {
		text, err := prepareSchema(text)
		if err != nil {
			return nil, err
		}
		return cache.Parse(text)
	}
	for i, text := range references {
		if _, err := parse(text); err != nil {
			return nil, fmt.Errorf("invalid Avro schema in reference %d: %w", i+1, err)
		}
	}
	parsed, err := parse(schema)
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	return parsed.Root(), nil
}

// defaultAttribute holds the text of a default while twmb/avro parses the schema. That library must not see
// defaults: it expands those that include each other without bound, and it refuses a schema for an invalid one,
// which a registry may well hold.
const defaultAttribute = "headgate.default"

// prepareSchema checks a schema's text against the limits, and moves each default to defaultAttribute.
func prepareSchema(text string) (string, error) {
	var p preparer
	if !p.parse([]byte(text), MaxSchemaDepth) {
		return "", p.err()
	}
	p.value(0)
	// A namespace is copied into the full name of each type inside it.
	if p.longestName > MaxNameLength {
		return "", fmt.Errorf("a name has %d bytes, and the limit is %d", p.longestName, MaxNameLength)
	}
	return string(append(p.out, p.text[p.copied:]...)), nil
}

type preparer struct {
	document
	out, space  []byte
	copied      uint32
	longestName int
}

func (p *preparer) value(i int) {
	switch p.tokens[i].kind {
	case tokenArray:
		for item := i + 1; item < p.after(i); item = p.after(item) {
			p.value(item)
		}
	case tokenObject:
		for key := i + 1; key < p.after(i); key = p.after(key + 1) {
			p.member(key, key+1)
		}
	}
}

func (p *preparer) member(key, value int) {
	switch name := string(p.unquote(key, &p.space)); {
	case name == "default":
		p.out = append(p.out, p.text[p.copied:p.tokens[key].start]...)
		p.out = appendString(append(p.out, `"`+defaultAttribute+`":`...), p.raw(value))
		p.copied = p.tokens[value].end
	case (name == "name" || name == "namespace") && p.tokens[value].kind == tokenString:
		p.longestName = max(p.longestName, len(p.quoted(value)))
	default:
		p.value(value)
	}
}
