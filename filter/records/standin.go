package records

import (
	"encoding/binary"
	"math"
)

// MaxStandIns is the most records that are made up for one batch.
const MaxStandIns = 10_000

// AppendStandIn appends a batch that takes the place of one whose records cannot be read. It has a record with no key, a
// value of zero bytes and these headers at each of that batch's offsets. Where those are too many or not known, it has
// one at the last, which every consumer that is sent the batch has yet to pass.
func AppendStandIn(dst []byte, unread Batch, headers Headers) []byte {
	start := len(dst)
	if unread.Current() {
		dst = append(dst, unread[:HeaderSize]...)
	} else {
		dst = appendBareHeader(dst, unread.BaseOffset())
	}
	header := Batch(dst[start:])
	first, last := header.lastDelta(), header.lastDelta()
	if header.Count() == last+1 && 0 <= last && last < MaxStandIns {
		first = 0
	}
	header[flagsAt] &^= codecMask | controlFlag
	binary.BigEndian.PutUint32(header[countAt:], uint32(last-first+1))

	record := Record{Value: []byte{}, Headers: headers}
	for delta := first; delta <= last; delta++ {
		record.position = binary.AppendVarint(append(record.position[:0], 0, 0), int64(delta))
		dst = record.AppendTo(dst)
	}
	Batch(dst[start:]).seal()
	return dst
}

// appendBareHeader starts a batch of one offset, with no leader epoch, timestamp or producer.
func appendBareHeader(dst []byte, offset int64) []byte {
	var header [HeaderSize]byte
	binary.BigEndian.PutUint64(header[:], uint64(offset))
	binary.BigEndian.PutUint32(header[epochAt:], math.MaxUint32)
	header[magicAt] = currentMagic
	for i := baseTimestampAt; i < countAt; i++ {
		header[i] = 0xff
	}
	return append(dst, header[:]...)
}
