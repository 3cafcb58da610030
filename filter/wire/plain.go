package wire

import "encoding/binary"

// A plain partition lies in one chunk, and has no aborted transaction, error text or tagged field. Nearly all partitions
// are plain, and those are read straight from the chunk, which is several times quicker than the parser's steps.
// Whatever is not plain, or not valid, is left to those steps.

// readPlainPartitions reads the current topic's next partitions for as long as they are plain.
func (s *scan) readPlainPartitions() {
	if s.Message == ShareFetchResponse {
		return
	}
	chunk := s.r.chunk[:min(len(s.r.chunk), max(0, s.end-s.at))]
	partitions, most := s.plan.partitions, min(s.partitionsLeft, s.room)
	shape := plainShape{s.Layout, s.FixedSize(), s.Flexible()}
	var count, used int
	for ; count < most; count++ {
		partitions = append(partitions, PartitionEntry{})
		size := shape.read(chunk[used:], s.at+used, &partitions[len(partitions)-1])
		if size == 0 {
			partitions = partitions[:len(partitions)-1]
			break
		}
		used += size
	}
	s.plan.partitions, s.r.chunk = partitions, s.r.chunk[used:]
	s.at += used
	s.room -= count
	s.partitionsLeft -= count
}

// plainShape is a layout with what each partition would otherwise work out again.
type plainShape struct {
	Layout

	fixedSize int
	flexible  bool
}

// read describes the partition that starts b and lies at that offset, and returns its size. That is zero unless it is plain.
func (l *plainShape) read(b []byte, at int, p *PartitionEntry) (size int) {
	size = l.fixedSize
	if len(b) < size {
		return 0
	}
	p.Index = int32(binary.BigEndian.Uint32(b))
	if l.hasCode() {
		p.Code = int16(binary.BigEndian.Uint16(b[CodeAt:]))
	}
	switch {
	case l.Message == ProduceResponse && l.Version >= firstRecordErrors:
		empty := "\x00\x00\x00\x00\xff\xff" // no record errors, and a null message
		if l.flexible {
			empty = "\x01\x00"
		}
		if len(b) < size+len(empty) || string(b[size:size+len(empty)]) != empty {
			return 0
		}
		size += len(empty)
	case l.Message == FetchResponse:
		aborted, lengthSize := l.length(b[size:])
		size += lengthSize + l.Since(11, 4) // and the preferred read replica
		if lengthSize == 0 || aborted > 0 || len(b) < size {
			return 0
		}
		fallthrough
	case l.Message == ProduceRequest:
		records, lengthSize := l.length(b[size:])
		size += lengthSize
		p.RecordsAt, p.Records, p.LengthSize = at+size, records, uint8(lengthSize)
		size += records
		if lengthSize == 0 || len(b) < size {
			return 0
		}
	}
	if l.flexible {
		if len(b) == size || b[size] != 0 {
			return 0
		}
		size++
	}
	p.At, p.End = at, at+size
	return size
}

// length reads the length of an array or of bytes, and gives zero for null. Its size is zero if it is cut short, invalid or huge.
func (l *plainShape) length(b []byte) (length, size int) {
	if !l.flexible {
		if len(b) < 4 || int32(binary.BigEndian.Uint32(b)) < -1 {
			return 0, 0
		}
		return max(0, int(int32(binary.BigEndian.Uint32(b)))), 4
	}
	for i, digit := range b[:min(len(b), 4)] {
		length |= int(digit&0x7f) << (7 * i)
		if digit < 0x80 {
			return max(0, length-1), i + 1
		}
	}
	return 0, 0
}
