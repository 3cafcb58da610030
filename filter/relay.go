package filter

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

var (
	errNoDirectory   = errors.New("the gateway has not reached the cluster yet")
	errSilentRefusal = because("refused_acks_0", "a write with acks=0 was refused, which only a close can tell the client")
)

func (c *Conn) needDirectory() {
	if !c.awaitDirectory(directoryTimeout) {
		c.end(BrokerFault, errNoDirectory)
	}
}

// relay has the session work on the current request, and arranges what that waits for.
func (c *Conn) relay(e *entry) error {
	s, in := &c.session, &c.intake
	if s.Catalog.Cluster == nil {
		c.needDirectory()
		return errWait
	}
	if in.fetching && e.Fetches() {
		return errWait
	}
	if !c.link.chosen {
		c.chooseBudgets()
	}
	if in.budget.active && c.charges.Queued() {
		c.awaitBudget(e)
		return errWait
	}
	in.budget.active = false
	if e.Fetches() && s.Subscription.Converts(policy.Consume) && c.charges.Pressure(policy.AnswerMemory) == limit.Short {
		c.reportThrottled(policy.AnswerMemory, memoryRetry)
		c.hold = hold{until: c.now.Add(memoryRetry)} // an answer could not wait for room
		return errWait
	}
	if done, err := c.convert(e, &c.hold); !done {
		if err != nil {
			c.end(Overloaded, err)
		}
		return errWait
	}
	if s.Waited = 0; !in.throttledSince.IsZero() {
		s.Waited = c.now.Sub(in.throttledSince)
	}
	stale := s.Stale
	s.Stale, s.BrokerReady, s.MayWait = false, c.link.ready(c.now), !in.refreshed && !c.now.Before(in.noLookups)
	c.usage.attempt++
	err := s.Request(&e.Exchange, &c.out.requests)
	if s.Stale && in.refreshed {
		in.noLookups = c.now.Add(lookupRest)
	}
	s.Stale = stale // a request that finds the directory behind waits for it, or is resting
	switch {
	case err == nil:
		c.enqueue(e)
		return nil
	case errors.Is(err, wire.ErrShort):
		return err
	case errors.Is(err, apis.ErrThrottled):
		in.throttledSince, c.hold = c.now.Add(-s.Waited), hold{until: c.now.Add(s.Delay), throttled: true}
	case errors.Is(err, apis.ErrNeedsConversion):
		c.startConversion(e)
		return c.relay(e)
	case errors.Is(err, apis.ErrOverBudget):
		c.awaitBudget(e)
	case errors.Is(err, apis.ErrNeedsInspection):
		if c.inspect(e) {
			return c.relay(e)
		}
	case errors.Is(err, apis.ErrNeedsCoordinator):
		c.askCoordinator(e)
	case errors.Is(err, apis.ErrNoCoordinator):
		c.end(BrokerFault, &cause{apis.CoordinatorUnavailable, err})
	case errors.Is(err, apis.ErrNeedsLookup):
		c.awaitDirectory(directoryTimeout)
	case errors.Is(err, apis.ErrNeedsBroker):
		c.openLink()
	case errors.Is(err, apis.ErrNotOffered):
		return because("not_offered", "%s is not offered", describe(e.Header))
	default:
		return fmt.Errorf("%s: %w", describe(e.Header), err)
	}
	return errWait
}

// enqueue gives a request that has been consumed its place.
func (c *Conn) enqueue(e *entry) {
	c.intake.current = nil
	c.memory.reserved = 0
	c.memory.prompt++
	c.keepReservation(e)
	c.expectAnswer(e)
	if e.Header.Key == kmsg.Produce.Int16() {
		c.usage.produced()
	}
	if e.Fetches() && len(c.usage.going[policy.Consume]) > 0 || e.Converts() {
		e.metered, c.intake.fetching = true, true
	}
	refusal := c.session.Refusal
	c.reportRefusal(e, refusal)
	e.waitedForQuota = c.session.Waited > 0
	switch {
	case e.Outcome == apis.Silent:
		c.link.unconfirmed = c.link.state != linkClosed
		c.traceExchange(e)
		if e.Refused() {
			c.end(ClientFault, errSilentRefusal)
		}
		c.queue.recycle(e)
	case e.Outcome == apis.Answered && refusal.Reason != "":
		if wait := c.usage.account.NoteRefusal(c.countedAddress(), c.now); wait > 0 {
			c.hold = hold{until: c.now.Add(wait), then: func() { c.queue.push(e, c.now) }}
			return
		}
		fallthrough
	default:
		c.queue.push(e, c.now)
	}
}
