//go:build e2e

package avro_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// An unusualSchema has the odd constructs that real tools generate, and sometimes a mistake. Java's library decides whether it is valid.
type unusualSchema struct {
	Seed       uint64   `json:"seed"`
	Schema     string   `json:"schema"`
	References []string `json:"references"`
}

func generateUnusualSchema(seed uint64) unusualSchema {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), taken: map[string]bool{}}
	drawn := unusualSchema{Seed: seed, References: []string{}}
	for range g.IntN(4) {
		drawn.References = append(drawn.References, g.record("", 1))
	}
	drawn.Schema = g.pick("", "/* licence */\n", "// made by a tool\n")
	if g.IntN(4) == 0 {
		drawn.Schema += g.any("", 0)
	} else {
		drawn.Schema += g.record("", 0)
	}
	return drawn
}

type generator struct {
	*rand.Rand
	taken          map[string]bool
	finished, open []string // full names
	// repeatable are definitions that mean the same wherever they appear.
	repeatable []string
}

func (g *generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g *generator) any(namespace string, depth int) string {
	switch choice := g.IntN(100); {
	case choice == 0:
		return g.mistake()
	case choice < 15 && len(g.finished) > 0:
		return g.use(g.pick(g.finished...), namespace)
	case choice < 20 && len(g.open) > 0:
		if open := g.pick(g.open...); strings.Contains(open, ".") || namespace == "" { // Java's releases differ on the rest
			return `{"type":"array","items":` + g.use(open, namespace) + `}`
		}
		return g.primitive()
	case choice < 25 && len(g.repeatable) > 0:
		return g.pick(g.repeatable...)
	case choice < 50 || depth > 2:
		return g.primitive()
	case choice < 58:
		return g.scalar(namespace, `"type":"fixed","size":`+g.pick("0", "1", "4", "12", "16", "16")+g.logicalType())
	case choice < 64:
		return g.scalar(namespace, `"type":"enum","symbols":["A","größe","_1","null"]`+g.pick("", `,"default":"A"`))
	case choice < 70:
		return `{"items":` + g.any(namespace, depth+1) + `,"type":"array"}`
	case choice < 76:
		return `{"type":"map", /* of */ "values":` + g.any(namespace, depth+1) + `}`
	case choice < 88:
		return `["null",` + g.record(namespace, depth+1) + "," + g.any(namespace, depth+2) + "]"
	}
	return g.record(namespace, depth+1)
}

func (g *generator) mistake() string {
	return g.pick(`"Nowhere"`, `"array"`, `{"type":"array"}`, `{"type":"map","items":"int"}`, `{"type":{"type":"int"}}`, `{"type":["int"]}`, `7`, `null`, `{}`,
		`["int",["long"]]`, `["long",{"type":"long","logicalType":"time-micros"}]`, `{"type":"fixed","name":"F","size":"2"}`,
		`{"type":"fixed","name":"F","size":-1}`, `{"type":"fixed","name":"F","size":2.0}`, `{"type":"fixed","size":2}`,
		`{"type":"fixed","name":"int","namespace":"","size":2}`, `{"type":"fixed","name":"F","size":2,"aliases":"G"}`,
		`{"type":"enum","name":"E","symbols":["A","A"]}`, `{"type":"enum","name":"E"}`, `{"type":"record","name":"R"}`,
		`{"type":"record","name":"R","fields":[{"name":"a"}]}`, `{"type":"record","name":"R","fields":[{"name":"a","type":"array","items":"int"}]}`,
		`{"type":"record","name":"R","fields":[{"name":"a","type":"int"},{"name":"a","type":"long"}]}`,
		`{"type":"record","name":"R","fields":[{"name":"a","type":{"type":"fixed","name":"F","size":1}},{"name":"b","type":{"type":"fixed","name":"F","size":2}}]}`)
}

