package avro

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// newMask returns what a rule puts in place of a value of the type whole, or of its given branch if it is a union.
func newMask(rule Rule, whole *node, branch int) (*mask, error) {
	n := whole.alternatives()[branch]
	if rule.Hasher != nil {
		switch n.kind {
		case kindString, kindBytes, kindUUID, kindInt, kindLong:
			return &mask{hasher: rule.Hasher}, nil
		}
		return nil, fmt.Errorf("%s cannot hold a hash: replace it with a constant", n.label)
	}
	var index []byte
	if whole.kind == kindUnion {
		index = appendLong(nil, int64(branch))
	}
	asJSON := []byte(rule.Replace)
	asText := appendString(nil, asJSON)
	for _, try := range []struct {
		prefix, text []byte
		as           *node
	}{{index, asText, n}, {index, asJSON, n}, {nil, asJSON, whole}, {nil, asText, whole}} {
		// The constant must be valid however deep its path goes and however often it is repeated.
		var e encoder
		if e.encode(try.prefix, try.text, try.as, true, MaxSchemaSize, MaxDepth-MaxPathSteps) && e.emptyItems == 0 {
			text, err := decode(nil, e.out, whole, nil, 8*MaxSchemaSize)
			return &mask{avro: e.out, json: text}, err
		}
	}
	return nil, fmt.Errorf("the constant %q does not fit %s", rule.Replace, n.label)
}

// hash returns the hash of the value at pos. It hashes the value's unescaped JSON text, so that a value has the same hash in
// every format. It uses the spare capacity of out as scratch space, and returns out at its original length.
func (r *reader) hash(out []byte, n *node, h *Hasher, pos int) (_ []byte, sum digest, next int) {
	var text []byte
	end := len(out)
	switch n.kind {
	case kindString:
		text, next = r.text(pos)
	case kindInt, kindLong:
		var v int64
		v, next = r.integer(n, pos)
		out = strconv.AppendInt(out, v, 10)
		text = out[end:]
	default:
		text, next = r.binary(n, pos)
		if next >= 0 && n.kind == kindBytes {
			out = appendAsCodePoints(out, text)
			text = out[end:]
		} else if next >= 0 && n.fixed {
			out = appendUUIDText(out, text)
			text = out[end:]
		}
	}
	sum = h.sum(text)
	clear(out[end:])
	return out[:end], sum, next
}

func appendAsCodePoints(dst, b []byte) []byte {
	for _, c := range b {
		dst = utf8.AppendRune(dst, rune(c))
	}
	return dst
}

// appendHash stores as much of a hash as the type n holds.
func appendHash(dst []byte, n *node, sum digest) []byte {
	switch {
	case n.kind == kindInt:
		return appendLong(dst, int64(binary.BigEndian.Uint32(sum[:])&math.MaxInt32))
	case n.kind == kindLong:
		return appendLong(dst, int64(binary.BigEndian.Uint64(sum[:])&math.MaxInt64))
	case n.fixed:
		for left := n.size; left > 0; left -= len(sum) {
			dst = append(dst, sum[:min(left, len(sum))]...)
		}
		return dst
	case n.kind == kindUUID:
		return appendUUIDText(appendLong(dst, uuidTextSize), sum[:])
	}
	return hex.AppendEncode(n.appendLength(dst, 2*len(sum)), sum[:])
}
