package filter

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

// ClientID is the id under which the gateway makes its own requests.
const ClientID = "headgate"

// BrokerTimeout is how long the gateway has to connect and sign in to a broker.
const BrokerTimeout = 10 * time.Second

// ErrBrokerHungUp is all that some brokers say of a wrong password, or of the wrong protocol for their listener.
var ErrBrokerHungUp = errors.New("the broker hung up on the gateway's sign-in; check the cluster's tls, sasl and password")

var errBrokerTimeout = fmt.Errorf("no sign-in within %v", BrokerTimeout)

// link is the connection to the broker. It is opened by the first request that needs it.
type link struct {
	state   linkState
	address netip.AddrPort
	// openBy is set until the first sign-in is over, and renewAt when the broker limits how long one lasts.
	openBy, renewAt time.Time
	// unconfirmed says that writes have gone that no answer will confirm.
	unconfirmed bool
	// unanswered is reserved for those writes.
	unanswered limit.InFlight
	// chosen says that the connection knows which broker's budgets it uses, and booked that it has been charged for the link.
	chosen, booked bool
	// noticedAt is when the broker will have noticed the connection's end.
	noticedAt time.Time
	// spent says that the broker has refused the client, and its close is no news.
	spent        bool
	responseSize int
	crossing     crossing
}

type linkState uint8

const (
	linkClosed linkState = iota
	linkSigningIn
	linkOpen
)

func (l *link) ready(now time.Time) bool {
	return l.state == linkOpen && (l.renewAt.IsZero() || now.Before(l.renewAt))
}

// choose finds the connection's broker, and keeps to an earlier choice while that broker answers. It returns nil if the
// request in hand has to wait for the directory, or the connection is closing.
func (c *Conn) choose() *Dial {
	route, catalog := c.route(), c.session.Catalog
	if c.link.chosen {
		dial, _, err := chooseBroker(policy.Route{Address: route.Address, BrokerID: c.link.crossing.broker}, catalog)
		if err == nil {
			return dial
		}
	}
	dial, brokerID, err := chooseBroker(route, catalog)
	switch {
	case err == nil:
		c.chargeTo(brokerID)
	case !c.awaitDirectory(directoryTimeout):
		c.end(BrokerFault, err)
	}
	return dial
}

// chooseBudgets says whose budgets the first request is charged to. If no broker answers, it may yet be refused without one.
func (c *Conn) chooseBudgets() {
	route := c.route()
	_, brokerID, err := chooseBroker(route, c.session.Catalog)
	if err != nil {
		brokerID = policy.AnyBroker // a route may name any number, and each would leave its counters behind
	}
	c.chargeTo(brokerID)
	c.link.chosen = err == nil
}

// dial reports false if the request in hand has to wait, or the connection is closing.
func (c *Conn) dial() bool {
	dial := c.choose()
	if dial == nil {
		return false
	}
	if c.charges != nil && !c.mayDial() {
		c.awaitBudget(c.intake.current)
		return false
	}
	l := &c.link
	c.out.Dial, l.state, l.address, l.openBy = dial, linkSigningIn, dial.Address, c.now.Add(BrokerTimeout)
	return true
}

// openLink starts whatever stands between the link and being ready.
func (c *Conn) openLink() {
	l := &c.link
	if l.state == linkSigningIn {
		return
	}
	if l.state == linkClosed && !c.dial() {
		return
	}
	l.state = linkSigningIn
	identity := c.gateway.Identity()
	if identity == nil {
		// Envoy takes only so much before it has connected. An answer is the sign that it has.
		ask(c, &kmsg.ApiVersionsRequest{}, func(*kmsg.ApiVersionsResponse) error {
			c.linkOpened(0)
			return nil
		})
		return
	}
	ask(c, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: identity.Name()}, func(r *kmsg.SASLHandshakeResponse) error {
		if err := kerr.ErrorForCode(r.ErrorCode); err != nil {
			return fmt.Errorf("the gateway's sign-in with %s failed, as the broker offers %v: %w", identity.Name(), r.SupportedMechanisms, err)
		}
		session, first, err := identity.Authenticate(context.Background(), l.address.String())
		if err != nil {
			return fmt.Errorf("the gateway's sign-in failed: %w", err)
		}
		c.authenticate(session, first)
		return nil
	})
}

func (c *Conn) authenticate(session sasl.Session, message []byte) {
	// Version 1, from Kafka 2.2, is the first to say how long a sign-in lasts.
	ask(c, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}, func(r *kmsg.SASLAuthenticateResponse) error {
		var done bool
		var reply []byte
		err := kerr.ErrorForCode(r.ErrorCode)
		if err == nil {
			done, reply, err = session.Challenge(r.SASLAuthBytes)
		}
		switch {
		case err != nil:
			return fmt.Errorf("the gateway's sign-in failed: %w", err)
		case done:
			c.linkOpened(time.Duration(r.SessionLifetimeMillis) * time.Millisecond)
		default:
			c.authenticate(session, reply)
		}
		return nil
	})
}

func (c *Conn) linkOpened(lifetime time.Duration) {
	l := &c.link
	l.state, l.openBy, l.renewAt = linkOpen, time.Time{}, time.Time{}
	if lifetime > 0 {
		// Early, since a request may wait behind a long poll before the broker reads it.
		l.renewAt = c.now.Add(lifetime / 4 * 3)
	}
}

// ask sends a request of the gateway's own, which takes its place in the queue like any other.
func ask[Response kmsg.Response](c *Conn, request kmsg.Request, answered func(Response) error) {
	header := wire.RequestHeader{Key: request.Key(), Version: request.GetVersion(), CorrelationID: math.MaxInt32}
	e := c.queue.newEntry(header)
	e.own = func(size int) error {
		response := request.ResponseKind()
		if err := wire.DecodeResponse(&c.out.responses, size, response); err != nil {
			return err
		}
		c.out.responses.Drop(size)
		return answered(response.(Response))
	}
	c.queue.push(e, c.now)
	c.out.requests.Send(wire.RequestFrame(header.CorrelationID, []byte(ClientID), request))
}

func (c *Conn) watchBroker() {
	switch {
	case c.closing.abandoned || c.link.spent:
	case c.broker.ended && c.link.state == linkSigningIn:
		c.failLink(ErrBrokerHungUp)
	case c.broker.ended:
		c.abandon(Ended, errBrokerLeft)
	case c.overdue(c.link.openBy):
		c.failLink(errBrokerTimeout)
	}
}

// failLink closes, which every client takes as a reason to try again.
func (c *Conn) failLink(err error) {
	c.gateway.Refresh(nil)
	c.abandon(BrokerFault, c.link.blame(err))
}

func (l *link) blame(err error) error { return fmt.Errorf("broker at %v: %w", l.address, err) }
