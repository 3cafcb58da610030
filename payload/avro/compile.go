package avro

import (
	"fmt"
	"strings"
)

// Compile returns the plan for a schema. References are the texts of the schemas whose types it uses, in dependency order.
func Compile(schema string, references ...string) (*Plan, error) {
	if err := checkSize(schema, references); err != nil {
		return nil, err
	}
	p := parser{named: map[string]*node{}}
	for i, text := range references {
		if _, err := p.schema(text); err != nil {
			return nil, fmt.Errorf("invalid Avro schema in reference %d: %w", i+1, err)
		}
	}
	root, err := p.schema(schema)
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	c := compiler{compiled: map[*node]bool{}, measured: map[*node]bool{}}
	c.compile(root)
	for _, n := range c.records {
		c.findEmptyFields(n)
	}
	if err := c.encodeDefaults(); err != nil {
		return nil, err
	}
	return &Plan{root: root, records: c.records}, nil
}

func checkSize(schema string, references []string) error {
	if len(references) > MaxReferences {
		return fmt.Errorf("the schema has %d references, and the limit is %d", len(references), MaxReferences)
	}
	size := len(schema)
	for _, text := range references {
		size += len(text)
	}
	if size > MaxSchemaSize {
		return fmt.Errorf("the schema and its references have %d bytes, and the limit is %d", size, MaxSchemaSize)
	}
	return nil
}

// A compiler precomputes what validation and conversion need for each parsed type, once all types are defined.
type compiler struct {
	compiled, measured map[*node]bool
	records            []*node
	defaults           []*field
}

func (c *compiler) compile(n *node) {
	if c.compiled[n] {
		return
	}
	c.compiled[n] = true
	n.mismatchReason = "expected " + n.label
	switch n.kind {
	case kindRecord:
		c.compileFields(n)
	case kindArray, kindMap:
		c.compile(n.elem)
	case kindUnion:
		c.compileBranches(n)
	}
}

func (c *compiler) compileFields(n *node) {
	c.records = append(c.records, n)
	n.fieldsByNameOrAlias = make(map[string][]*field, len(n.fields))
	opening := "{"
	for i := range n.fields {
		f := &n.fields[i]
		c.compile(f.node)
		f.prefix = string(appendString([]byte(opening), []byte(f.name))) + ":"
		for _, name := range append([]string{f.name}, f.aliases...) {
			n.fieldsByNameOrAlias[name] = append(n.fieldsByNameOrAlias[name], f)
		}
		c.prepareDefault(f)
		opening = ","
	}
}

func (c *compiler) compileBranches(n *node) {
	const maxLabels = 6
	var labels []string
	for i, branch := range n.branches {
		c.compile(branch)
		labels = append(labels, branch.label)
		for _, token := range jsonKindsOf[branch.kind] {
			n.candidates[token] = append(n.candidates[token], i)
		}
	}
	n.max = int64(len(n.branches)) - 1
	n.index = wrapperKeys(n.branches)
	if len(labels) > maxLabels {
		labels = append(labels[:maxLabels], "…")
	}
	n.label = "union [" + strings.Join(labels, ", ") + "]"
	n.mismatchReason = "fits no branch of " + n.label
}

// findEmptyFields finds the fields of a record that take no bytes. Validation skips them, because a short schema can describe a
// huge tree of them. A record that contains itself does not count as empty, since it is not yet marked so when the recursion
// reaches it.
func (c *compiler) findEmptyFields(n *node) {
	if n.kind != kindRecord || c.measured[n] {
		return
	}
	c.measured[n] = true
	for i := range n.fields {
		f := &n.fields[i]
		c.findEmptyFields(f.node)
		switch {
		case !f.node.empty:
			n.stored = append(n.stored, f)
		case f.node.kind == kindRecord:
			n.height = max(n.height, f.node.height+1)
		}
	}
	n.empty = len(n.stored) == 0
}
