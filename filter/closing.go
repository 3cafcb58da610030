package filter

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/reason"
)

const (
	// DrainTimeout is how long a closing connection waits for the answers that it owes, and for the broker to read its
	// last writes. It is the request timeout of Kafka's own client.
	DrainTimeout = 30 * time.Second
	// RevokeTimeout replaces it for a connection that is no longer allowed, which is owed only its Produce answers.
	RevokeTimeout = 200 * time.Millisecond
	// leftTimeout replaces it when the client has ended its side, and so is most likely gone.
	leftTimeout = 5 * time.Second
	// FlushTimeout is how long the client then has to read what it was sent.
	FlushTimeout = 10 * time.Second
)

var (
	errClientLeft = reason.Errorf("client", "the client closed the connection")
	errBrokerLeft = reason.Errorf("broker", "the broker closed the connection")
	errSocketLost = reason.Errorf("reset", "the connection was lost")
)

const withCloseDelay = true

// end closes once the requests already taken have been answered.
func (c *Conn) end(kind EventKind, why error) {
	if c.phase >= closing {
		return
	}
	if kind != Ended || c.admitted != nil {
		c.events.report(kind, why)
	}
	clientsDoing := kind == ClientFault || errors.Is(why, errClientLeft)
	shortLived := clientsDoing && c.isShortLived()
	if clientsDoing || errors.Is(why, errBrokerLeft) && c.link.sentAcksZero { // a bad write with acks=0 makes the broker close
		c.countChurn()
	}
	if clientsDoing {
		c.ending.oweAtMost(noFetches)
	}
	c.ending.retriable = !clientsDoing
	// Where the close is itself the message, it must not wait.
	c.startClosing((kind == ClientFault || shortLived) && !errors.Is(why, errRefusedNoAcks))
}

// endFor is end for the error of a request, which is the client's fault unless it is a [serverError].
func (c *Conn) endFor(err error) {
	kind := ClientFault
	if f, found := errors.AsType[*serverError](err); found {
		kind = f.kind
	}
	c.end(kind, err)
}

// abandon closes without those answers.
func (c *Conn) abandon(kind EventKind, why error) {
	c.end(kind, why)
	c.dropAnswers()
}

// revoke closes a client that is no longer allowed.
func (c *Conn) revoke(why error) {
	c.end(Revoked, why)
	c.ending.oweAtMost(onlyProduce)
	if soon := c.now.Add(RevokeTimeout); soon.Before(c.ending.deadline) {
		c.ending.deadline = soon
	}
}

// expire answers the requests that were taken in time, as a broker does, unless they would bring records.
func (c *Conn) expire(why error) {
	c.end(Revoked, why)
	c.ending.oweAtMost(noFetches)
}

func (c *Conn) isShortLived() bool {
	return c.admitted != nil && c.now.Sub(c.admitted.Since) < admission.ShortLived
}

func (c *Conn) countChurn() {
	if c.isShortLived() {
		c.usage.account.NoteShortLived(c.countedAddress(), c.rules(), c.now)
	}
}

func (c *Conn) startClosing(delayed bool) {
	if c.phase >= closing {
		return
	}
	e, timeout := &c.ending, DrainTimeout
	if c.client.ended && !c.link.sentAcksZero {
		timeout = leftTimeout
	}
	c.phase, c.wait, e.deadline = closing, waiting{}, c.now.Add(timeout)
	c.releaseLimits()

	current := c.request.entry
	if current != nil {
		e.discard.takeOver(min(current.Header.Size, c.out.requests.Len()))
	}
	// A writer's next write would be discarded, so it must see the close before it sends one.
	writer := c.link.sentAcksZero || current != nil && current.Header.Key == kmsg.Produce.Int16()
	if writer && !c.client.ended {
		e.hurry()
	}
	if delay := closeDelay(c.rules()); delayed && delay > 0 && e.urgency == ordinary {
		e.delayUntil = c.now.Add(delay)
		e.delayTicket = c.gateway.Limits().Delayed.Enter(c.countedAddress(), c.wake)
	}
}

// releaseLimits gives back what counts against the client's limits.
func (c *Conn) releaseLimits() {
	c.authentication.release()
	c.admitted.Release(c.now)
	c.memory.reserved = 0
	if c.charges != nil {
		c.charges.Abandon()
	}
}

func (c *Conn) dropAnswers() {
	c.dropWork()
	c.ending.owed, c.queue = noAnswers, queue{spares: c.queue.spares}
	c.session = apis.Session{Client: exchange.Client{Catalog: c.session.Catalog}}
	c.out.responses.Drop(c.out.responses.Len())
}

