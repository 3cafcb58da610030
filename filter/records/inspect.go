package records

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"
)

// largestKept is the most memory that an inspection or its coder keeps for the next.
const largestKept = 4 << 20

// Inspection reads a batch's records, to learn what its header cannot be trusted for. It has its own copy of the batch,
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

var (
	inspections = sync.Pool{New: func() any { return new(Inspection) }}
	coders      = sync.Pool{New: func() any { return new(Coder) }}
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
	coder, limit := coders.Get().(*Coder), min(atMost, i.Limit)
	rest, err := coder.Open(i.Batch, limit)
	i.Err, i.Expanded, i.Latest = err, max(len(rest), len(coder.opened)), math.MinInt64
	if errors.Is(err, ErrTooLarge) {
		i.Expanded = limit
	}
	var record Record
	for len(rest) > 0 && i.Err == nil {
		rest, i.Err = record.Read(rest)
		if i.Err == nil {
			delta, _ := binary.Varint(record.position[1:])
			i.Latest = max(i.Latest, i.Batch.baseTimestamp()+delta)
		}
	}
	if coder.Size() <= largestKept {
		coders.Put(coder)
	}
}
