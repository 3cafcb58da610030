package filter

import (
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/signin"
	"github.com/headgate/headgate/filter/wire"
)

// checkTimeout is how long a password or a token may wait to be checked.
const checkTimeout = 10 * time.Second

var (
	errHashersBusy = because("hashers_busy", "too many passwords or tokens are waiting to be checked")
	errGuessing    = because("failed_sign_ins", "sign-ins from this address keep failing")
)

// proof is one SASL message on its way to a reply or a verdict.
type proof struct {
	message []byte
	// header is nil for a bare message. An implicit proof has no message, and gets no reply.
	header   *wire.RequestHeader
	implicit bool
	// username is set when the message is a guess at that user's password.
	username string
	// holders and key are set for a token whose signature is good.
	holders []policy.TokenHolder
	key     SigningKey
	// began is when the gateway started to look at it, and lapses when the sign-in will need renewing.
	began, lapses time.Time
}

func (c *Conn) attempt(p *proof) limit.Attempt {
	return limit.Attempt{Username: p.username, Exists: c.session.Catalog.Policy.Credential(p.username) != nil, Address: c.countedAddress()}
}

// converse takes one SASL message.
func (c *Conn) converse(message []byte, header *wire.RequestHeader) {
	s, p := c.signIn, &proof{message: message, header: header}
	username, guess := "", true
	if s.observer != nil {
		guess = s.observer.Sent(message)
		username = s.observer.Username
	} else if s.conversation != nil {
		username, guess = s.conversation.Claim(message)
	}
	// The wait comes before the hashing, so that a guesser that hangs up costs none and learns nothing.
	var pace time.Duration
	if guess && c.seat == nil {
		p.username = username
		pace = c.gateway.Limits().SignIns.Pace(c.attempt(p), c.now)
	}
	if s.paced = pace > 0; s.paced {
		c.report(Slowed, errGuessing)
	}
	c.delaySignIn(pace, func() {
		s.paced = false
		c.check(p)
	})
}

// delaySignIn waits, and does not count that against the client's deadline.
func (c *Conn) delaySignIn(wait time.Duration, then func()) {
	if wait <= 0 {
		then()
		return
	}
	c.signIn.deadline = c.signIn.deadline.Add(wait)
	c.hold = hold{until: c.now.Add(wait), then: then}
}

func (c *Conn) check(p *proof) {
	s := c.signIn
	switch p.began = c.now; {
	case s.observer != nil:
		c.relayProof(p)
	case s.mechanism == policy.OAuthBearer:
		c.checkToken(p)
	case !s.conversation.Slow():
		c.judge(p, s.conversation.Step(p.message))
	default:
		conversation, needless := s.conversation, new(atomic.Bool)
		s.needless = needless
		offload(c, func(done func(signin.Step)) bool {
			return c.gateway.Compute(c.countedAddress(), func() {
				if !needless.Load() {
					done(conversation.Step(p.message))
				}
			})
		}, func(step signin.Step) { c.judge(p, step) })
	}
}

// offload holds a sign-in while work that start hands to another goroutine yields its result.
func offload[Result any](c *Conn, start func(done func(Result)) bool, then func(Result)) {
	results := make(chan Result, 1)
	c.signIn.deadline = c.signIn.deadline.Add(checkTimeout)
	finished := c.holdFor(checkTimeout, func() {
		select {
		case result := <-results:
			then(result)
		default:
			c.end(Overloaded, errHashersBusy)
		}
	})
	if !start(func(result Result) {
		results <- result
		finished()
	}) {
		c.end(Overloaded, errHashersBusy)
	}
}
