package avro

import (
	"errors"
	"fmt"
	"slices"
)

// define reads a record, an enum or a fixed. If the type is already defined, it returns the first definition.
func (p *parser) define(i int, keyword, namespace string) (*node, error) {
	name, err := p.fullName(i, namespace)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyword, err)
	}
	if p.named[name] == nil {
		p.named[name] = &node{}
	}
	n := p.named[name]
	if n.tag != "" {
		n = &node{}
		p.redefined = append(p.redefined, n)
	}
	n.name, n.tag, n.label = name, name, keyword
	switch keyword {
	case "enum":
		err = p.symbols(i, n)
	case "fixed":
		err = p.size(i, n)
	default:
		err = p.fields(i, n)
	}
	if err != nil {
		return nil, err
	}
	n.label += " " + name
	n.aliases, err = p.aliases(i, name)
	return p.named[name], err
}

func (p *parser) fullName(i int, enclosing string) (string, error) {
	name, _ := p.stringAttribute(i, "name")
	namespace, given := p.stringAttribute(i, "namespace")
	if !given {
		namespace = enclosing
	}
	full := qualify(name, namespace)
	if _, taken := primitives[full]; taken || shortName(full) == "" {
		return "", fmt.Errorf("%.80q cannot be its name", name)
	}
	if namespace == "" {
		return full, checkName(name)
	}
	return full, errors.Join(checkName(name), checkName(namespace))
}

func (p *parser) aliases(i int, owner string) (aliases []string, err error) {
	items, ok := p.arrayAttribute(i, "aliases")
	if !ok && p.attribute(i, "aliases") != absent {
		return nil, fmt.Errorf("the aliases of %s are not an array", owner)
	}
	for _, item := range items {
		alias, ok := p.stringAt(item)
		if !ok {
			return nil, fmt.Errorf("an alias of %s is not a string", owner)
		}
		aliases = append(aliases, alias)
	}
	return aliases, nil
}

func (p *parser) symbols(i int, n *node) error {
	items, ok := p.arrayAttribute(i, "symbols")
	if !ok {
		return fmt.Errorf("enum %s has no array of symbols", n.name)
	}
	n.kind = kindEnum
	n.max = int64(len(items)) - 1
	n.index = make(map[string]int, len(items))
	for position, item := range items {
		symbol, ok := p.stringAt(item)
		if _, duplicate := n.index[symbol]; duplicate || !ok {
			return fmt.Errorf("symbol %d of enum %s is a duplicate, or is not a string", position+1, n.name)
		}
		n.index[symbol] = position
		n.symbols = append(n.symbols, string(appendString(nil, []byte(symbol))))
	}
	return nil
}

func (p *parser) size(i int, n *node) error {
	size, ok := p.intAttribute(i, "size")
	if !ok || size < 0 {
		return fmt.Errorf("fixed %s needs a whole number of bytes as its size", n.name)
	}
	n.kind, n.fixed = kindBytes, true
	n.size = size
	n.empty = size == 0
	n.applyLogicalType("fixed", p.logicalType(i))
	return nil
}

func (p *parser) fields(i int, n *node) error {
	items, ok := p.arrayAttribute(i, "fields")
	if !ok {
		return fmt.Errorf("record %s has no array of fields", n.name)
	}
	n.kind = kindRecord
	n.fields = make([]field, len(items))
	n.index = make(map[string]int, len(items))
	for position, item := range items {
		f := &n.fields[position]
		if err := p.field(item, f, n.name); err != nil {
			return err
		}
		if _, duplicate := n.index[f.name]; duplicate {
			return fmt.Errorf("record %s has a duplicate field %s", n.name, f.name)
		}
		f.position = position
		n.index[f.name] = position
	}
	return nil
}

func (p *parser) field(i int, f *field, record string) (err error) {
	f.name, _ = p.stringAttribute(i, "name")
	if err := checkName(f.name); err != nil {
		return fmt.Errorf("a field of %s: %w", record, err)
	}
	fieldType := p.attribute(i, "type")
	if fieldType == absent {
		return fmt.Errorf("the field %s of %s has no type", f.name, record)
	}
	if given := p.attribute(i, "default"); given != absent {
		f.givenDefault = string(p.raw(given))
	}
	f.node, err = p.node(fieldType, namespaceOf(record))
	if err != nil {
		return err
	}
	f.aliases, err = p.aliases(i, f.name)
	return err
}

// sameDefinition reports whether two types have the same values, written alike in Avro and in JSON.
func (n *node) sameDefinition(other *node) bool {
	return n.label == other.label && n.size == other.size && slices.Equal(n.symbols, other.symbols) &&
		sameType(n.elem, other.elem) && slices.EqualFunc(n.branches, other.branches, sameType) &&
		slices.EqualFunc(n.fields, other.fields, func(a, b field) bool { return a.name == b.name && sameType(a.node, b.node) })
}

// sameType need not look inside a named type, which has one node.
func sameType(a, b *node) bool {
	return a == b || a != nil && b != nil && a.name == "" && b.name == "" && a.sameDefinition(b)
}
