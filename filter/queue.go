package filter

import (
	"time"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/wire"
)

const (
	// MaxPipelined is how many requests may await their answers. A broker works on one at a time, so more gain nothing.
	MaxPipelined = 128
	// maxQueueWeight bounds the memory that those requests hold. An entry's weight is an estimate of its bytes.
	maxQueueWeight = 1 << 20
	// maxSpareWeight is the heaviest entry that is kept for reuse.
	maxSpareWeight = 4 << 10
)

// queue holds every request that awaits its answer, in the order in which answers must leave.
type queue struct {
	head, tail     *entry
	spares         *spares[entry]
	length, weight int

	// These describe the answer to the head: why it is not being delivered, whether it has waited for the directory, and its size.
	wait       waiting
	refreshed  bool
	answerSize int

	// blockingFetch is a fetch that is under a quota, or whose answer will be converted. The next fetch waits for it.
	blockingFetch *entry
	// delayed is a refused request that joins the queue after a [wait.RefusalDelay].
	delayed *entry
}

// entry is one request, from when its header is read until its answer has been delivered.
type entry struct {
	apis.Exchange
	// own is set on the gateway's own requests, and consumes the answer.
	own        func(size int) error
	conversion conversion
	// reserved is the part of the in-flight budgets that is released with its answer. It is for this request,
	// and for the writes with acks=0 before it.
	reserved budget.InFlight

	// These are for a trace.
	arrived        time.Time
	refusalReason  string
	waitedForQuota bool

	weight int
	next   *entry
}

func (q *queue) full() bool { return q.length >= MaxPipelined || q.weight >= maxQueueWeight }

// newEntry returns an entry that the caller later pushes or recycles.
func (q *queue) newEntry(header wire.RequestHeader) *entry {
	e := q.spares.take()
	e.Header = header
	return e
}

func (q *queue) push(e *entry, now time.Time) {
	if q.head == nil {
		q.head, e.Started = e, now
	} else {
		q.tail.next = e
	}
	q.tail, e.weight = e, e.Weight()
	q.length++
	q.weight += e.weight
}

func (q *queue) pushDelayed(now time.Time) {
	if q.delayed != nil {
		q.push(q.delayed, now)
		q.delayed = nil
	}
}

func (q *queue) pop(now time.Time) {
	e := q.head
	q.head = e.next
	if q.head == nil {
		q.tail = nil
	} else {
		q.head.Started = now
	}
	q.wait, q.refreshed = waiting{}, false
	q.length--
	q.weight -= e.weight
	q.recycle(e)
}

func (q *queue) recycle(e *entry) {
	e.Reset(wire.RequestHeader{})
	if e.Weight() > maxSpareWeight {
		return
	}
	e.own, e.conversion, e.reserved, e.next = nil, conversion{}, budget.InFlight{}, nil
	e.refusalReason, e.waitedForQuota = "", false
	q.spares.give(e)
}
