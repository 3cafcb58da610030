package filter

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// AuthenticationTimeout is how long a client has to authenticate, apart from the time that the gateway makes it wait.
const AuthenticationTimeout = 10 * time.Second

var (
	errAuthenticationTimeout = reason.Errorf("sign_in_timeout", "the client did not authenticate within %v", AuthenticationTimeout)
	errHandshakeLimit        = reason.Errorf("handshake_limit", "too many newer connections are waiting to authenticate")
	errChurn                 = reason.Errorf("churn", "the subscription has made too many short-lived connections from this address")
	errConnectionLimit       = reason.Errorf("connection_limit", "the subscription has as many connections as it may, in all or from this address")
)

// authentication runs an [auth.Machine] over a Kafka connection, and acts on its results.
type authentication struct {
	conn     *Conn
	machine  auth.Machine
	deadline time.Time
	// checked is the signal that the machine's check is over.
	checked atomic.Bool
	// verdict is the result that the client may not learn yet.
	verdict auth.Result

	framing framing
	frames  int
	// request is the SaslAuthenticate that awaits its answer.
	request wire.RequestHeader

	// ticket counts it among the connections that have not authenticated.
	ticket *admission.Ticket
	// brokerTicket counts it among those of them that have a broker's socket. The client waits for one until brokerTicketBy at most.
	brokerTicket   *admission.Ticket
	brokerTicketBy time.Time
}

func newAuthentication(c *Conn, deadline time.Time) *authentication {
	a := &authentication{conn: c, deadline: deadline}
	a.machine = auth.NewMachine(c.gateway, c.gateway.Limits().Lockouts, c.principal.Credential, func() {
		a.checked.Store(true)
		c.wake()
	})
	return a
}

// conditions are what the client's credential is checked under now.
func (c *Conn) conditions() auth.Conditions {
	return auth.Conditions{Policy: c.policy(), Address: c.address.Addr(), Certificate: c.Dialled.Certificate, Now: c.now}
}

// release may be called more than once, and on nil.
func (a *authentication) release() {
	if a != nil {
		a.ticket.Leave()
		a.brokerTicket.Leave()
		a.machine.Cancel()
	}
}

// watch applies the limits on a client that has not authenticated.
func (a *authentication) watch() {
	c := a.conn
	switch {
	case a.ticket.Evicted() && c.wait.Reason == wait.Backoff:
		a.endBackoff()
		a.ticket = c.gateway.Limits().Handshakes.Enter(c.countedAddress(), c.wake)
	case a.ticket.Evicted():
		c.end(Overloaded, errHandshakeLimit)
	case c.out.requests.Len() > budget.UnreservedBytes && a.framing != noMessages:
		c.end(ClientFault, errTooManyFrames)
	case c.overdue(a.deadline):
		c.end(ClientFault, errAuthenticationTimeout)
	}
}

// endBackoff is for a client that would otherwise be evicted because the gateway made it wait.
func (a *authentication) endBackoff() {
	a.conn.wait.endEarly()
	a.conn.wakeBy(a.conn.now)
}

// delay returns a wait, and does not count it against the client's deadline.
func (a *authentication) delay(reason wait.Reason, until time.Time) waiting {
	a.deadline = a.deadline.Add(until.Sub(a.conn.now))
	return waitUntil(reason, until)
}

// receive takes one SASL message.
func (a *authentication) receive(message []byte) waiting {
	a.checked.Store(false)
	return a.follow(a.machine.Receive(message, a.conn.conditions()))
}

// resume continues after a backoff or a check.
func (a *authentication) resume() waiting {
	a.checked.Store(false)
	return a.follow(a.machine.Resume(a.conn.conditions()))
}

// follow does what a result asks for.
func (a *authentication) follow(result auth.Result) waiting {
	c := a.conn
	c.named = cmp.Or(result.Named, c.named)
	switch result.Outcome {
	case auth.Challenge:
		a.reply(result.Reply, time.Time{})
	case auth.Backoff:
		c.events.report(Slowed, result.Err)
		return a.delay(wait.Backoff, result.Until)
	case auth.Checking:
		w := a.delay(wait.CredentialCheck, result.Until)
		w.signalled = &a.checked
		return w
	case auth.AskBroker:
		return a.relayMessage(result.Reply)
	case auth.Accepted:
		result.Until = result.Until.Add(a.churnDelay(result.Principal.Credential))
		return a.awaitVerdict(result)
	case auth.Rejected:
		c.events.report(AuthenticationFailed, result.Err)
		if result.Locks {
			c.events.report(Locked, reason.Errorf("max_retries", "locked for %v", c.rules().Lockout))
		}
		return a.awaitVerdict(result)
	case auth.TooManyAttempts:
		c.end(ClientFault, result.Err)
	case auth.Unavailable:
		c.end(Overloaded, result.Err)
	}
	return waiting{}
}

