package filter

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/signin"
)

// FailureDelay is the least that a failed sign-in takes, whatever the cause. It is Kafka's own default.
const FailureDelay = 100 * time.Millisecond

var (
	errLocked    = because("locked", "the username is locked")
	errCrowded   = because("backoff", "too many sign-ins with this username are waiting out their backoff")
	errSuspended = because("suspended", "the subscription is suspended")
	errChurning  = because("churn", "the subscription has made too many short-lived connections from this address")
	errNoSeat    = because("connection_limit", "the subscription has as many connections as it may, in all or from this address")
)

func (c *Conn) judge(p *proof, step signin.Step) {
	if !step.Done {
		c.replySASL(p, step.Reply)
		return
	}
	err := c.fault(p, step)
	verdict := c.gateway.Limits().SignIns.Judge(c.attempt(p), err == nil, c.rules(), c.now)
	switch told := "Authentication failed: invalid username or password"; verdict.Outcome {
	case limit.Accepted:
		c.delaySignIn(verdict.Wait+c.churnWait(), func() { c.welcome(p, step.Reply) })
	case limit.Crowded:
		c.end(ClientFault, errCrowded)
	case limit.Locked:
		c.turnAway(p, verdict, errLocked, "Authentication failed: too many failed sign-ins; try again later")
	case limit.Failed:
		if c.signIn.mechanism == policy.OAuthBearer {
			told = "Authentication failed: invalid token"
		}
		c.turnAway(p, verdict, err, told)
	}
}

// fault says what is wrong with a finished conversation. The client is told the same whatever it is.
func (c *Conn) fault(p *proof, step signin.Step) error {
	if c.seat == nil {
		c.credential = step.Credential
	}
	if step.Credential == nil && c.nameSuspended(c.suspendedCredentials(p)...) {
		return errSuspended
	}
	switch {
	case errors.Is(step.Err, signin.ErrUnknownUser):
		return &cause{"unknown_username", step.Err}
	case errors.Is(step.Err, signin.ErrWrongPassword):
		return &cause{"wrong_password", step.Err}
	case step.Err != nil:
		return step.Err
	case step.Credential == nil:
		return errCredentialGone
	case step.Credential.Username != c.credential.Username:
		return errOtherHolder
	}
	if err := c.adopt(); !errors.Is(err, errCredentialGone) {
		return err
	}
	// It was good when the sign-in began, and may be again under the new policy. So welcome closes the client, which retries.
	return nil
}

// suspendedCredentials are those of suspended subscriptions that a client has named.
func (c *Conn) suspendedCredentials(p *proof) []*policy.Credential {
	suspended := c.session.Catalog.Policy.Suspended()
	return append(suspended.TokenCredentials(p.holders), suspended.Credential(p.username), suspended.ListenerCredential(""))
}

// nameSuspended has the events of a client that is being refused name the first of those credentials. It reports whether there is one.
func (c *Conn) nameSuspended(credentials ...*policy.Credential) bool {
	named := cmp.Or(credentials...)
	if named == nil || c.seat != nil {
		return false
	}
	c.credential = named
	return true
}

func (c *Conn) turnAway(p *proof, verdict limit.Verdict, why error, told string) {
	if c.report(SignInFailed, why); verdict.Locks {
		c.report(Locked, because("max_retries", "locked for %v", c.rules().Lockout))
	}
	c.delaySignIn(verdict.Wait+max(0, FailureDelay-c.now.Sub(p.began)), func() {
		c.refuseSASL(p.header, kerr.SaslAuthenticationFailed, told)
		c.startClosing(delayed)
	})
}

// account is the subscription's or, on a transparent listener, each of the broker's users' own.
func (c *Conn) account() *limit.Account {
	if c.transparent() {
		return c.gateway.Limits().UserAccount(c.credential.Subscription.Name, c.credential.Username)
	}
	return c.gateway.Limits().Account(c.credential.Subscription.Name)
}

func (c *Conn) churnWait() time.Duration {
	if c.seat != nil || !c.account().Churning(c.countedAddress(), c.rules(), c.now) {
		return 0
	}
	wait := c.closeDelay()
	if wait > 0 {
		c.report(Slowed, errChurning)
	}
	return wait
}

func (c *Conn) closeDelay() time.Duration {
	return c.rules().CloseDelay + rand.N(c.rules().CloseJitter+1)
}

// welcome tells the client that it has authenticated, unless it is over a connection limit.
func (c *Conn) welcome(p *proof, reply []byte) {
	if err := c.adopt(); err != nil { // the policy may have changed during a wait
		c.end(Revoked, err)
		return
	}
	if c.keyWithdrawn(p.key) {
		c.end(Revoked, errKeyWithdrawn)
		return
	}
	if c.seat == nil {
		err := c.takeSeat()
		if err != nil {
			c.refuseSlot(p, reply, err)
			return
		}
	}
	c.replySASL(p, reply)
	c.signIn.end()
	c.renewal.key = p.key
	c.renewal.mechanism, c.renewal.lapses, c.signIn = c.signIn.mechanism, p.lapses, nil
	c.out.wakeBy(p.lapses)
	c.out.wakeBy(c.credential.Expires())
}

func (c *Conn) takeSeat() error {
	limits, account := c.gateway.Limits(), c.account()
	seat := &limit.Seat{Listener: c.session.Catalog.Policy.Listener, Username: c.credential.Username, Client: c.address, Since: c.now, Wake: c.wake}
	seat.SetSoftware(c.software)
	if !account.Sit(seat, c.rules()) {
		return errNoSeat
	}
	if !c.slot.Authenticate(account, c.rules().TotalConnections) {
		seat.Leave(c.now)
		return errTotalLimit
	}
	limits.Unfinished.Add(1)
	c.seat, c.usage, c.intake.lastRequest = seat, usage{conn: c, account: account}, c.now
	c.session.Limits = &c.usage
	c.openCharges(account)
	c.report(SignedIn, nil)
	return nil
}
