package filter

import (
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/signin"
)

// minRenewalGap is Kafka's own least time between two renewals of a sign-in.
const minRenewalGap = time.Second

var (
	// ErrProviderDown is wrapped by the error for a token that cannot be judged for now. Its client is closed, and retries.
	ErrProviderDown = errors.New("the identity provider's keys cannot be had")

	errTokenExpired   = because("token_expired", "the token has expired, and the client has not renewed it")
	errKeyWithdrawn   = because("key_withdrawn", "the identity provider no longer publishes the key that signed the token")
	errNoHolder       = because("unknown_token_holder", "the token is valid, and no credential names its subject")
	errAmbiguousToken = because("ambiguous_token", "the token's audiences match credentials of more than one subscription")
	errOtherHolder    = because("other_principal", "the client renewed its sign-in as someone else")
)

// SigningKey identifies the key that signed a token.
type SigningKey [sha256.Size]byte

// Token is what the gateway has made of a bearer token.
type Token struct {
	// Holders has one for each provider that vouches for the token. There are several when it holds the audience of each.
	Holders []policy.TokenHolder
	Expires time.Time
	Key     SigningKey
	// Err never quotes the token.
	Err error
}

// checkToken has a token verified. Nobody can guess one, so failures slow their address and lock nothing.
func (c *Conn) checkToken(p *proof) {
	authorizationID, token, err := signin.ParseBearer(p.message)
	if err != nil {
		c.judge(p, signin.Step{Done: true, Err: err})
		return
	}
	askedUnder := c.session.Catalog.Policy
	offload(c, func(done func(Token)) bool { return c.gateway.CheckToken(c.countedAddress(), token, done) }, func(t Token) {
		step := signin.Step{Done: true}
		holders := slices.DeleteFunc(slices.Clone(t.Holders), func(h policy.TokenHolder) bool { return authorizationID != "" && authorizationID != h.Subject })
		switch {
		case errors.Is(t.Err, ErrProviderDown):
			c.end(Overloaded, &cause{"provider_down", t.Err})
			return
		case t.Err != nil:
			step.Err = &cause{"bad_token", t.Err}
		case !c.now.Before(t.Expires):
			step.Err = errTokenExpired
		case len(holders) == 0:
			step.Err = signin.ErrImpersonation
		default:
			step = choose(c.session.Catalog.Policy.TokenCredentials(holders), errAmbiguousToken)
			if step.Credential == nil {
				step.Err = errNoHolder
			}
		}
		// One policy's providers and another's credentials could refuse a token that both accept.
		if step.Err != nil && c.session.Catalog.Policy != askedUnder && c.now.Sub(p.began) < checkTimeout {
			c.checkToken(p)
			return
		}
		p.lapses, p.holders, p.key = t.Expires, holders, t.Key
		c.judge(p, step)
	})
}

// startRenewal begins another sign-in on a connection whose first has a lifetime (KIP-368).
func (c *Conn) startRenewal(mechanism string, version int16) bool {
	r := &c.renewal
	if r.lapses.IsZero() || version == 0 || mechanism != r.mechanism || c.now.Before(r.notBefore) {
		return false
	}
	// The client may not hear the handshake's answer until a long poll ahead of it is over.
	r.notBefore, c.signIn = c.now.Add(minRenewalGap), &signIn{deadline: later(c.now, r.lapses).Add(SignInTimeout)}
	return true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// renewal is what a connection keeps of a sign-in that has a lifetime.
type renewal struct {
	mechanism         string
	lapses, notBefore time.Time
	// key is zero unless the client has shown a token.
	key SigningKey
}

// tokenLapsed leaves a transparent listener's clients to their broker.
func (c *Conn) tokenLapsed() bool {
	return c.signIn == nil && !c.transparent() && c.overdue(c.renewal.lapses)
}

func (c *Conn) keyWithdrawn(key SigningKey) bool {
	return key != SigningKey{} && c.gateway.KeyWithdrawn(c.credential.Provider(), key)
}
