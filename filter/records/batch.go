// Package records opens and rebuilds Kafka's record batches.
package records

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// Where a batch's header has each field. Older message sets share all up to the magic byte.
const (
	lengthAt        = 8
	epochAt         = 12
	magicAt         = 16
	checksumAt      = 17
	attributesAt    = 21
	flagsAt         = 22 // the low byte of the attributes
	lastDeltaAt     = 23
	baseTimestampAt = 27
	maxTimestampAt  = 35
	producerAt      = 43
	countAt         = 57

	// PrefixSize is how much of a batch says how long it is, and HeaderSize how much precedes its records.
	PrefixSize = 12
	HeaderSize = 61

	currentMagic      = 2
	codecMask         = 0x07
	transactionalFlag = 0x10
	controlFlag       = 0x20
)

var (
	// ErrMalformed is for records that do not add up to what their batch says.
	ErrMalformed = errors.New("the record batch is malformed")
	// ErrTooLarge is for records past the limit that the caller gave.
	ErrTooLarge = errors.New("the record batch is too large")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Batch is one record batch, or as much of it as a method needs. Only Size, Current and BaseOffset suit older formats.
type Batch []byte

// Cut returns the first batch of a partition's records. It reports false if that is not whole, as at the end of a Fetch.
func Cut(records []byte) (first Batch, rest []byte, whole bool) {
	if len(records) < PrefixSize || Batch(records).Size() > len(records) {
		return nil, records, false
	}
	size := Batch(records).Size()
	return records[:size:size], records[size:], true
}

// Size is the whole batch's, as its header states it.
func (b Batch) Size() int { return PrefixSize + int(binary.BigEndian.Uint32(b[lengthAt:])) }

// Current reports whether the batch has the format that Kafka has written since 0.11.
func (b Batch) Current() bool {
	return len(b) >= HeaderSize && b.Size() >= HeaderSize && b[magicAt] == currentMagic
}

// BaseOffset is the offset from which the records count theirs.
func (b Batch) BaseOffset() int64 { return int64(binary.BigEndian.Uint64(b)) }

func (b Batch) lastDelta() int { return int(int32(binary.BigEndian.Uint32(b[lastDeltaAt:]))) }

// Count is how many records the batch claims to hold.
func (b Batch) Count() int { return int(int32(binary.BigEndian.Uint32(b[countAt:]))) }

// Control reports whether the batch marks the end of a transaction.
func (b Batch) Control() bool { return b[flagsAt]&controlFlag != 0 }

// Transactional reports whether the batch belongs to a transaction.
func (b Batch) Transactional() bool { return b[flagsAt]&transactionalFlag != 0 }

// Compressed reports whether the records are.
func (b Batch) Compressed() bool { return b[flagsAt]&codecMask != uncompressed }

func (b Batch) baseTimestamp() int64 { return int64(binary.BigEndian.Uint64(b[baseTimestampAt:])) }

// Latest is the latest timestamp that the header claims. Some producers leave the field for it empty.
func (b Batch) Latest() int64 {
	return max(b.baseTimestamp(), int64(binary.BigEndian.Uint64(b[maxTimestampAt:])))
}

// ProducerID is negative unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return int64(binary.BigEndian.Uint64(b[producerAt:])) }

// Intact reports whether the checksum is right.
func (b Batch) Intact() bool { return binary.BigEndian.Uint32(b[checksumAt:]) == b.checksum() }

// Spoil makes the checksum fail.
func (b Batch) Spoil() { binary.BigEndian.PutUint32(b[checksumAt:], ^b.checksum()) }

func (b Batch) checksum() uint32 { return crc32.Checksum(b[attributesAt:], castagnoli) }

// seal completes a batch whose records have been appended.
func (b Batch) seal() {
	binary.BigEndian.PutUint32(b[lengthAt:], uint32(len(b)-PrefixSize))
	binary.BigEndian.PutUint32(b[checksumAt:], b.checksum())
}
