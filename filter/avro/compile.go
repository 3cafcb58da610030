package avro

import (
	"fmt"
	"math"
	"slices"
	"strings"

	twmb "github.com/twmb/avro"
)

// Compile returns the plan for a schema. References are the texts of the schemas whose types it names, each after
// those that it needs itself.
func Compile(schema string, references ...string) (*Plan, error) {
	root, err := parseSchema(schema, references)
	if err != nil {
		return nil, err
	}
	c := compiler{named: map[string]*node{}, measured: map[*node]bool{}}
	c.declare(root)
	top := c.compile(root, "")
	if c.err != nil {
		return nil, c.err
	}
	for _, n := range c.records {
		c.measure(n)
	}
	if err := c.encodeDefaults(); err != nil {
		return nil, err
	}
	return &Plan{root: top, records: c.records}, nil
}

type compiler struct {
	named    map[string]*node
	records  []*node
	measured map[*node]bool
	defaults []fieldDefault
	err      error
}

var kinds = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong, "float": kindFloat,
	"double": kindDouble, "string": kindString, "bytes": kindBytes, "fixed": kindBytes, "enum": kindEnum,
	"record": kindRecord, "error": kindRecord, "array": kindArray, "map": kindMap, "union": kindUnion,
}

// definedName returns the full name that s defines, if it defines one.
func definedName(s *twmb.SchemaNode) string {
	if s.Name == "" || !slices.Contains([]string{"record", "error", "enum", "fixed"}, s.Type) {
		return ""
	}
	return qualify(s.Name, s.Namespace)
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// declare makes a node for each named type, which may be used before its definition ends or even begins.
func (c *compiler) declare(s *twmb.SchemaNode) {
	if name := definedName(s); name != "" {
		c.named[name] = c.newNode(s)
	}
	switch s.Type {
	case "record", "error":
		for i := range s.Fields {
			c.declare(&s.Fields[i].Type)
		}
	case "union":
		for i := range s.Branches {
			c.declare(&s.Branches[i])
		}
	case "array":
		if s.Items != nil {
			c.declare(s.Items)
		}
	case "map":
		if s.Values != nil {
			c.declare(s.Values)
		}
	}
}

// newNode returns the node for s without the types inside it.
func (c *compiler) newNode(s *twmb.SchemaNode) *node {
	n := &node{kind: kinds[s.Type], name: definedName(s), aliases: s.Aliases, label: s.Type}
	switch s.Type {
	case "null":
		n.empty = true
	case "int":
		n.min, n.max = math.MinInt32, math.MaxInt32
	case "long":
		n.min, n.max = math.MinInt64, math.MaxInt64
	case "fixed":
		n.fixed, n.size = true, s.Size
	case "enum":
		n.max = int64(len(s.Symbols)) - 1
		n.index = make(map[string]int, len(s.Symbols))
		for i, symbol := range s.Symbols {
			n.index[symbol] = i
			n.symbols = append(n.symbols, string(appendString(nil, []byte(symbol))))
		}
	}
	if err := n.applyLogicalType(s); err != nil {
		c.err = err
	}
	if n.fixed && n.size == 0 && n.kind == kindBytes {
		n.empty = true
	}
	if n.name != "" {
		n.label += " " + n.name
	}
	n.misfit = "expected " + n.label
	return n
}

func (c *compiler) compile(s *twmb.SchemaNode, namespace string) *node {
	n := c.named[definedName(s)]
	if n == nil {
		if isReference(s) {
			return c.lookUp(s.Type, namespace)
		}
		n = c.newNode(s)
	}
	switch n.kind {
	case kindRecord:
		c.compileFields(n, s)
	case kindArray:
		n.elem = c.compile(s.Items, namespace)
	case kindMap:
		n.elem = c.compile(s.Values, namespace)
	case kindUnion:
		c.compileBranches(n, s, namespace)
	}
	return n
}

// isReference reports whether s, which defines no name, uses one. A type may be called "map" or "record".
func isReference(s *twmb.SchemaNode) bool {
	switch s.Type {
	case "null", "boolean", "int", "long", "float", "double", "string", "bytes":
		return false
	case "array":
		return s.Items == nil
	case "map":
		return s.Values == nil
	case "union":
		return s.Branches == nil
	}
	return true
}

func (c *compiler) lookUp(name, namespace string) *node {
	for _, full := range []string{qualify(name, namespace), name} {
		if n := c.named[full]; n != nil {
			return n
		}
	}
	c.err = fmt.Errorf("invalid Avro schema: unknown type %q", name)
	return &node{}
}

func (c *compiler) compileFields(n *node, s *twmb.SchemaNode) {
	c.records = append(c.records, n)
	namespace := n.name[:max(strings.LastIndexByte(n.name, '.'), 0)]
	n.fields = make([]field, len(s.Fields))
	n.index = make(map[string]int, len(s.Fields))
	n.answersTo = make(map[string][]*field, len(s.Fields))
	opening := "{"
	for i := range s.Fields {
		from := &s.Fields[i]
		n.index[from.Name] = i
		n.fields[i] = field{
			name:     from.Name,
			aliases:  from.Aliases,
			position: i,
			node:     c.compile(&from.Type, namespace),
			prefix:   string(appendString([]byte(opening), []byte(from.Name))) + ":",
		}
		for _, name := range append([]string{from.Name}, from.Aliases...) {
			n.answersTo[name] = append(n.answersTo[name], &n.fields[i])
		}
		c.noteDefault(&n.fields[i], from)
		opening = ","
	}
}

func (c *compiler) compileBranches(n *node, s *twmb.SchemaNode, namespace string) {
	const mostNamed = 6
	var labels []string
	for i := range s.Branches {
		branch := c.compile(&s.Branches[i], namespace)
		n.branches = append(n.branches, branch)
		labels = append(labels, branch.label)
		for _, token := range writtenAs[branch.kind] {
			n.candidates[token] = append(n.candidates[token], i)
		}
	}
	n.max = int64(len(n.branches)) - 1
	if len(labels) > mostNamed {
		labels = append(labels[:mostNamed], "…")
	}
	n.label = "union [" + strings.Join(labels, ", ") + "]"
	n.misfit = "fits no branch of " + n.label
}

// measure finds the fields of a record that take no bytes. Validation steps over them, since a short schema can
// describe a vast tree of them. A record that contains itself is met while it does not yet count as empty.
func (c *compiler) measure(n *node) {
	if n.kind != kindRecord || c.measured[n] {
		return
	}
	c.measured[n] = true
	for i := range n.fields {
		f := &n.fields[i]
		c.measure(f.node)
		switch {
		case !f.node.empty:
			n.stored = append(n.stored, f)
		case f.node.kind == kindRecord:
			n.height = max(n.height, f.node.height+1)
		}
	}
	n.empty = len(n.stored) == 0
}
