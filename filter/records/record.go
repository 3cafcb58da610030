package records

import (
	"encoding/binary"
	"iter"
	"math"
)

// Record is one record of a batch. Its fields point into the batch, and a nil Key or Value is null.
type Record struct {
	// position holds the attributes and the deltas of timestamp and offset, as they were written.
	position   []byte
	Key, Value []byte
	Headers    Headers
}

// Headers are a record's headers, still encoded.
type Headers struct {
	count   int
	encoded []byte
}

// Len counts the headers.
func (h Headers) Len() int { return h.count }

// Size counts their bytes.
func (h Headers) Size() int { return len(h.encoded) }

// All yields each header's name and value, in order. A nil value is null.
func (h Headers) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		in := input{rest: h.encoded}
		for range h.count {
			if !yield(in.bytes(), in.bytes()) {
				return
			}
		}
	}
}

// Last returns the value of the last header of that name, which is the one that Kafka's clients use.
func (h Headers) Last(name string) (value []byte, found bool) {
	for n, v := range h.All() {
		if string(n) == name {
			value, found = v, true
		}
	}
	return value, found
}

// Reset empties headers that were built by Add, and keeps their memory.
func (h *Headers) Reset() { *h = Headers{encoded: h.encoded[:0]} }

// Add appends a header.
func (h *Headers) Add(name, value []byte) {
	h.count++
	h.encoded = append(binary.AppendVarint(h.encoded, int64(len(name))), name...)
	h.encoded = appendBytes(h.encoded, value)
}

// Read fills r from the first of a batch's uncompressed records, and returns the others.
func (r *Record) Read(records []byte) (rest []byte, err error) {
	all := input{rest: records}
	body := all.bytes()
	if len(body) == 0 {
		return nil, ErrMalformed
	}
	in := input{rest: body[1:]}
	in.varint(binary.MaxVarintLen64)
	in.int32()
	r.position = body[:len(body)-len(in.rest)]
	r.Key, r.Value = in.bytes(), in.bytes()
	r.Headers.count = in.int32()
	r.Headers.encoded = in.rest
	for i := 0; i < r.Headers.count && !in.bad; i++ {
		if name, _ := in.bytes(), in.bytes(); name == nil {
			in.bad = true
		}
	}
	if in.bad || r.Headers.count < 0 || len(in.rest) > 0 {
		return nil, ErrMalformed
	}
	return all.rest, nil
}

// AppendTo encodes the record.
func (r *Record) AppendTo(dst []byte) []byte {
	size := len(r.position) + bytesSize(r.Key) + bytesSize(r.Value) + varintSize(r.Headers.count) + len(r.Headers.encoded)
	dst = append(binary.AppendVarint(dst, int64(size)), r.position...)
	dst = appendBytes(appendBytes(dst, r.Key), r.Value)
	return append(binary.AppendVarint(dst, int64(r.Headers.count)), r.Headers.encoded...)
}

func appendBytes(dst, b []byte) []byte {
	if b == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

// bytesSize suits null too, since -1 is as long as 0.
func bytesSize(b []byte) int { return varintSize(len(b)) + len(b) }

func varintSize(n int) (size int) {
	for n, size = n>>6, 1; n > 0; n >>= 7 {
		size++
	}
	return size
}

// input reads zigzag varints and the bytes that they measure. After a failure it is empty.
type input struct {
	rest []byte
	bad  bool
}

func (in *input) varint(longest int) int64 {
	value, n := binary.Varint(in.rest)
	if n <= 0 || n > longest {
		*in = input{bad: true}
		return 0
	}
	in.rest = in.rest[n:]
	return value
}

// int32 refuses the surplus bits that Kafka would ignore, so that both always read the same number.
func (in *input) int32() int {
	if len(in.rest) > 0 && in.rest[0] < 0x80 {
		b := int(in.rest[0])
		in.rest = in.rest[1:]
		return b>>1 ^ -(b & 1)
	}
	value := in.varint(binary.MaxVarintLen32)
	if value < math.MinInt32 || value > math.MaxInt32 {
		*in = input{bad: true}
		return 0
	}
	return int(value)
}

func (in *input) bytes() []byte {
	n := in.int32()
	if n < -1 || n > len(in.rest) {
		*in = input{bad: true}
	}
	if n == -1 || in.bad {
		return nil
	}
	b := in.rest[:n:n]
	in.rest = in.rest[n:]
	return b
}
