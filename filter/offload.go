package filter

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wait"
)

const (
	// MaxInline is how many bytes of records one call converts or inspects by itself. Below it, another goroutine would cost
	// more than it saves the worker's other connections.
	MaxInline = 32 << 10
	// leastInspected is what an inspection counts as towards MaxInline, however small its batch.
	leastInspected = 1 << 10
	// conversionTimeout is the request timeout of Kafka's own client.
	conversionTimeout = 30 * time.Second
)

var errNoConverter error = &serverError{Overloaded, reason.Errorf("conversion", "the gateway has more records to convert than it can")}

// offloader runs work on records: a little of it in the call itself, and the rest on other goroutines.
type offloader struct {
	gateway      Gateway
	subscription string
	now          time.Time
	wake         func()
	// inlined counts the bytes that this call has worked on.
	inlined *int
}

func (c *Conn) offloader() *offloader {
	return &offloader{c.gateway, c.usage.account.Subscription, c.now, c.wake, &c.inlined}
}

func (o *offloader) inlineRoom() int { return MaxInline - *o.inlined }

func (o *offloader) countInline(size int) { *o.inlined = min(*o.inlined+size, MaxInline) }

// task is work on its way to another goroutine.
type task[Input any] struct {
	input    atomic.Pointer[Input]
	finished atomic.Bool
}

// cancel lets go of the input, so that the queue of jobs keeps no records of a closed connection alive. It may be called on nil.
func (t *task[Input]) cancel() {
	if t != nil {
		t.input.Store(nil)
	}
}

// submit has another goroutine call run, and returns the wait for that.
func submit[Input any](o *offloader, reason wait.Reason, input *Input, run func(*Input)) (*task[Input], waiting, error) {
	t := new(task[Input])
	t.input.Store(input)
	w, signal := waitForSignal(reason, o.now.Add(conversionTimeout), o.wake)
	accepted := o.gateway.Convert(o.subscription, func() {
		defer signal()
		input := t.input.Swap(nil)
		if input != nil {
			run(input)
			t.finished.Store(true)
		}
	})
	if !accepted {
		return nil, waiting{}, errNoConverter
	}
	return t, w, nil
}

// inspectInline decompresses a batch in the call itself, and reports false if that is more than the call has room for.
func (o *offloader) inspectInline(inspection *records.Inspection) bool {
	room := o.inlineRoom()
	if len(inspection.Batch) > room {
		return false
	}
	inspection.Run(room)
	o.countInline(max(inspection.Expanded, leastInspected))
	return !errors.Is(inspection.Err, records.ErrTooLarge)
}

// inspect has another goroutine decompress the batch that a Produce is waiting at.
func (o *offloader) inspect(e *entry) (*task[records.Inspection], waiting, error) {
	return submit(o, wait.Inspection, e.Inspection, func(inspection *records.Inspection) { inspection.Run(inspection.Limit) })
}