func (g *generator) primitive() string {
	name := g.pick("null", "boolean", "int", "int", "long", "long", "float", "double", "string", "bytes", "bytes")
	if g.IntN(3) == 0 {
		return `"` + name + `"`
	}
	return `{"type":"` + name + `"` + g.logicalType() + g.pick("", `,"connect.name":"x.Y"`, `,"name":"ignored"`, `,"doc":"// \ud83d"`) + `}`
}

func (g *generator) logicalType() string {
	if g.IntN(3) == 0 {
		return `,"logicalType":"decimal"` +
			g.pick("", `,"precision":0`, `,"precision":2`, `,"precision":9`, `,"precision":10`, `,"precision":38`, `,"precision":64`, `,"precision":131089`, `,"precision":"9"`, `,"precision":9.0`) +
			g.pick("", "", `,"scale":0`, `,"scale":2`, `,"scale":2`, `,"scale":-2`, `,"scale":127`, `,"scale":"2"`, `,"scale":null`)
	}
	return `,"logicalType":` + g.pick(`"date"`, `"time-millis"`, `"time-micros"`, `"timestamp-millis"`, `"timestamp-micros"`, `"timestamp-nanos"`,
		`"local-timestamp-millis"`, `"local-timestamp-micros"`, `"local-timestamp-nanos"`, `"uuid"`, `"uuid"`, `"duration"`, `"other"`, `7`)
}

// use names a type, by its short name where that may do.
func (g *generator) use(full, namespace string) string {
	if short, inside := strings.CutPrefix(full, namespace+"."); inside && !strings.Contains(short, ".") && g.IntN(2) == 0 {
		return `"` + short + `"`
	}
	return `"` + full + `"`
}

// name returns the attributes of a new name, in one of the ways to write it. Short names recur in several namespaces.
func (g *generator) name(enclosing string) (attributes, namespace, full string) {
	short := g.pick("Row", "Größe", "行", "_v2", "Value")
	namespace = g.pick("", "a", "shop-eu.sales", "2024.db$1", "größe.日本", enclosing, enclosing)
	if namespace == "" {
		short += "_" // Java's releases differ on whether a record's own name hides one that has no namespace.
	}
	for full = strings.TrimPrefix(namespace+"."+short, "."); g.taken[full]; full += "x" {
		short += "x"
	}
	g.taken[full] = true
	switch way := g.IntN(3); {
	case way == 0 && namespace == enclosing:
		attributes = fmt.Sprintf(`"name":%q`, short) + g.pick("", `,"namespace":null`)
	case way == 1 && namespace != "":
		attributes = fmt.Sprintf(`"name":%q,"namespace":"ignored"`, full)
	default:
		attributes = fmt.Sprintf(`"namespace":%q,"name":%q`, namespace, short)
	}
	return attributes + g.pick("", "", `,"aliases":[]`, `,"aliases":["Row","old-name.Value","a b"]`), namespace, full
}

func (g *generator) scalar(enclosing, attributes string) string {
	name, _, full := g.name(enclosing)
	definition := "{" + attributes + "," + name + "}"
	g.finished = append(g.finished, full)
	if strings.Contains(name, `"namespace":"`) {
		g.repeatable = append(g.repeatable, definition)
	}
	return definition
}

func (g *generator) record(enclosing string, depth int) string {
	name, namespace, full := g.name(enclosing)
	g.open = append(g.open, full)
	var fields []string
	for _, field := range []string{"id", "größe", "type", "_名前"}[g.IntN(5):] {
		more := g.pick("", "", `,"aliases":["id","not a name"]`, `,"default":null`, `,"default":[{"a":1}]`, `,"order":"DESCENDING"`, `,"logicalType":"date"`)
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s%s}`, field, g.any(namespace, depth), more))
	}
	g.open = g.open[:len(g.open)-1]
	g.finished = append(g.finished, full)
	definition := fmt.Sprintf(`{"type":%q,%s,"fields":[%s]}`, g.pick("record", "record", "error"), name, strings.Join(fields, ","))
	if strings.Contains(name, `"namespace":"`) && !strings.Contains(definition, `"items"`) {
		g.repeatable = append(g.repeatable, definition)
	}
	return definition
}
