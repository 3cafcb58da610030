// Package wire reads and edits Kafka frames where they lie, in buffers that may be split at any byte.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

var (
	// ErrShort means that the rest has not arrived yet.
	ErrShort = errors.New("the frame is incomplete")
	// ErrMalformed means that no further bytes could make the frame valid.
	ErrMalformed = errors.New("the frame is malformed")
)

// One structure's tagged fields are kept until they are whole, and read again whenever more of them arrives.
// Kafka defines at most four, all small.
const (
	maxTags     = 64
	maxTagBytes = 1 << 20
)

// Reader decodes fields without consuming them. Its first error sticks, and later reads give zero values.
// The slices that it returns are valid until the editor's Finish.
type Reader struct {
	// Flexible selects the compact encodings and tagged fields of KIP-482.
	Flexible bool

	chunk  []byte   // unread bytes that lie together, cut off at the limit
	later  [][]byte // what follows chunk
	beyond int      // bytes between the end of chunk and the limit
	limit  int
	spill  *[]byte // room for fields that straddle chunks
	err    error
}

// NewReader reads bytes that lie together.
func NewReader(b []byte, flexible bool) Reader {
	return Reader{Flexible: flexible, chunk: b, limit: len(b)}
}

// Err is ErrShort, ErrMalformed or nil.
func (r *Reader) Err() error { return r.err }

// Left counts the bytes up to the limit, whether or not they have arrived.
func (r *Reader) Left() int { return len(r.chunk) + r.beyond }

// Used counts the bytes read so far.
func (r *Reader) Used() int { return r.limit - r.Left() }

// Complete is Err for a reader that should have reached its limit.
func (r *Reader) Complete() error {
	if r.Left() > 0 {
		r.fail(ErrMalformed)
	}
	return r.err
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.chunk, r.later, r.beyond = nil, nil, 0
}

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if uint(n) > uint(len(r.chunk)) {
		return r.gather(n)
	}
	b := r.chunk[:n:n]
	r.chunk = r.chunk[n:]
	return b
}

// Skip is Take for bytes that are not needed, and so not gathered.
func (r *Reader) Skip(n int) {
	if uint(n) > uint(len(r.chunk)) {
		r.skipChunks(n)
		return
	}
	r.chunk = r.chunk[n:]
}

func (r *Reader) skipChunks(n int) {
	if r.has(n) {
		for n > len(r.chunk) {
			n -= len(r.chunk)
			r.nextChunk()
		}
		r.chunk = r.chunk[n:]
	}
}

func (r *Reader) nextChunk() {
	r.chunk = r.later[0][:min(len(r.later[0]), r.beyond)]
	r.later, r.beyond = r.later[1:], r.beyond-len(r.chunk)
}

// has fails the reader unless n more bytes have arrived.
func (r *Reader) has(n int) bool {
	if n < 0 || n > r.Left() {
		r.fail(ErrMalformed)
		return false
	}
	missing := n - len(r.chunk)
	for i := 0; i < len(r.later) && missing > 0; i++ {
		missing -= len(r.later[i])
	}
	if missing > 0 {
		r.fail(ErrShort)
	}
	return missing <= 0
}

func (r *Reader) gather(n int) []byte {
	if !r.has(n) {
		return nil
	}
	start := len(*r.spill)
	for n > len(r.chunk) {
		*r.spill = append(*r.spill, r.chunk...)
		n -= len(r.chunk)
		r.nextChunk()
	}
	*r.spill = append(*r.spill, r.Take(n)...)
	return (*r.spill)[start:len(*r.spill):len(*r.spill)]
}

// Int16 reads a big-endian integer.
func (r *Reader) Int16() int16 {
	if b := r.Take(2); b != nil {
		return int16(binary.BigEndian.Uint16(b))
	}
	return 0
}

// Int32 reads a big-endian integer.
func (r *Reader) Int32() int32 {
	if b := r.Take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// Int64 reads a big-endian integer.
func (r *Reader) Int64() int64 {
	if b := r.Take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// Uvarint reads an unsigned varint. It refuses one that a broker would read as negative.
func (r *Reader) Uvarint() int {
	if len(r.chunk) == 0 || r.chunk[0] >= 0x80 {
		return r.longUvarint()
	}
	value := r.chunk[0]
	r.chunk = r.chunk[1:]
	return int(value)
}

func (r *Reader) longUvarint() int {
	var value uint64
	for shift := 0; shift < 35; shift += 7 {
		b := r.Take(1)
		if b == nil {
			return 0
		}
		value |= uint64(b[0]&0x7f) << shift
		if value > math.MaxInt32 {
			break
		}
		if b[0] < 0x80 {
			return int(value)
		}
	}
	r.fail(ErrMalformed)
	return 0
}

// NullableLength reads the length of an array or of bytes, which is -1 for null.
func (r *Reader) NullableLength() int {
	if r.Flexible {
		return r.checkLength(r.Uvarint() - 1)
	}
	return r.checkLength(int(r.Int32()))
}

// Length reads the length of an array or of bytes that may not be null.
func (r *Reader) Length() int {
	n := r.NullableLength()
	if n < 0 {
		r.fail(ErrMalformed)
		return 0
	}
	return n
}

// checkLength relies on every element taking at least a byte.
func (r *Reader) checkLength(n int) int {
	if n < -1 || n > r.Left() {
		r.fail(ErrMalformed)
	}
	if r.err != nil {
		return 0
	}
	return n
}

// NullableString reads a string that may be null.
func (r *Reader) NullableString() (s []byte, null bool) {
	var n int
	if r.Flexible {
		n = r.Uvarint() - 1
	} else {
		n = int(r.Int16())
	}
	if n > math.MaxInt16 {
		r.fail(ErrMalformed)
	}
	n = r.checkLength(n)
	if n < 0 {
		return nil, true
	}
	return r.Take(n), false
}

// String reads a string that may not be null.
func (r *Reader) String() []byte {
	s, null := r.NullableString()
	if null {
		r.fail(ErrMalformed)
	}
	return s
}

// Tags reads a structure's tagged fields, of which an older version has none.
func (r *Reader) Tags(visit func(tag int, value []byte)) {
	if !r.Flexible {
		return
	}
	count := r.Uvarint()
	if count > maxTags {
		r.fail(ErrMalformed)
	}
	for room := maxTagBytes; count > 0 && r.err == nil; count-- {
		tag, size := r.Uvarint(), r.Uvarint()
		room -= size
		if room < 0 {
			r.fail(ErrMalformed)
		}
		if value := r.Take(size); r.err == nil {
			visit(tag, value)
		}
	}
}

// SkipTags reads a structure's tagged fields and returns the highest tag, or -1 if there is none.
func (r *Reader) SkipTags() int {
	if len(r.chunk) > 0 && r.chunk[0] == 0 && r.Flexible { // nearly always
		r.chunk = r.chunk[1:]
		return -1
	}
	highest := -1
	r.Tags(func(tag int, _ []byte) { highest = max(highest, tag) })
	return highest
}
