package filter

import (
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

var errUntrustedProxy = reason.Errorf("untrusted_proxy", "a peer that is not a trusted proxy sent a PROXY header")

// phase is how far a connection has come.
type phase uint8

const (
	// authenticating: the client may send only ApiVersions and SASL.
	authenticating phase = iota
	// relaying: requests go to the broker.
	relaying
	// reauthenticating: the client may send only SASL, and still gets its earlier answers. It then returns to relaying.
	reauthenticating
	// closing: requests are discarded, and the client gets the answers that it is owed.
	closing
	// delayingClose: only the close delay is left.
	delayingClose
	// flushing: the proxy closes once the client has read what it was sent.
	flushing
)

// Conn is one client's connection. It is not safe for concurrent use.
type Conn struct {
	identity
	clock

	gateway Gateway
	events  reporter
	// wake sets woken, and asks the proxy to call [Conn.Wake].
	wake  func()
	woken atomic.Bool

	// These are valid only during one call from the proxy.
	out       *Output
	congested bool
	inlined   int // bytes of records that were converted on the proxy's own thread

	phase phase
	// wait is what the next request is waiting for.
	wait           waiting
	client, broker side
	request        request
	timeouts       clientTimeouts
	queue          queue
	link           link
	memory         memory
	session        apis.Session
	clusterID      string
	slot           *admission.Slot

	// authentication is nil while the connection is relaying.
	authentication *authentication
	// These are set once the client has authenticated.
	admitted *admission.Connection
	charges  *budget.Charges
	usage    usage

	ending ending
}

// side is one end of the connection.
type side struct {
	// backlog is what has arrived from it and has not been consumed.
	backlog wire.Backlog
	// ended says that its stream has ended, and endSent that it has been sent an end of stream.
	ended, endSent bool
}

// NewConn starts a connection, on which the proxy then calls [Conn.Wake]. The connection may call wake, from any
// goroutine, to ask for that again.
func NewConn(gateway Gateway, peer Peer, wake func(), now time.Time) *Conn {
	c := &Conn{gateway: gateway, clock: clock{now: now}}
	c.wake = func() {
		c.woken.Store(true)
		wake()
	}
	c.session.Catalog, c.session.Schemas = gateway.Catalog(), (*schemas)(c)
	c.session.WholeAnswerSize = datapath.SmallAnswer
	c.clusterID = c.session.Catalog.ClusterID()
	c.events = reporter{&c.identity, &c.clock, gateway, gateway.Traces(), c.policy().Listener}
	c.memory.clock = &c.clock

	c.address = peer.Direct
	if c.policy().TrustedProxies.Contains(peer.Direct.Addr()) {
		c.address = peer.Claimed
	}
	c.authentication = newAuthentication(c, now.Add(AuthenticationTimeout))
	c.authentication.ticket = gateway.Limits().Handshakes.Enter(c.countedAddress(), c.wake)
	c.slot = gateway.Limits().Slots.Take(c.countedAddress(), c.wake)
	if c.address != peer.Claimed {
		c.end(ClientFault, errUntrustedProxy)
	}
	return c
}

func (c *Conn) policy() *policy.Policy { return c.session.Catalog.Policy }

func (c *Conn) rules() *policy.Security { return &c.policy().Security }

// ClientBytes takes what the client has sent, and fills out.
func (c *Conn) ClientBytes(in Input, out *Output) {
	c.client.ended = c.client.ended || in.Ended
	c.begin(&in, out, in.Bytes, nil)
	c.timeouts.arrived += out.requests.Len() - c.client.backlog.Len()
	if c.changed() {
		c.followChanges()
	}
	c.takeRequests()
	c.deliverAnswers()
	c.finish(&in, nil)
}

// BrokerBytes takes what the broker has sent, and fills out.
func (c *Conn) BrokerBytes(in Input, out *Output) {
	c.broker.ended = c.broker.ended || in.Ended
	c.begin(&in, out, nil, in.Bytes)
	if c.changed() {
		c.followChanges()
	}
	c.deliverAnswers()
	if !c.betweenRequests() { // the next request may have been waiting for one of those answers
		c.takeRequests()
		c.deliverAnswers()
	}
	c.finish(&in, in.Bytes)
}

// Wake is for a call with no bytes: at [Actions.WakeAt], after the connection has asked for it, or when the client has
// stopped being congested. It fills out.
func (c *Conn) Wake(in Input, out *Output) {
	c.begin(&in, out, nil, nil)
	c.followChanges()
	c.takeRequests()
	c.deliverAnswers()
	c.finish(&in, nil)
}

// begin starts a call: it takes the time and the new bytes, and clears the output.
func (c *Conn) begin(in *Input, out *Output, fromClient, fromBroker [][]byte) {
	c.now, c.session.Now = in.Now, in.Now
	c.out, c.congested, c.inlined = out, in.Congested, 0
	if c.charges != nil {
		c.charges.Now = in.Now
	}
	out.Actions = Actions{}
	out.requests.Begin(&c.client.backlog, fromClient)
	out.responses.Begin(&c.broker.backlog, fromBroker)
	c.queue.spares = &out.entries
	c.session.Scratch = &out.scratch
	c.memory.noteReading(in, len(fromBroker) > 0)
}

// changed reports whether anything but the arrival of bytes has happened since the last followChanges.
func (c *Conn) changed() bool {
	return c.woken.Load() || c.deadlineReached() || c.gateway.Catalog() != c.session.Catalog
}

// followChanges acts on deadlines, on a new policy, and on what other goroutines have done.
func (c *Conn) followChanges() {
	c.woken.Store(false)
	c.nextDeadline = time.Time{} // the rest of this call sets each deadline that still applies, with wakeBy
	// The waits come first, so that the catalog is at least as new as a refresh that one of them waited for.
	c.wait.expire(c.now)
	c.queue.wait.expire(c.now)
	c.followPolicy()
	c.followSlot()
	c.followReservations()
	c.deliverAnswers()
}

// finish applies the timeouts, moves a close forward, and completes the output.
func (c *Conn) finish(in *Input, fromBroker [][]byte) {
	c.noteDebt()
	c.followPaths()
	c.watchClient(in.BrokerCongested)
	c.watchBroker()
	if c.phase >= closing {
		c.advanceClose()
	}

	out := c.out
	// Bytes that stay in the proxy's buffer leave after the other actions, and would take an end of stream with them.
	inPlace := c.phase < closing && !c.client.ended
	missing := c.missingBytes()
	out.ToBroker = out.requests.Finish(inPlace)
	out.ToClient = out.responses.Finish(inPlace)
	c.memory.noteSent(&out.Actions, c.congested)
	c.memory.chargeRequests(c.client.backlog.Len(), c.wait.Reason == wait.RequestMemory)
	out.BufferLimit = c.memory.bufferLimit(missing)
	c.link.crossing.count(out.ToBroker, fromBroker)
	out.Paused = c.wait.Reason != wait.MoreData && c.client.backlog.Len()+c.ending.discard.bytes > budget.UnreservedBytes

	c.wakeBy(c.wait.Until)
	c.wakeBy(c.queue.wait.Until)
	out.WakeAt = c.nextDeadline
}
