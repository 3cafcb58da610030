package records

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
)

// largestKept is the largest batch whose memory an inspection keeps for the next.
const largestKept = 4 << 20

// Inspection reads a batch's records, to learn what its header could misstate. It has its own copy of the batch,
// so any one goroutine can run it.
type Inspection struct {
	Batch Batch
	// Limit is the most that the records may expand to.
	Limit int

	// Run sets these. Err is ErrTooLarge or ErrMalformed, and Latest is the timestamp that a broker gives the batch.
	Err      error
	Expanded int
	Latest   int64
}

// inspector is the memory in which one goroutine runs an inspection.
type inspector struct {
	coder    Coder
	opened   bytes.Reader
	limited  io.LimitedReader
	buffered bufio.Reader
}

var (
	inspections = sync.Pool{New: func() any { return new(Inspection) }}
	inspectors  = sync.Pool{New: func() any { return new(inspector) }}
)

// NewInspection returns one whose Batch has size bytes, for the caller to fill.
func NewInspection(size, limit int) *Inspection {
	i := inspections.Get().(*Inspection)
	*i = Inspection{Batch: slices.Grow(i.Batch[:0], size)[:size], Limit: limit}
	return i
}

// Free ends the use of the inspection.
func (i *Inspection) Free() {
	if cap(i.Batch) <= largestKept {
		inspections.Put(i)
	}
}

// Run inspects the batch, and gives up once it has expanded to more than atMost bytes or the Limit.
func (i *Inspection) Run(atMost int) {
	in, limit := inspectors.Get().(*inspector), min(atMost, i.Limit)
	defer inspectors.Put(in)
	defer in.coder.source.Reset(nil)
	defer in.opened.Reset(nil)
	records, err := in.open(i.Batch, limit)
	in.limited = io.LimitedReader{R: records, N: int64(limit) + 1}
	in.buffered.Reset(&in.limited)
	i.Latest = math.MinInt64
	for err == nil {
		var delta int64
		delta, err = skipRecord(&in.buffered)
		if err == nil {
			i.Latest = max(i.Latest, i.Batch.baseTimestamp()+delta)
		}
	}
	i.Expanded = limit + 1 - int(in.limited.N)
	switch {
	case errors.Is(err, ErrTooLarge) || i.Expanded > limit:
		i.Err = ErrTooLarge
	case errors.Is(err, io.EOF):
		i.Err = nil
	default:
		i.Err = ErrMalformed
	}
}

// open expands gzip, whose framing says nothing of its size, as it is read. So that takes no memory.
func (in *inspector) open(b Batch, limit int) (io.Reader, error) {
	if b[flagsAt]&codecMask == gzipCodec {
		in.coder.source.Reset(b[HeaderSize:])
		if err := in.coder.gzipReader.Reset(&in.coder.source); err != nil {
			return nil, ErrMalformed
		}
		return &in.coder.gzipReader, nil
	}
	switch framing := FramingOf(b); {
	case framing.Malformed:
		return nil, ErrMalformed
	case framing.Bound > max(limit, zstdBlock): // a single block's bound says little
		return nil, ErrTooLarge
	}
	records, err := in.coder.Open(b, limit)
	in.opened.Reset(records)
	return &in.opened, err
}

// skipRecord returns a record's timestamp delta, or io.EOF if there is none left.
func skipRecord(r *bufio.Reader) (delta int64, err error) {
	head, err := r.Peek(binary.MaxVarintLen32 + 1 + binary.MaxVarintLen64)
	if len(head) == 0 {
		return 0, err
	}
	in := input{rest: head}
	size := in.int32()
	sizeBytes := len(head) - len(in.rest)
	if size < 2 || len(in.rest) < 2 {
		return 0, ErrMalformed
	}
	in.rest = in.rest[1:] // the attributes
	delta = in.varint(binary.MaxVarintLen64)
	if _, err := r.Discard(sizeBytes + size); err != nil || in.bad {
		return 0, ErrMalformed
	}
	return delta, nil
}
