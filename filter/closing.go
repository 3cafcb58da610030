package filter

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
)

const (
	// DrainTimeout is how long a closing connection waits for the answers that it owes, and for the broker to take its
	// last writes. It is the request timeout of Kafka's own client.
	DrainTimeout = 30 * time.Second
	// RevokeTimeout replaces it for a connection that is no longer allowed, which is owed only its Produce answers.
	RevokeTimeout = 200 * time.Millisecond
	// leftTimeout replaces it when the client has ended its side, and so is most likely gone.
	leftTimeout = 5 * time.Second
	// FlushTimeout is how long the client then has to take what it was sent.
	FlushTimeout = 10 * time.Second
)

var (
	errClientLeft = because("client", "the client closed the connection")
	errBrokerLeft = because("broker", "the broker closed the connection")
	errSocketLost = because("reset", "the connection was lost")
)

// delayed has a close wait out the close delay.
const delayed = true

// closing is the state of a connection that takes no more requests.
type closing struct {
	deadline time.Time
	// heldUntil is the end of the close delay, for as long as the connection keeps its place among those held.
	heldUntil time.Time
	place     *limit.Place
	// abandoned says that no more answers will be delivered, and revoked that only those of Produce will.
	abandoned, revoked bool
	// blamed says that the client is the cause, so no long poll keeps its broker connection.
	blamed bool
	// expired says that the credential has run out, so the client is owed every answer but those with records.
	expired bool
	// retriable says that the client should try again just as it did.
	retriable bool
	// urgent says that the client must see the close soon, so it gets no close delay and only the answers to Produce.
	urgent bool
	// evicted says that its slot has gone to another connection, and delaying that it has only the close delay left.
	evicted, delaying bool

	endedBroker, endedClient, flushing bool
	discard                            discard
}

func (c *closing) started() bool { return !c.deadline.IsZero() }

// end closes once the requests already taken have been answered.
func (c *Conn) end(kind EventKind, why error) {
	if c.closing.started() {
		return
	}
	if kind != Ended || c.seat != nil {
		c.report(kind, why)
	}
	blamed := kind == ClientFault || errors.Is(why, errClientLeft)
	young := blamed && c.noteIfShortLived()
	if errors.Is(why, errBrokerLeft) && c.link.unconfirmed {
		c.noteIfShortLived() // a bad write with acks=0 makes the broker close
	}
	c.closing.blamed, c.closing.retriable = blamed, !blamed
	// Where the close is itself the message, it must not wait.
	c.startClosing((kind == ClientFault || young) && !errors.Is(why, errSilentRefusal))
}

func (c *Conn) noteIfShortLived() bool {
	young := c.seat != nil && c.now.Sub(c.seat.Since) < limit.ShortLived
	if young {
		c.usage.account.NoteShortLived(c.countedAddress(), c.rules(), c.now)
	}
	return young
}

// abandon closes without those answers.
func (c *Conn) abandon(kind EventKind, why error) {
	c.end(kind, why)
	c.dropAnswers()
}

// revoke lets the client learn which of its writes the broker has taken, and nothing else.
func (c *Conn) revoke(why error) {
	c.end(Revoked, why)
	if s := &c.closing; !s.revoked && !s.flushing {
		s.revoked, s.deadline = true, c.now.Add(RevokeTimeout)
	}
}

// expire answers the requests that were taken in time, as a broker does, unless they would bring records.
func (c *Conn) expire(why error) {
	c.end(Revoked, why)
	c.closing.expired = true
}

// owes reports whether the answer at the head of the queue is still to be delivered.
func (c *closing) owes(e *entry) bool {
	return e.Header.Key == kmsg.Produce.Int16() || !c.revoked && !c.urgent && (!c.blamed && !c.expired || !e.Fetches())
}

func (c *Conn) startClosing(delay bool) {
	s := &c.closing
	if s.started() {
		return
	}
	timeout := DrainTimeout
	if c.client.ended && !c.link.unconfirmed {
		timeout = leftTimeout
	}
	s.deadline, c.hold, c.intake.starved = c.now.Add(timeout), hold{}, false
	c.leave()
	c.startDiscarding()
	if wait := c.closeDelay(); delay && wait > 0 && !s.urgent {
		s.heldUntil, s.place = c.now.Add(wait), c.gateway.Limits().Held.Enter(c.countedAddress(), c.wake)
	}
}

