package avro

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
)

// ToJSON appends payload as plain JSON, and validates it as [Plan.Validate] does, except that it accepts a value that violates
// only its logical type, such as an empty uuid. The error is an [*Error], or [ErrTooLarge] if it would append more than limit
// bytes.
func (p *Plan) ToJSON(dst, payload []byte, limit int) ([]byte, error) {
	return decode(dst, payload, p.root, nil, limit)
}

func decode(dst, payload []byte, root *node, e *edit, limit int) ([]byte, error) {
	d := decoder{reader: reader{in: payload, lenient: true}, maxLen: maxOutputLen(dst, limit)}
	out, pos := d.value(dst, root, e, 0, 0)
	d.discarded = len(out) - len(dst)
	if e != nil {
		d.hideKeys()
	}
	if err := d.finish(pos); err != nil {
		return dst, err
	}
	return out, nil
}

// A decoder writes Avro as JSON. Its methods return the longer output, and the next position or failed.
type decoder struct {
	reader
	maxLen int
}

func (d *decoder) value(out []byte, n *node, e *edit, pos, depth int) ([]byte, int) {
	if n.kind == kindUnion {
		var branch int
		branch, pos = d.branch(n, pos)
		if pos < 0 {
			return out, failed
		}
		n, e = n.branches[branch], e.part(branch)
	}
	switch {
	case e != nil && e.mask != nil:
		out, pos = d.masked(out, n, e.mask, pos, depth)
	case n.kind == kindString:
		out, pos = d.string(out, pos)
	case n.kind == kindRecord:
		out, pos = d.record(out, n, e, pos, depth+1)
	case n.kind == kindArray || n.kind == kindMap:
		out, pos = d.collection(out, n, e, pos, depth+1)
	default:
		out, pos = d.scalar(out, n, pos)
	}
	if len(out) > d.maxLen && pos >= 0 {
		return out, d.fail(reasonTooLarge)
	}
	return out, pos
}

func (d *decoder) string(out []byte, pos int) ([]byte, int) {
	text, pos := d.bytes(pos)
	if len(out)+len(text) > d.maxLen && pos >= 0 {
		return out, d.fail(reasonTooLarge)
	}
	out, ok := appendCheckedString(out, text)
	if !ok {
		return out, d.fail(reasonUTF8)
	}
	return out, pos
}

func (d *decoder) scalar(out []byte, n *node, pos int) ([]byte, int) {
	switch n.kind {
	case kindNull:
		return append(out, "null"...), pos
	case kindBoolean:
		v, pos := d.boolean(pos)
		return strconv.AppendBool(out, v), pos
	case kindFloat:
		b, pos := d.take(4, pos)
		if pos < 0 {
			return out, failed
		}
		return appendFloatText(out, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32), pos
	case kindDouble:
		b, pos := d.take(8, pos)
		if pos < 0 {
			return out, failed
		}
		return appendFloatText(out, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64), pos
	case kindBytes, kindDecimal, kindUUID:
		b, pos := d.binary(n, pos)
		if pos < 0 {
			return out, failed
		}
		return appendBinaryText(out, n, b), pos
	}
	v, pos := d.integer(n, pos)
	switch {
	case pos < 0:
		return out, failed
	case n.kind == kindInt || n.kind == kindLong:
		return strconv.AppendInt(out, v, 10), pos
	case n.kind == kindEnum:
		return append(out, n.symbols[v]...), pos
	}
	return appendTemporalText(out, n, v), pos
}

func appendBinaryText(out []byte, n *node, b []byte) []byte {
	switch {
	case n.kind == kindBytes:
		return appendBytesText(out, b)
	case n.kind == kindDecimal:
		return appendDecimalText(out, b, n.scale)
	case n.fixed:
		return append(appendUUIDText(append(out, '"'), b), '"')
	}
	return appendString(out, b)
}

func (d *decoder) record(out []byte, n *node, e *edit, pos, depth int) ([]byte, int) {
	if depth+n.height > MaxDepth {
		return out, d.fail(reasonDepth)
	}
	if len(n.fields) == 0 {
		out = append(out, '{')
	}
	for i := range n.fields {
		f := &n.fields[i]
		out, pos = d.value(append(out, f.prefix...), f.node, e.part(i), pos, depth)
		if pos < 0 {
			return out, d.inField(f.name)
		}
	}
	return append(out, '}'), pos
}

func (d *decoder) collection(out []byte, n *node, e *edit, pos, depth int) ([]byte, int) {
	if depth > MaxDepth {
		return out, d.fail(reasonDepth)
	}
	opening, closing := byte('['), byte(']')
	if n.kind == kindMap {
		opening, closing = '{', '}'
	}
	out = append(out, opening)
	var b block
	for index := 0; ; {
		b, pos = d.nextBlock(n, b, pos)
		if b.count == 0 {
			return append(out, closing), pos
		}
		for end := index + b.count; index < end; index++ {
			if index > 0 {
				out = append(out, ',')
			}
			if n.kind == kindMap {
				out, pos = d.entry(out, n.elem, e, pos, depth)
				if pos < 0 {
					return out, failed
				}
			} else {
				out, pos = d.value(out, n.elem, e.item(), pos, depth)
				if pos < 0 {
					return out, d.inItem(index)
				}
			}
		}
	}
}

func (d *decoder) entry(out []byte, value *node, e *edit, pos, depth int) ([]byte, int) {
	key, pos := d.bytes(pos)
	if pos < 0 {
		return out, failed
	}
	out, ok := appendCheckedString(out, key)
	if !ok {
		return out, d.fail(reasonUTF8)
	}
	out, pos = d.value(append(out, ':'), value, e.entry(key), pos, depth)
	if pos < 0 {
		return out, d.inKey(key)
	}
	return out, pos
}

func (d *decoder) masked(out []byte, n *node, m *mask, pos, depth int) ([]byte, int) {
	if m.hasher == nil {
		return append(out, m.json...), d.skip(n, pos, depth)
	}
	out, sum, pos := d.hash(out, n, m.hasher, pos)
	return append(hex.AppendEncode(append(out, '"'), sum[:]), '"'), pos
}
