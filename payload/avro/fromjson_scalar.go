package avro

import (
	"encoding/binary"
	"math"
)

const (
	reasonCodePoint = "bytes are written as code points up to U+00FF"
	reasonFixedSize = "the length is not the fixed's size"
	reasonDecimal   = "not a decimal number"
)

func (e *encoder) scalar(n *node, i int) bool {
	switch t := &e.tokens[i]; {
	case t.kind == tokenString && n.kind == kindString:
		e.out = appendBytes(e.out, e.unquote(i, &e.buffer))
	case t.kind == tokenString:
		return e.string(n, e.unquote(i, &e.buffer))
	case t.kind == tokenNumber:
		return e.number(n, e.raw(i), t.plain)
	case t.kind == tokenBoolean && n.kind == kindBoolean:
		e.out = appendBoolean(e.out, e.text[t.start] == 't')
	case t.kind != tokenNull || n.kind != kindNull:
		return e.reject(n.mismatchReason)
	}
	return true
}

// string encodes a JSON string as a type other than string.
func (e *encoder) string(n *node, text []byte) bool {
	if e.isDefault && (n.fixed || n.kind == kindDecimal) {
		return e.bytes(n, text)
	}
	switch n.kind {
	case kindEnum:
		symbol, ok := n.index[string(text)]
		e.out = appendLong(e.out, int64(symbol))
		if !ok {
			return e.reject(reasonSymbol)
		}
		return true
	case kindBytes:
		e.asBytes++
		return e.bytes(n, text)
	case kindUUID:
		return e.uuid(n, text)
	case kindDate, kindTime, kindTimestamp, kindLocalTimestamp:
		v, reason := parseTemporal(n, text)
		return e.integer(n, v, reason)
	case kindDecimal:
		if end, _ := scanNumber(text, 0); end != len(text) {
			return e.reject(reasonDecimal)
		}
		e.adapted++
		return e.decimal(n, text)
	case kindFloat, kindDouble:
		if f, ok := parseNonFinite(text); ok {
			e.adapted++
			e.out = appendFloat(e.out, n, f)
			return true
		}
	}
	return e.reject(n.mismatchReason)
}

func (e *encoder) bytes(n *node, text []byte) bool {
	var ok bool
	e.scratch, ok = appendCodePoints(e.scratch[:0], text)
	switch {
	case !ok:
		return e.reject(reasonCodePoint)
	case !n.fixed:
		e.out = n.appendBytes(e.out, e.scratch)
	case len(e.scratch) != n.size:
		return e.reject(reasonFixedSize)
	default:
		e.out = append(e.out, e.scratch...)
	}
	return true
}

func (e *encoder) uuid(n *node, text []byte) bool {
	switch {
	case !isUUID(text):
		return e.reject(reasonUUID)
	case n.fixed:
		e.out = appendUUIDBytes(e.out, text)
	default:
		e.out = appendBytes(e.out, text)
	}
	return true
}

// number encodes a JSON number, which is plain if it has neither point nor exponent.
func (e *encoder) number(n *node, text []byte, plain bool) bool {
	switch {
	case n.isInteger():
		e.adaptedIf(!plain || n.kind > kindLong)
		v, reason := parseLong(text, plain, &e.scratch)
		return e.integer(n, v, reason)
	case n.kind == kindFloat || n.kind == kindDouble:
		e.adaptedIf(plain)
		return e.float(n, text)
	case n.kind == kindDecimal:
		e.adaptedIf(plain != (n.scale == 0))
		return e.decimal(n, text)
	}
	return e.reject(n.mismatchReason)
}

func (e *encoder) adaptedIf(adapted bool) {
	if adapted {
		e.adapted++
	}
}

// integer stores the result of parsing an int or a long.
func (e *encoder) integer(n *node, v int64, reason string) bool {
	switch {
	case reason != "":
		return e.reject(reason)
	case v < n.min || v > n.max:
		return e.reject(reasonRange)
	}
	e.out = appendLong(e.out, v)
	return true
}

func (e *encoder) float(n *node, text []byte) bool {
	x, bits := parseNumber(text, numberBuffer(&e.scratch, text)), 64
	if n.kind == kindFloat {
		bits = 32
	}
	f, reason := x.float(bits)
	if reason != "" {
		return e.reject(reason)
	}
	if e.trials > 0 {
		if !x.isShortestFormOf(f, bits) {
			e.rounded++
		} else if wide, _ := x.float(64); wide != f {
			e.narrowed++
		}
	}
	e.out = appendFloat(e.out, n, f)
	return true
}

func (e *encoder) decimal(n *node, text []byte) bool {
	if len(e.out)+n.size > e.maxLen {
		return e.reject(reasonTooLarge)
	}
	var reason string
	e.out, reason = appendDecimal(e.out, n, parseNumber(text, numberBuffer(&e.scratch, text)))
	if reason != "" {
		return e.reject(reason)
	}
	return true
}

func appendFloat(dst []byte, n *node, f float64) []byte {
	if n.kind == kindFloat {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}
