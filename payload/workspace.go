package payload

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload/avro"
)

// maxPooledBytes is the most memory that a pooled job or workspace keeps. The decompression buffer does not count: a small batch
// can need a large one, which would otherwise become garbage each time.
const maxPooledBytes = 16 << 20

// errNeedRefresh says that a record cannot be decided until the registry has been refreshed.
var errNeedRefresh = errors.New("the registry has to be refreshed first")

// workspace is the memory in which one goroutine runs a job.
type workspace struct {
	job *Job
	// view belongs to the current part.
	view *View
	// writtenBy is a time by which the current batch had been written.
	writtenBy time.Time
	// undatedBatch is the current batch if it was fetched, until the partition's end offsets have been searched for an earlier
	// writtenBy.
	undatedBatch records.Batch
	// newestMismatch is the latest time at which any mismatch in the current batch was first seen.
	newestMismatch time.Time
	// Each batch adds to used its uncompressed size, before or after conversion, whichever is larger.
	limit, used int
	// hadFullLimit says that all of MaxExpanded was available to the current batch, so a retry could not give it more.
	hadFullLimit     bool
	decompressedSize int

	coder                       records.Coder
	rebuilt, value, key, header []byte
	headers                     records.Headers
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	w.job, w.view, w.undatedBatch = nil, nil, nil
	if cap(w.rebuilt)+cap(w.value)+w.headers.Size() <= maxPooledBytes {
		workspaces.Put(w)
	}
}

// remaining returns how many more bytes the current batch may grow by.
func (w *workspace) remaining() int { return w.limit - w.used - len(w.rebuilt) }

// open starts a batch, and returns its decompressed records. A batch that does not fit uses up the rest of the limit.
func (w *workspace) open(batch records.Batch) ([]byte, error) {
	w.finishBatch()
	w.hadFullLimit = w.remaining() == MaxExpanded
	opened, err := w.coder.Open(batch, max(0, w.remaining()))
	w.decompressedSize = len(opened)
	if errors.Is(err, records.ErrTooLarge) {
		w.decompressedSize = w.remaining()
	}
	return opened, err
}

func (w *workspace) finishBatch() {
	w.used += max(w.decompressedSize, len(w.rebuilt))
	w.decompressedSize = 0
	w.rebuilt = w.rebuilt[:0]
}

// chargeFor counts against the limit the output that a failed conversion wrote, beyond the value's own size. Otherwise records
// that expand and then fail could take unlimited time.
func (w *workspace) chargeFor(failure error, record *records.Record) {
	if invalid, ok := errors.AsType[*avro.Error](failure); ok {
		w.used += max(0, invalid.Discarded-len(record.Value))
	}
}

// appendRecord adds a record to the batch that is being rebuilt.
func (w *workspace) appendRecord(record *records.Record) error {
	w.rebuilt = record.AppendTo(w.rebuilt)
	if w.remaining() < 0 {
		return avro.ErrTooLarge
	}
	return nil
}

func (w *workspace) rebuild(batch records.Batch) (err error) {
	w.job.output, err = w.coder.Rebuild(w.job.output, batch, w.rebuilt)
	return err
}

// unframe finds a record's schema. It returns errUnknownSchema only if the view is recent enough to have every schema that
// existed when the current batch was written, and errNeedRefresh otherwise.
func (w *workspace) unframe(p *Part, record *records.Record) (writer *Version, payload []byte, err error) {
	writer, payload, err = w.view.unframe(record)
	if !errors.Is(err, errUnknownSchema) {
		return writer, payload, err
	}
	if w.undatedBatch != nil {
		w.writtenBy = p.Rules.endOffsets.writtenBy(p.source(), w.undatedBatch, w.writtenBy)
		w.undatedBatch = nil
	}
	return nil, nil, cmp.Or(w.waitForSchemas(p, w.writtenBy), err)
}
