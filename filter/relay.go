package filter

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

const (
	// refreshPause keeps a client that repeats an unknown topic id from waiting for the directory each time.
	refreshPause = 10 * time.Second
	memoryRetry  = 50 * time.Millisecond
)

var (
	errNoDirectory   = errors.New("the gateway has not reached the cluster yet")
	errRefusedNoAcks = reason.Errorf("refused_acks_0", "a write with acks=0 was refused, which only a close can tell the client")
)

// relay makes an attempt at the current request. If the request has to wait, relay starts the work that it waits for.
func (c *Conn) relay(e *entry, previous wait.Reason) (waiting, error) {
	w, err := c.prepare(e, previous)
	if err != nil || w.Pending() {
		return w, err
	}
	step, err := c.attempt(e)
	if err != nil {
		return waiting{}, requestError(e.Header, err)
	}

	switch step.Reason {
	case wait.None:
		return c.enqueue(e, &step.Refusal), nil
	case wait.Quota:
		c.request.throttledSince = cmp.Or(c.request.throttledSince, c.now)
	case wait.Budget:
		return c.awaitBudget(e)
	case wait.BrokerConnection:
		return c.openLink()
	case wait.Directory:
		return c.refreshOnce(directoryTimeout), nil
	case wait.Coordinator:
		return c.askCoordinator(e), nil
	case wait.Conversion:
		e.startConversion(c.now)
		return c.relay(e, wait.None)
	case wait.Inspection:
		c.request.inspection, w, err = c.offloader().inspect(e)
		return w, err
	}
	return waiting{Wait: step.Wait}, nil
}

// prepare picks up the result of the previous wait, and returns a wait if the request cannot be attempted yet.
func (c *Conn) prepare(e *entry, previous wait.Reason) (waiting, error) {
	switch previous {
	case wait.Coordinator:
		c.takeCoordinatorAnswer(e)
	case wait.Inspection:
		e.Inspected = c.request.inspection.finished.Load()
		if !e.Inspected {
			return waiting{}, errNoConverter
		}
	}
	if c.session.Catalog.Cluster == nil {
		return c.refreshOrFail(errNoDirectory)
	}
	if c.queue.blockingFetch != nil && e.Fetches() {
		return waitFor(wait.PreviousFetch), nil
	}
	if c.link.state == linkUnchosen {
		c.chooseBudgets()
	}
	if previous == wait.Budget && c.charges.Queued() {
		return c.awaitBudget(e)
	}
	// An answer that must be converted cannot wait for memory, so its request does.
	if e.Fetches() && c.session.Subscription.Converts(policy.Consume) && c.charges.Pressure(policy.AnswerMemory) == budget.HighPressure {
		c.reportThrottled(policy.AnswerMemory, memoryRetry)
		return waitUntil(wait.AnswerMemory, c.now.Add(memoryRetry)), nil
	}
	if e.conversion.step != converted {
		return c.offloader().convert(e)
	}
	return waiting{}, nil
}

// attempt gives the request to its API's handler, which either consumes it or returns a wait.
func (c *Conn) attempt(e *entry) (apis.Step, error) {
	conditions := exchange.Conditions{
		BrokerReady: c.link.ready(c.now), SlowReader: c.memory.smallBuffers(),
		MayRefresh: !c.request.refreshed && !c.now.Before(c.timeouts.refreshFrom),
	}
	if since := c.request.throttledSince; !since.IsZero() {
		conditions.QuotaWait = c.now.Sub(since)
	}
	e.waitedForQuota = conditions.QuotaWait > 0
	c.usage.attempt++
	step, err := c.session.TakeRequest(&e.Exchange, &c.out.requests, conditions)
	if step.StaleDirectory && c.request.refreshed {
		c.timeouts.refreshFrom = c.now.Add(refreshPause)
	}
	return step, err
}

func requestError(header wire.RequestHeader, err error) error {
	switch {
	case errors.Is(err, exchange.ErrNoCoordinator):
		return &serverError{BrokerFault, reason.Wrap(exchange.CoordinatorUnavailable, err)}
	case errors.Is(err, apis.ErrNotOffered):
		return notOffered(header)
	}
	return fmt.Errorf("%s: %w", describe(header), err)
}

// enqueue finishes the accounting for a request that has been consumed, and adds it to the queue to await its answer.
func (c *Conn) enqueue(e *entry, refusal *exchange.Refusal) waiting {
	c.endRequest()
	c.memory.noteRequest(e)
	c.keepReservation(e)
	if e.Header.Key == kmsg.Produce.Int16() {
		c.usage.produced()
	}
	if e.Fetches() && len(c.usage.admitted[policy.Consume]) > 0 || e.Converts() {
		c.queue.blockingFetch = e
	}
	c.events.reportRefusal(e, refusal)

	if e.Outcome == exchange.Silent {
		c.finishUnacknowledged(e)
		return waiting{}
	}
	if e.Outcome == exchange.Answered && refusal.Reason != "" {
		w := c.refusalDelay()
		if w.Pending() {
			c.queue.delayed = e
			return w
		}
	}
	c.queue.push(e, c.now)
	return waiting{}
}

// finishUnacknowledged ends a write with acks=0, which gets no answer.
func (c *Conn) finishUnacknowledged(e *entry) {
	c.link.sentAcksZero = c.link.dialled()
	c.events.traceExchange(e)
	if e.Refused() {
		c.end(ClientFault, errRefusedNoAcks)
	}
	c.queue.recycle(e)
}

// refusalDelay counts a request that no broker has seen, and returns a wait if the client has made many.
func (c *Conn) refusalDelay() waiting {
	delay := c.usage.account.NoteRefusal(c.countedAddress(), c.now)
	if delay <= 0 {
		return waiting{}
	}
	return waitUntil(wait.RefusalDelay, c.now.Add(delay))
}
