package filter

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

// Deadlines for a signed-in client.
const (
	// A half-sent request must grow by MinProgress bytes in every ProgressTimeout.
	MinProgress     = 32 << 10
	ProgressTimeout = 30 * time.Second
	// IdleTimeout is for connections that have never needed a broker, and for clients that read nothing. It is the default
	// with which brokers end the rest.
	IdleTimeout = 10 * time.Minute
)

const (
	directoryTimeout = 5 * time.Second
	// lookupRest keeps a client that repeats an unknown topic id from waiting for the directory each time.
	lookupRest  = 10 * time.Second
	memoryRetry = 50 * time.Millisecond
)

var (
	// errWait leaves a request where it is until a later turn.
	errWait = errors.New("waiting")

	errStalled  = because("stalled", "a request stopped arriving half way")
	errNoMemory = because("memory", "the memory for requests that are kept until they are whole is used up")
	errUnread   = because("stalled", "the client did not read its answers for %v", IdleTimeout)
	errIdle     = because("idle", "the client sent nothing for %v", IdleTimeout)
	errDraining = because("drain", "the listener is going away")
)

// intake is the state of the request at the front of the client's bytes.
type intake struct {
	// current is set from its header until it is consumed.
	current *entry
	// refreshed says that it has waited for the directory.
	refreshed bool
	// starved says that nothing but the client's bytes is missing, and cramped that memory is.
	starved, cramped bool
	// throttledSince is when it first had to wait for a quota.
	throttledSince time.Time
	budget         budgetWait
	// fetching says that a Fetch under a quota awaits its answer. The next must wait to know the cost.
	fetching bool
	// asking says that the broker has yet to answer what the gateway asked on the client's behalf.
	asking bool
	// backedUp says that the queue had no room.
	backedUp bool

	versions    int // ApiVersions requests since sign-in
	arrived     int // since progressBy was set
	progressBy  time.Time
	lastRequest time.Time
	noLookups   time.Time // until then
	readBy      time.Time // set while the client is congested
}

// admit takes requests until one has to wait.
func (c *Conn) admit() {
	in := &c.intake
	in.starved, in.backedUp = false, false
	for !c.closing.started() && !c.hold.active() && !in.asking {
		in.cramped = false
		c.confirmWrites()
		if in.backedUp = c.queue.full() || c.congested; in.backedUp && in.current == nil {
			return
		}
		switch err := c.takeRequest(); {
		case err == nil:
			in.refreshed, in.progressBy, in.throttledSince, in.lastRequest = false, time.Time{}, time.Time{}, c.now
			in.budget = budgetWait{}
		case errors.Is(err, wire.ErrShort):
			c.awaitBytes()
			return
		case errors.Is(err, errWait):
			return
		default:
			c.end(ClientFault, err)
		}
	}
}

// awaitBytes reads on if there is memory for what the request will hold.
func (c *Conn) awaitBytes() {
	requests := &c.out.requests
	held := requests.Awaited()
	if e := c.intake.current; e != nil {
		held += e.Weight()
	}
	if c.client.ended || c.reserveRequest(held) {
		c.intake.starved = true
		return
	}
	requests.MakeNoRoom()
	c.intake.cramped = true
	c.out.wakeBy(c.now.Add(reservationRetry))
	if by := c.intake.progressBy; !by.IsZero() && ProgressTimeout-by.Sub(c.now) >= usualQueueing {
		c.reportThrottled(policy.RequestMemory, usualQueueing)
	}
}

// missingBytes is how much of the request in hand the connection is waiting to read, as far as it has room for that.
func (c *Conn) missingBytes() int {
	if !c.intake.starved {
		return 0
	}
	return max(c.out.requests.Awaited(), c.session.Incoming()) - c.out.requests.Len()
}

func (c *Conn) takeRequest() error {
	if c.intake.current == nil {
		if c.out.requests.Len() == 0 {
			return wire.ErrShort
		}
		size, err := wire.PeekSize(&c.out.requests)
		if err != nil {
			return err
		}
		if c.signIn != nil {
			return c.takeSignInFrame(size)
		}
		header, err := wire.PeekRequestHeader(&c.out.requests, size)
		if err != nil {
			return err
		}
		if key := kmsg.Key(header.Key); key == kmsg.ApiVersions || key == kmsg.SASLHandshake || key == kmsg.SASLAuthenticate {
			c.peekSoftware(size)
			err := c.answerOwn(header)
			if err == nil {
				c.session.ChargeOwn(size)
			}
			if err == nil && key == kmsg.ApiVersions {
				c.noteVersions()
			}
			return err
		}
		e := c.queue.newEntry(header)
		e.arrived, e.Traced = c.now, c.traced()
		c.intake.current = e
	}
	return c.relay(c.intake.current)
}

func describe(header wire.RequestHeader) string {
	return fmt.Sprintf("%s (key %d, version %d)", kmsg.NameForKey(header.Key), header.Key, header.Version)
}

// answer queues a frame that the gateway has made.
func (c *Conn) answer(frame []byte) {
	e := c.queue.newEntry(wire.RequestHeader{Key: kmsg.ApiVersions.Int16()}) // any key but that of Produce
	e.Outcome, e.Answer = apis.Answered, frame
	c.queue.push(e, c.now)
}

// watchClient holds the client to its deadlines, and notices when it has no more to say.
func (c *Conn) watchClient(unread bool) {
	in := &c.intake
	if c.followPaths(); c.closing.started() {
		return
	}
	if in.backedUp && in.current == nil && !c.queue.full() && !c.congested {
		c.out.wakeBy(c.now) // rather than loop, so that a flood of requests leaves other connections their turns
	}
	halfSent := in.cramped || in.starved && (in.current != nil || c.out.requests.Len() > 0)
	switch {
	case !halfSent:
		in.progressBy = time.Time{}
	case in.progressBy.IsZero() || in.arrived >= MinProgress || unread:
		in.progressBy, in.arrived = c.now.Add(ProgressTimeout), 0
	}
	between := !halfSent && (in.starved || in.current == nil)
	if !c.congested {
		in.readBy = time.Time{}
	} else if in.readBy.IsZero() {
		in.readBy = c.now.Add(IdleTimeout)
	}
	switch stalled := c.overdue(in.progressBy); {
	case c.client.ended && (in.starved || c.waitsInVain()):
		c.end(Ended, errClientLeft)
	case between && c.gateway.Draining():
		c.end(Ended, errDraining)
	case between && c.overdue(c.link.crossing.movesAt):
		c.end(Ended, errDisplaced)
	case c.signIn != nil:
		c.watchSignIn()
	case c.overdue(in.readBy): // the broker is not being read either, so its close would go unseen
		c.abandon(ClientFault, errUnread)
	case stalled && in.cramped:
		c.end(Overloaded, errNoMemory)
	case stalled:
		c.end(ClientFault, errStalled)
	case (c.link.state == linkClosed || c.client.ended && !c.hold.active()) && c.overdue(in.lastRequest.Add(IdleTimeout)):
		c.end(Ended, errIdle)
	}
}

// waitsInVain reports whether a client that has left was waiting only for an answer, which it would ask for again.
// Its writes with acks=0 are not in vain, and it may have sent some behind its sign-in.
func (c *Conn) waitsInVain() bool {
	if c.signIn != nil {
		return c.out.requests.Len() == 0
	}
	if e := c.intake.current; c.intake.budget.active && e != nil {
		return e.Header.Key != kmsg.Produce.Int16()
	}
	return c.hold.throttled && !c.intake.current.Unacknowledged()
}
