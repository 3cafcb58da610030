package avro

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// A reader reads Avro's binary encoding. Its methods take a position, and return the next one or failed.
type reader struct {
	in         []byte
	emptyItems int64
	// lenient accepts a value that violates only its logical type. Java writes such values unless its conversions are enabled.
	lenient bool
	failure
}

func (r *reader) long(pos int) (int64, int) {
	in := r.in
	var u uint64
	for shift := uint(0); uint(pos) < uint(len(in)); shift += 7 {
		b := in[pos]
		pos++
		if shift == 63 && b > 1 {
			return 0, r.fail(reasonVarint)
		}
		u |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return int64(u>>1) ^ -int64(u&1), pos
		}
	}
	return 0, r.fail(reasonTruncated)
}

// integer reads a number within n's range, which for an enum or a union is that of its indexes.
func (r *reader) integer(n *node, pos int) (int64, int) {
	v, next := r.long(pos)
	switch {
	case next < 0:
		return 0, failed
	case n.min <= v && v <= n.max:
		if next-pos > binary.MaxVarintLen32 && n.max <= math.MaxInt32 {
			return 0, r.fail(reasonVarint)
		}
		return v, next
	case n.kind == kindEnum:
		return 0, r.fail(reasonSymbol)
	case n.kind == kindUnion:
		return 0, r.fail(reasonBranch)
	case n.kind == kindTime && r.lenient && (n.tag == "long" || v == int64(int32(v))):
		return v, next
	}
	return 0, r.fail(reasonRange)
}

// branch reads the index of a union's branch.
func (r *reader) branch(n *node, pos int) (int, int) {
	if pos < len(r.in) && isSmall(r.in[pos]) && int(r.in[pos]>>1) < len(n.branches) {
		return int(r.in[pos] >> 1), pos + 1
	}
	index, pos := r.integer(n, pos)
	return int(index), pos
}

// isSmall reports whether b is a complete varint from 0 to 63, as most lengths and indexes are.
func isSmall(b byte) bool { return b&0x81 == 0 }

func (r *reader) boolean(pos int) (bool, int) {
	switch {
	case pos >= len(r.in):
		return false, r.fail(reasonTruncated)
	case r.in[pos] > 1:
		return false, r.fail(reasonBoolean)
	}
	return r.in[pos] == 1, pos + 1
}

func (r *reader) take(size, pos int) ([]byte, int) {
	if size > len(r.in)-pos {
		return nil, r.fail(reasonTruncated)
	}
	return r.in[pos : pos+size], pos + size
}

// bytes reads a length and that many bytes.
func (r *reader) bytes(pos int) ([]byte, int) {
	if pos < len(r.in) && isSmall(r.in[pos]) {
		return r.take(int(r.in[pos]>>1), pos+1)
	}
	size, pos := r.long(pos)
	switch {
	case pos < 0:
		return nil, failed
	case size < 0:
		return nil, r.fail(reasonLength)
	}
	return r.take(int(size), pos)
}

func (r *reader) text(pos int) ([]byte, int) {
	b, pos := r.bytes(pos)
	if pos >= 0 && !isShortASCII(r.in[pos-len(b):], len(b)) && !utf8.Valid(b) {
		return nil, r.fail(reasonUTF8)
	}
	return b, pos
}

// isShortASCII reports true only if the first size bytes of b are ASCII. It reads a constant number of bytes and masks off the
// rest, because a loop over strings of unpredictable length costs more than the extra reads.
func isShortASCII(b []byte, size int) bool {
	if size > shortText || len(b) < shortText {
		return false
	}
	text, mask := (*[shortText]byte)(b), (*[shortText]byte)(shortTextMasks[shortText-size:])
	word := func(i int) uint64 {
		return binary.LittleEndian.Uint64(text[i:i+8]) & binary.LittleEndian.Uint64(mask[i:i+8])
	}
	return word(0)|word(8)|word(16)|word(24)|word(32)|word(40)|word(48)|word(56) == 0
}

const shortText = 64

// shortTextMasks has the high bit set in the bytes of its first half.
var shortTextMasks = func() (masks [2 * shortText]byte) {
	for i := range shortText {
		masks[i] = utf8.RuneSelf
	}
	return masks
}()

// binary reads bytes or a fixed, and checks it against its logical type.
func (r *reader) binary(n *node, pos int) (b []byte, next int) {
	switch {
	case n.fixed:
		b, next = r.take(n.size, pos)
	case n.bare:
		b, next = r.in[pos:], len(r.in)
	default:
		b, next = r.bytes(pos)
	}
	switch {
	case next < 0:
	case n.kind == kindUUID && !n.fixed && !isUUID(b) && (!r.lenient || !utf8.Valid(b)):
		return nil, r.fail(reasonUUID)
	case n.kind == kindDecimal && len(b) == 0:
		return nil, r.fail(reasonNoDigits)
	case n.kind == kindDecimal && !n.fitsPrecision(b) && (!r.lenient || len(trimSign(b)) > maxDecimalSize):
		return nil, r.fail(reasonPrecision)
	}
	return b, next
}

// A block is a run of an array's items or a map's entries. One with no items ends the collection.
type block struct {
	count int
	end   int // Where the writer says that it ends, or 0.
}

// nextBlock checks that the previous block, if any, ends at pos, and reads the next block's header there.
func (r *reader) nextBlock(n *node, before block, pos int) (block, int) {
	if before.end != 0 && before.end != pos {
		return block{}, r.fail(reasonBlockSize)
	}
	count, pos := r.long(pos)
	if pos < 0 {
		return block{}, failed
	}
	var end int
	if count < 0 {
		var items []byte
		items, end = r.bytes(pos)
		if end < 0 {
			return block{}, failed
		}
		count, pos = -max(count, -math.MaxInt64), end-len(items)
	}
	if n.kind == kindArray && n.elem.empty {
		if count > MaxEmptyItems-r.emptyItems {
			return block{}, r.fail(reasonEmptyItems)
		}
		r.emptyItems += count
	} else if count > int64(len(r.in)-pos) {
		return block{}, r.fail(reasonTruncated)
	}
	return block{count: int(count), end: end}, pos
}

// finish returns the error of a walk that stopped at pos, if there is one.
func (r *reader) finish(pos int) error {
	if pos == len(r.in) {
		return nil
	}
	if pos >= 0 {
		r.fail(reasonTrailing)
	}
	return r.err()
}

func appendLong(dst []byte, v int64) []byte { return binary.AppendVarint(dst, v) }

func appendBytes(dst, b []byte) []byte { return append(appendLong(dst, int64(len(b))), b...) }

// appendBytes appends a value of the type n, which must not be a fixed.
func (n *node) appendBytes(dst, b []byte) []byte { return append(n.appendLength(dst, len(b)), b...) }

func (n *node) appendLength(dst []byte, size int) []byte {
	if n.bare {
		return dst
	}
	return appendLong(dst, int64(size))
}

func appendBoolean(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// appendCount begins a collection's only block. An empty collection has none.
func appendCount(dst []byte, count int) []byte {
	if count == 0 {
		return dst
	}
	return appendLong(dst, int64(count))
}
