package avro

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	twmb "github.com/twmb/avro"
)

// defaults encodes what is stored for fields that a sender leaves out. It runs once every type is complete.
type defaults struct {
	fields []*field
	values map[*field]any
	work   int
}

// maxDefaultsWork bounds the values and bytes in a schema's defaults, which can multiply by including each other.
const maxDefaultsWork = 4 * MaxSchemaSize

func (d *defaults) add(f *field, from *twmb.SchemaField) {
	if d.values == nil {
		d.values = map[*field]any{}
	}
	d.fields = append(d.fields, f)
	if from.HasDefault {
		d.values[f] = from.Default
	}
}

func (d *defaults) encode() error {
	for _, f := range d.fields {
		// Without a default the value is nil, which suits just the fields that may be null.
		f.fill, f.optional = d.append(nil, f.node, d.values[f], 0)
		if d.work > maxDefaultsWork {
			return fmt.Errorf("the schema's defaults are too large, at field %q", f.name)
		}
	}
	return nil
}

// append encodes v, which has one of the types of [twmb.SchemaField.Default], and reports whether it fits n.
func (d *defaults) append(dst []byte, n *node, v any, depth int) ([]byte, bool) {
	if d.work++; d.work > maxDefaultsWork || depth > MaxDepth {
		return dst, false
	}
	if n.kind == kindUnion {
		for i, branch := range n.branches {
			if out, ok := d.append(appendLong(dst, int64(i)), branch, v, depth); ok {
				return out, true
			}
		}
		return dst, false
	}
	switch v := v.(type) {
	case nil:
		return dst, n.kind == kindNull
	case bool:
		return appendBoolean(dst, v), n.kind == kindBoolean
	case int32:
		return appendLong(dst, int64(v)), n.isInteger()
	case int64:
		return appendLong(dst, v), n.isInteger() && n.max > math.MaxInt32
	case float32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(v)), n.kind == kindFloat
	case float64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v)), n.kind == kindDouble
	case string:
		d.work += len(v)
		if n.kind == kindEnum {
			i, ok := n.index[v]
			return appendLong(dst, int64(i)), ok
		}
		return appendBytes(dst, []byte(v)), n.kind == kindString || n.kind == kindUUID && !n.fixed
	case []byte:
		d.work += len(v)
		if n.fixed {
			return append(dst, v...), len(v) == n.size
		}
		return appendBytes(dst, v), n.kind == kindBytes || n.kind == kindDecimal
	case []any:
		return d.appendArray(dst, n, v, depth+1)
	case map[string]any:
		if n.kind == kindRecord {
			return d.appendRecord(dst, n, v, depth+1)
		}
		return d.appendMap(dst, n, v, depth+1)
	}
	return dst, false
}

func (d *defaults) appendArray(dst []byte, n *node, items []any, depth int) ([]byte, bool) {
	ok := n.kind == kindArray
	dst = appendCount(dst, len(items))
	for i := 0; ok && i < len(items); i++ {
		dst, ok = d.append(dst, n.elem, items[i], depth)
	}
	return append(dst, 0), ok
}

func (d *defaults) appendMap(dst []byte, n *node, entries map[string]any, depth int) ([]byte, bool) {
	ok := n.kind == kindMap
	keys := slices.Sorted(maps.Keys(entries))
	dst = appendCount(dst, len(keys))
	for i := 0; ok && i < len(keys); i++ {
		d.work += len(keys[i])
		dst, ok = d.append(appendBytes(dst, []byte(keys[i])), n.elem, entries[keys[i]], depth)
	}
	return append(dst, 0), ok
}

func (d *defaults) appendRecord(dst []byte, n *node, given map[string]any, depth int) ([]byte, bool) {
	ok := true
	for i := 0; ok && i < len(n.fields); i++ {
		f := &n.fields[i]
		v, isGiven := given[f.name]
		if !isGiven {
			v = d.values[f]
		}
		dst, ok = d.append(dst, f.node, v, depth)
	}
	return dst, ok
}

func (n *node) isInteger() bool {
	switch n.kind {
	case kindInt, kindLong, kindDate, kindTime, kindTimestamp, kindLocalTimestamp:
		return true
	}
	return false
}
