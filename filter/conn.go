// Package filter is one client's connection through the gateway, as a state machine with no sockets and no clock.
// It is given bytes and the time, and says what to send, when to wake it and when to close.
package filter

import (
	"net/netip"
	"time"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/filter/wire"
)

var errUntrustedProxy = because("untrusted_proxy", "a peer that is not a trusted proxy sent a PROXY header")

// Conn is one client's connection. It is not safe for concurrent use.
type Conn struct {
	// Dialled must be set before the first bytes. Under TLS it is not known sooner.
	Dialled Dialled

	address  netip.AddrPort
	forged   bool // a PROXY header
	gateway  Gateway
	wake     func()
	traces   *trace.Recorder
	software limit.Software

	// These stand for the length of a turn.
	now       time.Time
	out       *Output
	congested bool
	inlined   int // bytes of records converted

	client, broker side
	signIn         *signIn // nil once it has succeeded, until it is renewed
	renewal        renewal
	credential     *policy.Credential
	slot           *limit.Slot
	seat           *limit.Seat
	usage          usage
	clusterID      string
	session        apis.Session
	intake         intake
	hold           hold
	queue          queue
	link           link
	closing        closing
	// answered says that the client has had an answer other than to ApiVersions.
	answered bool
	memory   memory
	// charges is nil until the client has signed in.
	charges *limit.Charges
}

// side is what has come from one end.
type side struct {
	backlog wire.Backlog
	ended   bool
}

// NewConn starts a connection, which then needs a first turn. It may call wake, from any goroutine, to ask for another.
func NewConn(gateway Gateway, peer Peer, wake func(), now time.Time) *Conn {
	c := &Conn{gateway: gateway, wake: wake, traces: gateway.Traces(), address: peer.Direct}
	c.session.Schemas = (*schemas)(c)
	if c.forged = peer.Claimed != peer.Direct; gateway.Catalog().Policy.TrustedProxies.Contains(peer.Direct.Addr()) {
		c.address, c.forged = peer.Claimed, false
	}
	c.signIn = &signIn{deadline: now.Add(SignInTimeout), place: gateway.Limits().Handshakes.Enter(c.countedAddress(), wake)}
	c.slot = gateway.Limits().Slots.Take(c.countedAddress(), wake)
	return c
}

func (c *Conn) countedAddress() limit.Address { return limit.AddressOf(c.address.Addr()) }

func (c *Conn) rules() *policy.Security { return &c.session.Catalog.Policy.Security }

// Turn advances the connection as far as in lets it, and fills out.
func (c *Conn) Turn(in Input, out *Output) {
	c.now, c.out, c.congested, c.inlined = in.Now, out, in.Congested, 0
	c.session.Now = in.Now
	c.client.ended = c.client.ended || in.ClientEnded
	c.broker.ended = c.broker.ended || in.BrokerEnded
	out.Actions = Actions{}
	if c.queue.spares = &out.entries; c.session.Room == nil {
		c.session.Room = out.rooms.take()
	}
	out.requests.Begin(&c.client.backlog, in.FromClient)
	out.responses.Begin(&c.broker.backlog, in.FromBroker)
	c.intake.arrived += out.requests.Len() - c.client.backlog.Len()

	// The hold is looked at first, so that the catalog is at least as new as a refresh that it waited for.
	resume := c.hold.release(c.now)
	c.queue.lookup.release(c.now)
	c.followPolicy()
	if c.charges != nil {
		c.charges.Rules, c.charges.Now = c.rules(), c.now
	}
	c.noteReading(&in)
	c.followSlot()
	c.followReservations()
	if c.forged {
		c.end(ClientFault, errUntrustedProxy)
	}
	if resume != nil && !c.closing.started() {
		resume()
	}
	c.deliver()
	c.admit()
	c.deliver()
	c.noteDebt()
	if c.session.Stale {
		c.session.Stale = false
		c.gateway.Refresh(nil)
	}
	c.watchClient(in.Unread)
	c.watchBroker()
	c.windDown()

	// What goes on in place leaves after the turn's other actions, and takes an end of stream with it.
	inPlace := !c.closing.started() && !c.client.ended
	missing := c.missingBytes()
	out.ToBroker, out.ToClient = out.requests.Finish(inPlace), out.responses.Finish(inPlace)
	c.chargeMemory(missing)
	c.link.crossing.count(out.ToBroker, in.FromBroker)
	out.Paused = !c.intake.starved && c.client.backlog.Len()+c.closing.discard.bytes > limit.Unmetered
	out.wakeBy(c.hold.until)
	out.wakeBy(c.queue.lookup.until)
	if room := c.session.Room; !room.Streaming() {
		*room, c.session.Room = apis.Room{}, nil
		out.rooms.give(room)
	}
}

// overdue reports whether deadline has come, and otherwise asks for a turn when it does. A zero deadline never comes.
func (c *Conn) overdue(deadline time.Time) bool {
	if !deadline.IsZero() && !c.now.Before(deadline) {
		return true
	}
	c.out.wakeBy(deadline)
	return false
}
