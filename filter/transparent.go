package filter

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A listener with signIn: broker is transparent: the client authenticates to the broker, and the gateway relays the messages.

const (
	// brokerGrace is how long a client has to authenticate to a broker before a newcomer can take its socket. It is also
	// the longest that a newcomer waits for one. So clients that start together all get through, and a flood delays nobody for long.
	brokerGrace = 2 * time.Second
	brokerRetry = 50 * time.Millisecond
)

var (
	errBareMechanism = reason.Errorf("mechanism", "this SASL mechanism needs version 1 of the handshake")
	errBrokerSockets = reason.Errorf("unauthenticated_broker_limit", "too many newer connections are waiting to authenticate to a broker")
)

func (c *Conn) transparent() bool { return c.policy().Authentication == policy.AtBroker }

// reachBroker dials the broker for a request that the gateway is about to make for the client.
func (c *Conn) reachBroker() (waiting, error) {
	if c.session.Catalog.Cluster == nil {
		return c.refreshOrFail(errNoDirectory)
	}
	if c.link.dialled() {
		return waiting{}, nil
	}
	if c.phase == authenticating {
		w := c.authentication.reserveBrokerSocket()
		if w.Pending() {
			return w, nil
		}
	}
	return c.dial()
}

// reserveBrokerSocket counts the client among those that have a broker's socket and have not authenticated.
func (a *authentication) reserveBrokerSocket() waiting {
	c := a.conn
	if a.brokerTicket != nil {
		return waiting{}
	}
	if a.brokerTicketBy.IsZero() {
		a.brokerTicketBy = c.now.Add(brokerGrace)
	}
	grace := brokerGrace
	if !c.now.Before(a.brokerTicketBy) {
		grace = 0
	}
	a.brokerTicket = c.gateway.Limits().AtBroker.EnterWithin(c.rules().UnauthenticatedAtBroker, grace, c.countedAddress(), c.wake, c.now)
	if a.brokerTicket == nil {
		return a.delay(wait.BrokerSocket, c.now.Add(brokerRetry))
	}
	return waiting{}
}

// askForClient makes a request for the client. Its next request waits for the answer, and then for what answered returns.
func askForClient[Response kmsg.Response](c *Conn, request kmsg.Request, answered func(Response) waiting) waiting {
	request.SetVersion(min(request.GetVersion(), c.session.Catalog.Cluster.Versions[request.Key()].Max))
	ask(c, request, func(response Response) error {
		c.link.opened(c.now, 0)
		if c.phase < closing {
			c.setWait(answered(response))
		}
		return nil
	})
	return waitFor(wait.BrokerAnswer)
}

func (c *Conn) relayVersions(header wire.RequestHeader, request *kmsg.ApiVersionsRequest) waiting {
	return askForClient(c, request, func(response *kmsg.ApiVersionsResponse) waiting {
		response.Version, response.ApiKeys = header.Version, apis.NarrowTransparent(response.ApiKeys)
		c.answer(header, response)
		return c.slowRepeatedVersions()
	})
}

func (a *authentication) relayHandshake(header wire.RequestHeader) (waiting, error) {
	c := a.conn
	if a.framing == bareFrames && !a.machine.Readable() {
		return waiting{}, errBareMechanism
	}
	// Always version 1, after which a failure has an error code rather than only a close.
	request := &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: a.machine.Mechanism()}
	return askForClient(c, request, func(response *kmsg.SASLHandshakeResponse) waiting {
		response.Version = header.Version
		c.answer(header, response)
		if response.ErrorCode != 0 {
			c.link.state = linkRefused
			c.end(ClientFault, reason.Wrap("mechanism", kerr.ErrorForCode(response.ErrorCode)))
		}
		return waiting{}
	}), nil
}

func (a *authentication) relayMessage(message []byte) waiting {
	c := a.conn
	request := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}
	return askForClient(c, request, func(response *kmsg.SASLAuthenticateResponse) waiting {
		if c.gateway.Draining() { // a listener that has been removed has no subscription left
			c.end(Ended, errDraining)
			return waiting{}
		}
		answer := auth.BrokerAnswer{
			Reply: response.SASLAuthBytes, Refused: response.ErrorCode != 0,
			Lifetime: time.Duration(response.SessionLifetimeMillis) * time.Millisecond,
		}
		if answer.Refused {
			c.link.state = linkRefused
		}
		return a.follow(a.machine.BrokerAnswered(answer, c.conditions()))
	})
}
