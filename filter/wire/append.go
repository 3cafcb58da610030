package wire

import (
	"encoding/binary"
	"math/bits"
)

// AppendInt16 appends a big-endian integer.
func AppendInt16(dst []byte, v int16) []byte { return binary.BigEndian.AppendUint16(dst, uint16(v)) }

// AppendInt32 appends a big-endian integer.
func AppendInt32(dst []byte, v int32) []byte { return binary.BigEndian.AppendUint32(dst, uint32(v)) }

// AppendUvarint appends an unsigned varint.
func AppendUvarint(dst []byte, v int) []byte { return binary.AppendUvarint(dst, uint64(v)) }

// AppendLength appends the length of an array or of bytes; -1 is null.
func AppendLength(dst []byte, n int, flexible bool) []byte {
	if flexible {
		return AppendUvarint(dst, n+1)
	}
	return AppendInt32(dst, int32(n))
}

// AppendStringLength appends the length of a string; -1 is null.
func AppendStringLength(dst []byte, n int, flexible bool) []byte {
	if flexible {
		return AppendUvarint(dst, n+1)
	}
	return AppendInt16(dst, int16(n))
}

// AppendString appends a string with its length.
func AppendString[S string | []byte](dst []byte, s S, flexible bool) []byte {
	return append(AppendStringLength(dst, len(s), flexible), s...)
}

// StringSize is the number of bytes that AppendString appends.
func StringSize(s string, flexible bool) int {
	if flexible {
		return uvarintSize(len(s)+1) + len(s)
	}
	return 2 + len(s)
}

// AppendNoTags ends a structure that has no tagged fields.
func AppendNoTags(dst []byte, flexible bool) []byte {
	if flexible {
		return append(dst, 0)
	}
	return dst
}

// AppendBlankTags appends size bytes, at least two, of tagged fields that say nothing: one tag that Kafka does not
// define, which every reader skips. It overwrites fields in a frame whose length can no longer change.
func AppendBlankTags(dst []byte, size int) []byte {
	if size == 2 {
		return append(dst, 0x80, 0) // no tags, spelt long
	}
	// A varint grows by two bytes where its value grows by one, so a few sizes need a longer tag.
	for tag := 1<<7 - 1; ; tag = tag<<7 | tag {
		room := size - 1 - uvarintSize(tag)
		for n := room - 1; n >= 0 && n >= room-binary.MaxVarintLen32; n-- {
			if n+uvarintSize(n) == room {
				return append(AppendUvarint(AppendUvarint(append(dst, 1), tag), n), make([]byte, n)...)
			}
		}
	}
}

func uvarintSize(v int) int { return (bits.Len(uint(v)|1) + 6) / 7 }