// leave gives back what counts against the client's limits.
func (c *Conn) leave() {
	c.signIn.end()
	c.seat.Leave(c.now)
	c.memory.reserved, c.intake.cramped = 0, false
	if c.charges != nil {
		c.charges.Abandon()
	}
}

func (c *Conn) dropAnswers() {
	c.dropWork()
	c.closing.abandoned, c.queue = true, queue{spares: c.queue.spares}
	c.session = apis.Session{Catalog: c.session.Catalog, Room: new(apis.Room)}
	c.out.responses.Drop(c.out.responses.Len())
}

// dropWork ends the exchanges that are under way, and pays for what they have carried.
func (c *Conn) dropWork() {
	c.traceUnanswered()
	c.cancelConversions()
	c.cancelInspection()
	c.noteAbandoned()
	c.memory.answers, c.memory.expected = 0, 0
	c.session.CutOff()
	c.usage.release()
}

// windDown takes a closing connection through its last steps.
func (c *Conn) windDown() {
	s := &c.closing
	if !s.started() {
		return
	}
	if c.broker.ended && c.charges != nil {
		c.charges.LeaveBroker(c.now)
	}
	unnoticed := c.discardRequests()
	// A gateway that is stopping waits for no client that has left.
	if !s.urgent && (unnoticed && !c.client.ended || c.client.ended && c.gateway.Draining()) {
		s.urgent = true
		c.deliver()
	}
	if s.flushing {
		if c.overdue(s.deadline) {
			c.out.Close = Abort
		}
		return
	}
	late := c.overdue(s.deadline)
	if late {
		c.dropAnswers()
	}
	answered := c.queue.head == nil
	// A close would discard writes that the broker has not taken yet. It closes its own side when it has read them all.
	writing := c.link.unconfirmed && !c.broker.ended && !late
	c.out.Held = c.delaysClose()
	if answered && !writing && !c.out.Held {
		c.flush()
		return
	}
	if (answered || c.client.ended) && !s.endedBroker && c.link.state != linkClosed {
		s.endedBroker, c.out.EndBroker = true, true
	}
	switch {
	case !answered:
	case !writing && !s.delaying:
		s.delaying = true
		c.slot.Delay()
	case writing && s.urgent && !s.endedClient && !c.client.ended:
		s.endedClient, c.out.EndClient = true, true
	}
}

// delaysClose reports whether the close delay still runs.
func (c *Conn) delaysClose() bool {
	s := &c.closing
	// A client that has sent so much is left unread, so its writes would go unseen.
	unread := s.discard.bytes > limit.Unmetered && c.looksAuthenticated()
	return s.place != nil && !s.place.Lost() && !s.urgent && !unread && !c.gateway.Draining() && !c.overdue(s.heldUntil)
}

// flush closes once the client has taken what it was sent.
func (c *Conn) flush() {
	s, timeout := &c.closing, FlushTimeout
	if s.evicted {
		timeout = RevokeTimeout
	}
	c.dropAnswers()
	s.place.Leave()
	s.flushing, s.deadline, c.out.Close = true, c.now.Add(timeout), Flush
	// With no SASL, franz-go takes an end of stream before its first answer for a listener that wants some, and gives up.
	noSASL := c.looksAuthenticated() && c.renewal.mechanism == ""
	if s.retriable && noSASL && !c.answered && !c.link.unconfirmed {
		c.out.Close = Reset
	}
	c.out.wakeBy(s.deadline)
}

// Closed tells the connection that the proxy has closed it, and gives the proxy's reason if the broker was at fault.
// It is the last call, and may come while the actions of a turn are being carried out.
func (c *Conn) Closed(brokerFailure string, now time.Time) {
	switch c.now = now; {
	case c.closing.started():
	case brokerFailure != "" && c.link.state == linkSigningIn:
		c.gateway.Refresh(nil)
		c.report(BrokerFault, c.link.blame(errors.New(brokerFailure)))
	case c.seat != nil:
		c.report(Ended, errSocketLost)
		c.noteIfShortLived() // or a churner would only have to reset its connections
	}
	if c.seat != nil {
		c.gateway.Limits().Unfinished.Add(-1)
	}
	c.leave()
	c.closing.place.Leave()
	c.slot.Release()
	c.dropWork()
	if c.charges != nil {
		c.charges.Now = now
		c.charges.Close(c.link.noticedAt)
	}
}
