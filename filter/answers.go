package filter

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

var errOutOfStep = errors.New("the broker sent an answer that no request was waiting for")

// deliverAnswers sends the answers that are ready, in the order of their requests.
func (c *Conn) deliverAnswers() {
	responses := &c.out.responses
	err := c.deliverReady()
	switch {
	case c.ending.owed == noAnswers:
		responses.Drop(responses.Len())
	case err == nil:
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
		if !c.ending.owed.includes(e) {
			c.dropAnswers()
			return nil
		}
		if e.Outcome == exchange.Answered {
			responses.Send(e.Answer)
			c.finishEntry(e)
			continue
		}
		if c.queue.wait.blocks() {
			return nil
		}
		w, err := c.takeAnswer(e)
		if err != nil && errors.Is(err, wire.ErrShort) {
			return nil
		}
		if err != nil || w.Pending() {
			c.queue.wait = w
			return err
		}
		c.finishEntry(e)
	}
	if responses.Len() > 0 {
		return errOutOfStep
	}
	return nil
}

// takeAnswer consumes the broker's answer to the request at the head of the queue.
func (c *Conn) takeAnswer(e *entry) (waiting, error) {
	responses := &c.out.responses
	if !c.session.StreamingResponse() {
		size, err := peekAnswer(responses, e.Header.CorrelationID)
		if err != nil {
			return waiting{}, err
		}
		c.queue.answerSize = size
	}
	if e.own != nil {
		return waiting{}, e.own(c.queue.answerSize)
	}
	if e.conversion.step != converted {
		w, err := c.offloader().convert(e)
		if err != nil || w.Pending() {
			return w, err
		}
	}

	step, err := c.session.TakeResponse(&e.Exchange, c.queue.answerSize, responses, exchange.Conditions{MayRefresh: !c.queue.refreshed})
	if step.StaleDirectory {
		c.gateway.Refresh(nil)
	}
	switch {
	case err != nil:
		return waiting{}, fmt.Errorf("the answer to %s: %w", describe(e.Header), err)
	case step.Reason == wait.Conversion:
		e.startConversion(c.now)
		return c.takeAnswer(e)
	case step.Reason == wait.Directory:
		c.queue.refreshed = true
		return c.refreshDirectory(directoryTimeout), nil
	}
	return waiting{Wait: step.Wait}, nil
}

// peekAnswer returns the size of the next answer, which must be for that correlation id.
func peekAnswer(responses *wire.Editor, want int32) (int, error) {
	if responses.Len() == 0 {
		return 0, wire.ErrShort
	}
	size, err := wire.PeekSize(responses)
	if err != nil {
		return 0, err
	}
	r, correlationID := wire.OpenResponse(responses, size, false)
	if r.Err() != nil {
		return 0, r.Err()
	}
	if correlationID != want {
		return 0, errOutOfStep
	}
	return size, nil
}

// finishEntry releases what the head of the queue held, once its answer has been delivered.
func (c *Conn) finishEntry(e *entry) {
	c.events.reportRefusal(e, &e.Denial)
	c.events.traceExchange(e)
	if e == c.queue.blockingFetch {
		c.queue.blockingFetch = nil
		c.usage.settle(policy.Consume)
	}
	if e.Fetches() {
		c.memory.expected = 0
	}
	if e.reserved != (budget.InFlight{}) {
		c.charges.Release(e.reserved)
	}
	if e.own == nil && e.Header.Key != kmsg.ApiVersions.Int16() {
		c.ending.answered = true
	}
	c.queue.pop(c.now)
}