// dropWork ends the exchanges that are under way, and charges for what they have carried.
func (c *Conn) dropWork() {
	for e := c.queue.head; e != nil; e = e.next {
		c.events.traceUnanswered(e)
		e.conversion.task.cancel()
	}
	if e := c.request.entry; e != nil {
		c.events.traceUnanswered(e)
		e.conversion.task.cancel()
	}
	c.request.inspection.cancel()
	c.noteAbandoned()
	c.memory.answers, c.memory.expected = 0, 0
	c.session.CountUnfinished()
	c.usage.release()
}

// advanceClose takes a closing connection through its last phases.
func (c *Conn) advanceClose() {
	e := &c.ending
	if c.broker.ended && c.charges != nil {
		c.charges.LeaveBroker(c.now)
	}
	lostWrites := e.discard.requests(&c.out.requests, c.looksAuthenticated())
	// A gateway that is stopping does not wait for a client that has left.
	if e.urgency == ordinary && (lostWrites && !c.client.ended || c.client.ended && c.gateway.Draining()) {
		e.hurry()
	}
	if e.urgency != ordinary {
		c.deliverAnswers() // to drop those that are no longer owed, since the close may have started in this call
	}
	late := c.overdue(e.deadline)
	if c.phase == flushing {
		if late {
			c.out.Close = Abort
		}
		return
	}
	if late {
		c.dropAnswers()
	}

	answered := c.queue.head == nil
	// A close would discard writes that the broker has not read yet. It closes its own side when it has read them all.
	writing := c.link.sentAcksZero && !c.broker.ended && !late
	c.out.KeepOpen = c.closeDelayRuns()
	if answered && !writing && !c.out.KeepOpen {
		c.flush()
		return
	}
	if (answered || c.client.ended) && !c.broker.endSent && c.link.dialled() {
		c.broker.endSent, c.out.EndBroker = true, true
	}
	switch {
	case !answered:
	case !writing && c.phase == closing:
		c.phase = delayingClose
		c.slot.Delay()
	case writing && e.urgency >= urgent && !c.client.endSent && !c.client.ended:
		c.client.endSent, c.out.EndClient = true, true
	}
}

// looksAuthenticated reports whether the client has reason to think that its requests are being taken.
func (c *Conn) looksAuthenticated() bool {
	return c.admitted != nil || c.authentication.framing == noMessages
}

func (c *Conn) closeDelayRuns() bool {
	e := &c.ending
	// The proxy has stopped reading from a client that has sent so much, so its writes with acks=0 would go unseen.
	unread := e.discard.bytes > budget.UnreservedBytes && c.looksAuthenticated()
	return e.delayTicket != nil && !e.delayTicket.Evicted() && e.urgency == ordinary && !unread && !c.gateway.Draining() && !c.overdue(e.delayUntil)
}

// flush closes once the client has read what it was sent.
func (c *Conn) flush() {
	e, timeout := &c.ending, FlushTimeout
	if e.urgency == evicted {
		timeout = RevokeTimeout
	}
	c.dropAnswers()
	e.delayTicket.Leave()
	c.phase, e.deadline, c.out.Close = flushing, c.now.Add(timeout), Flush
	// With no SASL, franz-go takes an end of stream before its first answer for a listener that wants some, and gives up.
	noSASL := c.looksAuthenticated() && c.principal.Mechanism == ""
	if e.retriable && noSASL && !e.answered && !c.link.sentAcksZero {
		c.out.Close = Reset
	}
	c.wakeBy(e.deadline)
}

// FailedHandshake comes just before [Conn.Closed], if the proxy has ended the client's TLS handshake for that fault.
func (c *Conn) FailedHandshake(fault string) {
	if c.phase < closing {
		c.events.report(ClientFault, reason.Errorf("tls_handshake", "the TLS handshake failed: %s", fault))
	}
}

// Closed tells the connection that the proxy has closed it, and gives the proxy's reason if the broker was at fault.
// It is the last call, and may come while the actions of another are being carried out.
func (c *Conn) Closed(brokerFailure string, now time.Time) {
	c.now = now
	switch {
	case c.phase >= closing:
	case brokerFailure != "" && c.link.state == linkAuthenticating:
		c.gateway.Refresh(nil)
		c.events.report(BrokerFault, c.link.wrapError(errors.New(brokerFailure)))
	case c.admitted != nil:
		c.events.report(Ended, errSocketLost)
		c.countChurn() // or a client could avoid the limit by resetting its connections
	}
	if c.admitted != nil {
		c.gateway.Limits().Unclosed.Add(-1)
	}
	c.releaseLimits()
	c.ending.delayTicket.Leave()
	c.slot.Release()
	c.dropWork()
	if c.charges != nil {
		c.charges.Now = now
		c.charges.Close(c.link.noticedAt)
	}
}
