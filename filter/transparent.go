package filter

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/signin"
	"github.com/headgate/headgate/filter/wire"
)

// On a listener with signIn: broker, the client signs in to the broker and the gateway watches.

var (
	errBrokerRefused = because("refused_by_broker", "the broker refused the sign-in")
	errBareMechanism = because("mechanism", "this SASL mechanism needs version 1 of the handshake")
)

func (c *Conn) transparent() bool { return c.session.Catalog.Policy.SignIn == policy.AtBroker }

// reachBroker is called before a request that the broker must answer is consumed.
func (c *Conn) reachBroker() error {
	if c.session.Catalog.Cluster == nil {
		c.needDirectory()
		return errWait
	}
	if c.link.state == linkClosed && (!c.reserveBrokerSocket() || !c.dial()) {
		return errWait
	}
	return nil
}

// askFor makes a request on the client's behalf, and takes no other from it until that is answered.
func askFor[Response kmsg.Response](c *Conn, request kmsg.Request, answered func(Response)) {
	c.intake.asking = true
	request.SetVersion(min(request.GetVersion(), c.session.Catalog.Cluster.Versions[request.Key()].Max))
	ask(c, request, func(response Response) error {
		c.linkOpened(0)
		if c.intake.asking = false; !c.closing.started() {
			answered(response)
		}
		return nil
	})
}

func (c *Conn) relayVersions(header wire.RequestHeader, request *kmsg.ApiVersionsRequest) {
	askFor(c, request, func(response *kmsg.ApiVersionsResponse) {
		response.Version, response.ApiKeys = header.Version, apis.NarrowTransparent(response.ApiKeys)
		c.answer(wire.ResponseFrame(header.CorrelationID, response))
	})
}

func (c *Conn) relayHandshake(header wire.RequestHeader, mechanism string) error {
	s := c.signIn
	if s.observer = (&signin.Observer{Mechanism: mechanism}); s.bare && !s.observer.Readable() {
		return errBareMechanism
	}
	// Always version 1, after which a failure has an error code rather than only a close.
	askFor(c, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism}, func(response *kmsg.SASLHandshakeResponse) {
		response.Version = header.Version
		if c.answer(wire.ResponseFrame(header.CorrelationID, response)); response.ErrorCode != 0 {
			c.link.spent = true
			c.end(ClientFault, &cause{"mechanism", kerr.ErrorForCode(response.ErrorCode)})
		}
	})
	return nil
}

func (c *Conn) relayProof(p *proof) {
	observer := c.signIn.observer
	if observer.Err != nil {
		c.judge(p, signin.Step{Done: true, Err: observer.Err})
		return
	}
	askFor(c, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: p.message}, func(response *kmsg.SASLAuthenticateResponse) {
		if c.gateway.Draining() { // a listener that has been removed has no subscription left
			c.end(Ended, errDraining)
			return
		}
		if lifetime := response.SessionLifetimeMillis; lifetime > 0 {
			p.lapses = c.now.Add(time.Duration(lifetime) * time.Millisecond)
		}
		c.signIn.lapses = p.lapses
		step := signin.Step{Reply: response.SASLAuthBytes, Done: response.ErrorCode != 0 || observer.Accepted(response.SASLAuthBytes)}
		if response.ErrorCode != 0 {
			c.link.spent, step.Err = true, errBrokerRefused
		} else if step.Done {
			step.Credential = c.session.Catalog.Policy.ListenerCredential(observer.Username)
		}
		c.judge(p, step)
	})
}

// assumeAccepted ends a sign-in whose messages the gateway cannot read, when the client moves on. If the broker has not
// accepted it, the broker closes the connection.
func (c *Conn) assumeAccepted() bool {
	observer := c.signIn.observer
	if observer == nil || observer.Readable() || !observer.Begun() {
		return false
	}
	c.signIn.implicit = true
	c.judge(&proof{implicit: true, began: c.now, lapses: c.signIn.lapses}, signin.Step{Done: true, Credential: c.session.Catalog.Policy.ListenerCredential("")})
	return true
}
