package payload

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload/avro"
)

// largestKept is the most memory that a job or a workspace keeps for its next use. The buffer for decompression is
// always kept: a small batch can need a large one, and would otherwise leave that as garbage each time.
const largestKept = 16 << 20

// errAskRegistry says that a record cannot be judged by what is known so far.
var errAskRegistry = errors.New("the registry has to be asked")

// workspace is the memory in which one goroutine runs a job.
type workspace struct {
	job *Job
	// view is that of the part in hand.
	view *View
	// since is a time by which the batch in hand had been written.
	since time.Time
	// undated is that batch, if it was fetched and has yet to be held against its partition's ends for an earlier time.
	undated records.Batch
	// newestMisfit is when the batch's newest one was first met.
	newestMisfit time.Time
	// A batch uses up room by its size uncompressed, before or after, whichever is larger.
	limit, used int
	// hadAllRoom says that the batch in hand had as much room as any batch can get.
	hadAllRoom bool
	opened     int

	coder                       records.Coder
	rebuilt, value, key, header []byte
	headers                     records.Headers
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	w.job, w.view, w.undated = nil, nil, nil
	if cap(w.rebuilt)+cap(w.value)+w.headers.Size() <= largestKept {
		workspaces.Put(w)
	}
}

// room is how much more the batch in hand may grow.
func (w *workspace) room() int { return w.limit - w.used - len(w.rebuilt) }

// open starts on a batch. One that does not fit has used all the room.
func (w *workspace) open(batch records.Batch) ([]byte, error) {
	w.finishBatch()
	w.hadAllRoom = w.room() == MaxExpanded
	opened, err := w.coder.Open(batch, max(0, w.room()))
	w.opened = len(opened)
	if errors.Is(err, records.ErrTooLarge) {
		w.opened = w.room()
	}
	return opened, err
}

func (w *workspace) finishBatch() {
	w.used += max(w.opened, len(w.rebuilt))
	w.opened, w.rebuilt = 0, w.rebuilt[:0]
}

// chargeFor uses up room for what was written of a value before it failed, beyond the value's own size. Otherwise records
// that expand and then fail could take any amount of time.
func (w *workspace) chargeFor(failure error, record *records.Record) {
	if invalid, ok := errors.AsType[*avro.Error](failure); ok {
		w.used += max(0, invalid.Discarded-len(record.Value))
	}
}

// keep adds a record to the batch that is being rebuilt.
func (w *workspace) keep(record *records.Record) error {
	w.rebuilt = record.AppendTo(w.rebuilt)
	if w.room() < 0 {
		return avro.ErrTooLarge
	}
	return nil
}

func (w *workspace) rebuild(batch records.Batch) (err error) {
	w.job.output, err = w.coder.Rebuild(w.job.output, batch, w.rebuilt)
	return err
}

// unframe takes a schema for unknown only if the registry cannot have had it when the batch in hand was written.
func (w *workspace) unframe(p *Part, record *records.Record) (writer *Version, payload []byte, err error) {
	writer, payload, err = w.view.unframe(record)
	if !errors.Is(err, errUnknownSchema) {
		return writer, payload, err
	}
	if w.undated != nil {
		w.since, w.undated = p.Rules.ends.writtenBy(p.source(), w.undated, w.since), nil
	}
	return nil, nil, cmp.Or(w.awaitSchemas(p, w.since), err)
}
