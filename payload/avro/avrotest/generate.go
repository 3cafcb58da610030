package avrotest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Source makes the generator's choices. A *rand.Rand is one.
type Source interface {
	IntN(n int) int
	Uint64() uint64
}

// A Value is one value in two forms, neither of them made by the code under test.
type Value struct {
	// Native is what twmb/avro encodes, with unions tagged.
	Native any
	// JSON is the plain JSON, with fields in any order.
	JSON string
}

// A Type is a generated schema.
type Type struct {
	Schema string

	tag       string // Its name in a union.
	jsonKinds string // A letter for each kind of JSON value that it takes.
	value     func(depth int) Value
}

// Value draws a value of the type.
func (t Type) Value() Value { return t.value(0) }

// Generate draws a schema, which may have any type and may be recursive. With ambiguousUnions, a union may have several
// branches that take the same JSON.
func Generate(source Source, ambiguousUnions bool) Type {
	g := generator{Source: source, ambiguousUnions: ambiguousUnions}
	return g.any(0)
}

// Past these depths types are scalars, and values are as small as they can be.
const (
	maxTypeDepth  = 4
	maxValueDepth = 6
)

type generator struct {
	Source
	ambiguousUnions bool
	names           int
	finished        []Type // Named types, which may be used again.
	open            []Type // The records being defined, which only an array may hold, since it can be empty.
}

func (g *generator) any(depth int) Type {
	if depth < maxTypeDepth && g.IntN(5) == 1 {
		return g.union(depth)
	}
	return g.single(depth)
}

func (g *generator) single(depth int) Type {
	if g.IntN(maxTypeDepth) < depth || g.IntN(8) == 0 {
		return g.scalar()
	}
	switch choice := g.IntN(8); {
	case choice == 0 && len(g.finished) > 0:
		return pick(g, g.finished)
	case choice == 1 && len(g.open) > 0:
		return g.array(pick(g, g.open))
	case choice == 2:
		return g.array(g.any(depth + 1))
	case choice == 3:
		return g.mapOf(g.any(depth + 1))
	}
	return g.record(depth)
}

func pick[T any](s Source, from []T) T { return from[s.IntN(len(from))] }

func (g *generator) newName() string {
	g.names++
	return fmt.Sprintf("space%d.Type%d", g.IntN(2), g.names)
}

// define makes a named type available to the rest of the schema.
func (g *generator) define(t Type) Type {
	g.finished = append(g.finished, Type{quote(t.tag), t.tag, t.jsonKinds, t.value})
	return t
}

func (g *generator) record(depth int) Type {
	var fields []Type
	t := Type{tag: g.newName(), jsonKinds: "o", value: func(depth int) Value {
		native, members := map[string]any{}, []string{}
		for i, f := range fields {
			name, v := fmt.Sprint("f", i), f.value(depth+1)
			native[name] = v.Native
			position := max(0, len(members)-g.IntN(4)/3*g.IntN(6))
			members = slices.Insert(members, position, quote(name)+": "+v.JSON)
		}
		return Value{native, "{" + strings.Join(members, ", ") + "}"}
	}}
	g.open = append(g.open, Type{quote(t.tag), t.tag, t.jsonKinds, t.value})
	definitions := list(g.IntN(7), func(i int) string {
		fields = append(fields, g.any(depth+1))
		return fmt.Sprintf(`{"name":"f%d","type":%s}`, i, fields[i].Schema)
	})
	g.open = g.open[:len(g.open)-1]
	t.Schema = fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, t.tag, definitions)
	return g.define(t)
}

func (g *generator) count(depth int) int {
	if depth > maxValueDepth {
		return 0
	}
	return g.IntN(4)
}

func (g *generator) array(item Type) Type {
	return Type{`{"type":"array","items":` + item.Schema + `}`, "array", "a", func(depth int) Value {
		native := []any{}
		items := list(g.count(depth), func(int) string {
			v := item.value(depth + 1)
			native = append(native, v.Native)
			return v.JSON
		})
		return Value{native, "[" + items + "]"}
	}}
}

func (g *generator) mapOf(value Type) Type {
	return Type{`{"type":"map","values":` + value.Schema + `}`, "map", "o", func(depth int) Value {
		native := map[string]any{}
		members := list(g.count(depth), func(i int) string {
			key, v := fmt.Sprint(g.text(), i), value.value(depth+1)
			native[key] = v.Native
			return quote(key) + ":" + v.JSON
		})
		return Value{native, "{" + members + "}"}
	}}
}

func (g *generator) union(depth int) Type {
	var branches []Type
	for range 1 + g.IntN(4) {
		known := len(g.finished)
		t := g.single(depth + 1)
		if slices.ContainsFunc(branches, func(other Type) bool {
			return other.tag == t.tag || !g.ambiguousUnions && strings.ContainsAny(other.jsonKinds, t.jsonKinds)
		}) {
			g.finished = g.finished[:known]
			continue
		}
		branches = append(branches, t)
	}
	schema := "[" + list(len(branches), func(i int) string { return branches[i].Schema }) + "]"
	return Type{Schema: schema, value: func(depth int) Value {
		branch := pick(g, branches)
		v := branch.value(depth)
		if branch.tag != "null" {
			v.Native = map[string]any{branch.tag: v.Native}
		}
		return v
	}}
}

func quote(s string) string {
	text, err := json.Marshal(s)
	if err != nil {
		panic(err)
	}
	return string(text)
}