// account is the subscription's or, on a transparent listener, that of one of the broker's users.
func (a *authentication) account(credential *policy.Credential) *limit.Account {
	limits := a.conn.gateway.Limits()
	if a.conn.transparent() {
		return limits.UserAccount(credential.Subscription.Name, credential.Username)
	}
	return limits.Account(credential.Subscription.Name)
}

// churnDelay slows a client whose subscription keeps making short-lived connections from its address.
func (a *authentication) churnDelay(credential *policy.Credential) time.Duration {
	c := a.conn
	if c.phase == reauthenticating || !a.account(credential).Churning(c.countedAddress(), c.rules(), c.now) {
		return 0
	}
	delay := closeDelay(c.rules())
	if delay > 0 {
		c.events.report(Slowed, errChurn)
	}
	return delay
}

func (a *authentication) awaitVerdict(verdict auth.Result) waiting {
	a.verdict = verdict
	if verdict.Until.After(a.conn.now) {
		return a.delay(wait.VerdictDelay, verdict.Until)
	}
	a.tellVerdict()
	return waiting{}
}

func (a *authentication) tellVerdict() {
	if a.verdict.Outcome == auth.Accepted {
		a.accept(a.verdict.Principal)
		return
	}
	a.refuse(kerr.SaslAuthenticationFailed, a.verdict.ClientMessage)
	a.conn.startClosing(withCloseDelay)
}

// accept tells the client that it has authenticated, unless it is over a connection limit.
func (a *authentication) accept(principal auth.Principal) {
	c := a.conn
	err := principal.Recheck(c.conditions()) // the policy may have changed during a wait
	if err == nil && principal.KeyWithdrawn(c.gateway) {
		err = auth.ErrKeyWithdrawn
	}
	if err != nil {
		c.end(Revoked, err)
		return
	}
	if c.phase == authenticating {
		if err := a.admit(principal.Credential); err != nil {
			a.refuseConnection(principal, err)
			return
		}
	}
	a.reply(a.verdict.Reply, principal.Expires)
	a.release()
	c.phase, c.authentication = relaying, nil
	c.principal, c.named, c.session.Subscription = principal, nil, principal.Credential.Subscription
	c.wakeBy(principal.Expires)
	c.wakeBy(principal.Credential.Expires())
}

// admit counts the connection against the limits of its subscription and of the gateway, and opens its charges.
func (a *authentication) admit(credential *policy.Credential) error {
	c, account := a.conn, a.account(credential)
	admitted := &admission.Connection{Listener: c.policy().Listener, Username: credential.Username, Client: c.address, Since: c.now, Wake: c.wake}
	admitted.SetSoftware(c.software)
	if !account.Admit(admitted, c.rules()) {
		return errConnectionLimit
	}
	if !c.slot.Authenticate(account.ConnectionSet, c.rules().TotalConnections) {
		admitted.Release(c.now)
		return errTotalLimit
	}
	c.gateway.Limits().Unclosed.Add(1)
	c.admitted, c.usage, c.timeouts.lastRequest = admitted, usage{conn: c, account: account}, c.now
	c.session.Limits = &c.usage
	c.openCharges(account)
	c.events.report(Authenticated, nil)
	return nil
}

// refuseConnection closes a client that is over a connection limit, after the close delay. Told that it has failed, it would
// give up. Told that it has succeeded, it would take writes with acks=0 for delivered, so one that may write is told
// nothing. Any other is told that it has succeeded, because KafkaJS gives up on a close before the verdict too.
func (a *authentication) refuseConnection(principal auth.Principal, why error) {
	c, route := a.conn, a.conn.route()
	bootstrap := route.BrokerID == policy.AnyBroker && !route.Address.IsValid()
	if bootstrap || !principal.Credential.Subscription.Grants(policy.Produce) {
		a.reply(a.verdict.Reply, principal.Expires)
	}
	kind := Overloaded
	if errors.Is(why, errConnectionLimit) {
		kind = ClientFault
	}
	c.events.report(kind, why)
	c.ending.retriable = true
	c.startClosing(withCloseDelay)
}
