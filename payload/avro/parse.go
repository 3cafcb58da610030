package avro

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
)

// A parser reads schemas into nodes. It follows Java's Avro library as Confluent's registry configures it for stored schemas, so
// any namespace, alias or default is accepted. Later texts may use the types of earlier ones.
type parser struct {
	document
	// named has each type by its full name. One that is used before it is defined has no tag until then.
	named map[string]*node
	// The types that the current text uses before defining them, and those that it defines a second time.
	usedBeforeDefined, redefined []*node
}

var primitives = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong, "float": kindFloat,
	"double": kindDouble, "string": kindString, "bytes": kindBytes,
}

func (p *parser) schema(text string) (*node, error) {
	p.usedBeforeDefined, p.redefined = nil, nil
	parsed := p.parse(StrictJSON(text), MaxSchemaDepth)
	if !parsed {
		return nil, p.err()
	}
	root, err := p.node(0, "")
	if err != nil {
		return nil, err
	}
	for _, n := range p.usedBeforeDefined {
		if n.tag == "" {
			return nil, unknownType(n.name)
		}
	}
	for _, n := range p.redefined {
		if !n.sameDefinition(p.named[n.name]) {
			return nil, fmt.Errorf("%s is defined twice, in different ways", n.name)
		}
	}
	return root, nil
}

func unknownType(name string) error {
	switch short := shortName(name); short {
	case "record", "enum", "fixed", "array", "map":
		return fmt.Errorf(`unknown type %q; a field's %s needs an object of its own, as in "type": {"type": %[2]q, ...}`, name, short)
	}
	return fmt.Errorf("unknown type %q", name)
}

// node reads the type at token i, within the given namespace.
func (p *parser) node(i int, namespace string) (*node, error) {
	if p.tokens[i].kind == tokenArray {
		return p.union(i, namespace)
	}
	if name, ok := p.stringAt(i); ok {
		return p.use(name, namespace)
	}
	name, ok := p.stringAttribute(i, "type")
	if !ok {
		return nil, errors.New(`a type must be a name, an array of branches, or an object whose "type" is a name`)
	}
	switch name {
	case "record", "error", "enum", "fixed":
		return p.define(i, name, namespace)
	case "array":
		return p.collection(i, &node{kind: kindArray, tag: name, label: name}, "items", namespace)
	case "map":
		return p.collection(i, &node{kind: kindMap, tag: name, label: name}, "values", namespace)
	}
	n, err := p.use(name, namespace)
	if err == nil && n.name == "" {
		n.applyLogicalType(name, p.logicalType(i))
	}
	return n, err
}

// use returns the type that a name refers to.
func (p *parser) use(name, namespace string) (*node, error) {
	if k, ok := primitives[name]; ok {
		return newPrimitive(name, k), nil
	}
	if err := checkName(name); err != nil {
		return nil, err
	}
	full := qualify(name, namespace)
	for _, candidate := range []string{full, name} {
		if n := p.named[candidate]; n != nil && n.tag != "" {
			return n, nil
		}
	}
	if p.named[full] == nil {
		p.named[full] = &node{name: full}
		p.usedBeforeDefined = append(p.usedBeforeDefined, p.named[full])
	}
	return p.named[full], nil
}

func newPrimitive(name string, k kind) *node {
	n := &node{kind: k, tag: name, label: name, empty: k == kindNull}
	switch k {
	case kindInt:
		n.min, n.max = math.MinInt32, math.MaxInt32
	case kindLong:
		n.min, n.max = math.MinInt64, math.MaxInt64
	}
	return n
}

func (p *parser) union(i int, namespace string) (*node, error) {
	n := &node{kind: kindUnion, tag: "union"}
	seen := map[string]bool{}
	for _, item := range p.itemsOf(i) {
		branch, err := p.node(item, namespace)
		if err != nil {
			return nil, err
		}
		name := branch.name
		if name == "" {
			name = branch.tag
		}
		switch {
		case branch.kind == kindUnion:
			return nil, errors.New("a union has a union for a branch")
		case seen[name]:
			return nil, fmt.Errorf("a union has a duplicate branch %s", name)
		}
		seen[name] = true
		n.branches = append(n.branches, branch)
	}
	return n, nil
}

func (p *parser) collection(i int, n *node, attribute, namespace string) (_ *node, err error) {
	inside := p.attribute(i, attribute)
	if inside == absent {
		return nil, fmt.Errorf("the %s has no %s", n.label, attribute)
	}
	n.elem, err = p.node(inside, namespace)
	return n, err
}

// checkName leaves it to the registry to restrict the characters. It rejects only a name that is too long, or that would be
// misread in a JSON key or a message.
func checkName(name string) error {
	switch {
	case len(name) > MaxNameLength: // A namespace is copied into the full name of each type inside it.
		return fmt.Errorf("a name has %d bytes, and the limit is %d", len(name), MaxNameLength)
	case name == "" || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%q cannot be a name", name)
	}
	return nil
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func shortName(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }

func namespaceOf(full string) string { return full[:max(strings.LastIndexByte(full, '.'), 0)] }
