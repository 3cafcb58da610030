package filter

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

var errOutOfStep = errors.New("the broker sent an answer that no request was waiting for")

// deliver sends the answers that are ready, in the order of their requests.
func (c *Conn) deliver() {
	responses := &c.out.responses
	err := c.deliverReady()
	switch {
	case c.closing.abandoned:
		responses.Drop(responses.Len())
	case err == nil || errors.Is(err, wire.ErrShort):
		c.memory.answers = responses.Awaited() + c.queue.weight + c.queue.head.waitingOutput()
	case errors.Is(err, errNoConverter):
		c.abandon(Overloaded, err)
	default:
		c.failLink(err)
	}
}

func (c *Conn) deliverReady() error {
	responses := &c.out.responses
	for e := c.queue.head; e != nil; e = c.queue.head {
		if !c.closing.owes(e) {
			c.dropAnswers()
			return nil
		}
		if e.Outcome == apis.Answered {
			responses.Send(e.Answer)
		} else if err := c.takeResponse(e); err != nil {
			return err
		}
		c.reportRefusal(e, e.Denial)
		c.traceExchange(e)
		if e.metered {
			c.intake.fetching = false
			c.usage.settle(policy.Consume)
		}
		if e.Fetches() {
			c.memory.expected = 0
		}
		if e.reserved != (limit.InFlight{}) {
			c.charges.Release(e.reserved)
		}
		c.answered = c.answered || e.own == nil && e.Header.Key != kmsg.ApiVersions.Int16()
		c.queue.pop(c.now)
	}
	if responses.Len() > 0 {
		return errOutOfStep
	}
	return nil
}

func (c *Conn) takeResponse(e *entry) error {
	responses := &c.out.responses
	if !c.session.StreamingResponse() {
		if responses.Len() == 0 {
			return wire.ErrShort
		}
		size, err := wire.PeekSize(responses)
		if err != nil {
			return err
		}
		r, correlationID := wire.OpenResponse(responses, size, false)
		if r.Err() != nil {
			return r.Err()
		}
		if correlationID != e.Header.CorrelationID {
			return errOutOfStep
		}
		c.link.responseSize = size
	}
	if e.own != nil {
		return e.own(c.link.responseSize)
	}
	if done, err := c.convert(e, &c.queue.lookup); !done {
		return cmp.Or(err, wire.ErrShort)
	}
	c.session.MayWait = !c.queue.refreshed
	switch err := c.session.Response(&e.Exchange, c.link.responseSize, responses); {
	case err == nil || errors.Is(err, wire.ErrShort):
		return err
	case errors.Is(err, apis.ErrNeedsConversion):
		c.startConversion(e)
		return c.takeResponse(e)
	case errors.Is(err, apis.ErrNeedsLookup):
		c.queue.refreshed = true
		c.gateway.Refresh(c.queue.lookup.start(c.now.Add(directoryTimeout), nil, c.wake))
		return wire.ErrShort
	default:
		return fmt.Errorf("the answer to %s: %w", describe(e.Header), err)
	}
}
