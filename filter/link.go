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

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// ClientID is the id under which the gateway makes its own requests.
const ClientID = "headgate"

// BrokerTimeout is how long the gateway has to connect and authenticate to a broker.
const BrokerTimeout = 10 * time.Second

// ErrBrokerClosed is all that some brokers say of a wrong password, or of the wrong protocol for their listener.
var ErrBrokerClosed = errors.New("the broker closed the connection while the gateway was authenticating; check the cluster's tls, sasl and password")

var errBrokerTimeout = fmt.Errorf("the gateway could not connect and authenticate within %v", BrokerTimeout)

// link is the connection to the broker. It is opened by the first request that needs it.
type link struct {
	state   linkState
	address netip.AddrPort
	// openBy is set until the first authentication is over, and reauthenticateAt when the broker limits how long one lasts.
	openBy, reauthenticateAt time.Time
	// sentAcksZero says that writes with acks=0 have been sent, and reservedForAcksZero is their part of the in-flight budgets.
	sentAcksZero        bool
	reservedForAcksZero budget.InFlight
	// noticedAt is when the broker will have noticed the connection's end.
	noticedAt time.Time
	crossing  crossing
}

type linkState uint8

const (
	linkUnchosen linkState = iota
	// linkChosen: the connection knows which broker's budgets it uses.
	linkChosen
	// linkCharged: the subscription has been charged for connecting.
	linkCharged
	linkAuthenticating
	linkOpen
	// linkRefused: the broker has refused the client's own credentials, so its close is expected.
	linkRefused
)

func (l *link) dialled() bool { return l.state >= linkAuthenticating }

func (l *link) ready(now time.Time) bool {
	return l.state == linkOpen && (l.reauthenticateAt.IsZero() || now.Before(l.reauthenticateAt))
}

func (l *link) opened(now time.Time, lifetime time.Duration) {
	l.state, l.openBy, l.reauthenticateAt = linkOpen, time.Time{}, time.Time{}
	if lifetime > 0 {
		// Early, since a request may wait behind a long poll before the broker reads it.
		l.reauthenticateAt = now.Add(lifetime / 4 * 3)
	}
}

func (l *link) wrapError(err error) error { return fmt.Errorf("broker at %v: %w", l.address, err) }

// openLink starts whatever stands between the link and being ready, and returns the wait for that.
func (c *Conn) openLink() (waiting, error) {
	if c.link.state == linkAuthenticating {
		return waitFor(wait.BrokerConnection), nil
	}
	if !c.link.dialled() {
		w, err := c.dial()
		if err != nil || w.Pending() {
			return w, err
		}
	}
	c.authenticateToBroker()
	return waitFor(wait.BrokerConnection), nil
}

func (c *Conn) authenticateToBroker() {
	c.link.state = linkAuthenticating
	identity := c.gateway.Identity()
	if identity == nil {
		// Envoy takes only so many bytes before it has connected. An answer is the sign that it has.
		ask(c, &kmsg.ApiVersionsRequest{}, func(*kmsg.ApiVersionsResponse) error {
			c.link.opened(c.now, 0)
			return nil
		})
		return
	}
	ask(c, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: identity.Name()}, func(r *kmsg.SASLHandshakeResponse) error {
		if err := kerr.ErrorForCode(r.ErrorCode); err != nil {
			return fmt.Errorf("the gateway's authentication with %s failed, as the broker offers %v: %w", identity.Name(), r.SupportedMechanisms, err)
		}
		session, first, err := identity.Authenticate(context.Background(), c.link.address.String())
		if err != nil {
			return fmt.Errorf("the gateway's authentication failed: %w", err)
		}
		c.sendSASLToBroker(session, first)
		return nil
	})
}

func (c *Conn) sendSASLToBroker(session sasl.Session, message []byte) {
	// Version 1, from Kafka 2.2, is the first to say how long an authentication lasts.
	ask(c, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}, func(r *kmsg.SASLAuthenticateResponse) error {
		var done bool
		var reply []byte
		err := kerr.ErrorForCode(r.ErrorCode)
		if err == nil {
			done, reply, err = session.Challenge(r.SASLAuthBytes)
		}
		switch {
		case err != nil:
			return fmt.Errorf("the gateway's authentication failed: %w", err)
		case done:
			c.link.opened(c.now, time.Duration(r.SessionLifetimeMillis)*time.Millisecond)
		default:
			c.sendSASLToBroker(session, reply)
		}
		return nil
	})
}

// ask sends the broker a request of the gateway's own, which joins the queue like any other. answered gets the broker's answer.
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
	case c.ending.owed == noAnswers || c.link.state == linkRefused:
	case c.broker.ended && c.link.state == linkAuthenticating:
		c.failLink(ErrBrokerClosed)
	case c.broker.ended:
		c.abandon(Ended, errBrokerLeft)
	case c.overdue(c.link.openBy):
		c.failLink(errBrokerTimeout)
	}
}

// failLink closes, which every client takes as a reason to try again.
func (c *Conn) failLink(err error) {
	c.gateway.Refresh(nil)
	c.abandon(BrokerFault, c.link.wrapError(err))
}
