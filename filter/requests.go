package filter

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// request is the state of the request at the front of the client's bytes.
type request struct {
	// entry is set once its header has been read, unless it is ApiVersions or SASL, which own.go handles.
	entry *entry
	// refreshed says that it has waited for the directory.
	refreshed bool
	// throttledSince is when it first waited for a quota, and reservingSince for room in a budget.
	throttledSince, reservingSince time.Time
	// throttleReported says that the operator has been told of a wait for a budget.
	throttleReported bool
	// These receive the results of work on other goroutines.
	inspection *task[records.Inspection]
	producerID *atomic.Pointer[int64]
}

// takeRequests takes requests until one has to wait.
func (c *Conn) takeRequests() {
	for c.phase < closing && !c.wait.blocks() {
		w, err := c.takeRequest(c.wait.Reason)
		switch {
		case w.Reason == wait.MoreData || err != nil && errors.Is(err, wire.ErrShort):
			w = c.awaitBytes()
		case err != nil:
			c.endFor(err)
		}
		c.setWait(w)
		if w.Pending() {
			return
		}
	}
}

// setWait ignores a wait that comes with the start of a close.
func (c *Conn) setWait(w waiting) {
	if c.phase < closing {
		c.wait = w
	}
}

// betweenRequests reports whether the connection has nothing to do until the client sends more.
func (c *Conn) betweenRequests() bool {
	return c.wait.Reason == wait.MoreData && c.request.entry == nil && c.out.requests.Len() == 0 && !c.link.reservedForAcksZero.NeedsReservation()
}

// takeRequest takes one step towards consuming the next request. previous is what the last step waited for, if anything.
func (c *Conn) takeRequest(previous wait.Reason) (waiting, error) {
	switch previous {
	case wait.Backoff, wait.CredentialCheck:
		return c.authentication.resume(), nil
	case wait.VerdictDelay:
		c.authentication.tellVerdict()
		return waiting{}, nil
	case wait.RefusalDelay:
		c.queue.pushDelayed(c.now)
	}
	c.confirmWrites()
	if c.request.entry != nil {
		return c.relay(c.request.entry, previous)
	}

	requests := &c.out.requests
	if c.queue.full() || c.congested {
		return waitFor(wait.Queue), nil
	}
	if requests.Len() == 0 {
		return waitFor(wait.MoreData), nil
	}
	size, err := wire.PeekSize(requests)
	if err != nil {
		return waiting{}, err
	}
	if c.phase != relaying {
		return c.authentication.takeFrame(size)
	}
	header, err := wire.PeekRequestHeader(requests, size)
	if err != nil {
		return waiting{}, err
	}
	if isOwn(header) {
		c.peekSoftware(requests, size)
		return c.takeOwn(header)
	}
	e := c.queue.newEntry(header)
	e.arrived, e.Traced = c.now, c.events.traced()
	c.request.entry = e
	return c.relay(e, wait.None)
}

// endRequest prepares for the next request, once the current one has been consumed.
func (c *Conn) endRequest() {
	c.request = request{}
	c.timeouts.lastRequest, c.timeouts.progressBy = c.now, time.Time{}
}

// awaitBytes reserves memory for the rest of an incomplete request, and returns a wait for more data. If the budget
// has no room, it returns a wait for memory instead, which stops the reading.
func (c *Conn) awaitBytes() waiting {
	requests := &c.out.requests
	size := requests.Awaited()
	if e := c.request.entry; e != nil {
		size += e.Weight()
	}
	if c.client.ended || c.memory.reserveRequest(size) {
		return waitFor(wait.MoreData)
	}
	requests.CancelNeed()
	c.wakeBy(c.now.Add(reservationRetry))
	if by := c.timeouts.progressBy; !by.IsZero() && ProgressTimeout-by.Sub(c.now) >= usualQueueing {
		c.reportThrottled(policy.RequestMemory, usualQueueing)
	}
	return waitFor(wait.RequestMemory)
}

// missingBytes is how much of the current request the connection is waiting to read, as far as it has memory for that.
func (c *Conn) missingBytes() int {
	if c.wait.Reason != wait.MoreData {
		return 0
	}
	return max(c.out.requests.Awaited(), c.session.RequestBytesLeft()) - c.out.requests.Len()
}

func describe(header wire.RequestHeader) string {
	return fmt.Sprintf("%s (key %d, version %d)", kmsg.NameForKey(header.Key), header.Key, header.Version)
}

func notOffered(header wire.RequestHeader) error {
	return reason.Errorf("not_offered", "%s is not offered", describe(header))
}
