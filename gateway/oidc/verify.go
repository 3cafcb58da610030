package oidc

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/auth"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/headgate/headgate/policy"
)

// clockSkew is how far a provider's clock may be ahead. Expiry gets no such grace, since the client is told when it is.
const clockSkew = time.Minute

// algorithms has none that shares a secret, which a published key could be passed off as.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// The library's errors are not passed on, since they quote parts of a token.
var (
	errUnreadable = errors.New("the token is not a JSON Web Token signed with RSA, ECDSA or EdDSA")
	errIssuer     = errors.New("the token's issuer is no identity provider of this listener")
	errAudience   = errors.New("the token is meant for another audience, or has it in another claim than the audienceClaim")
	errNoSubject  = errors.New("the token has no subject, or has it in another claim than the subjectClaim")
	errNoExpiry   = errors.New("the token has no expiry")
	errExpired    = errors.New("the token has expired")
	errNotYetValid      = errors.New("the token is not valid yet")
	errSignature  = errors.New("no key that the identity provider publishes has signed the token")
)

// Verifier checks the tokens of one policy's providers.
type Verifier struct {
	keyring  *Keyring
	byIssuer map[string][]trustedProvider
}

type trustedProvider struct {
	policy.Provider
	source *keySource
}

// Check implements the CheckToken of [filter.Gateway]. The work is done in jobs for compute, which reports false when it has too many.
func (v *Verifier) Check(token string, compute func(job func()) bool, done func(auth.Token)) bool {
	return compute(func() {
		c, err := v.validateClaims(token)
		if err != nil {
			done(auth.Token{Err: err})
			return
		}
		c.compute, c.done = compute, done
		c.verifySignature()
	})
}

// tokenCheck is a token whose claims would do, on its way to a verdict on its signature.
type tokenCheck struct {
	compute func(job func()) bool
	done    func(auth.Token)
	token   *jwt.JSONWebToken
	claims  jwt.Claims
	allClaims   claims
	// providers are those that it claims to be from, and begun how many fetches each one's source had started by then.
	providers []trustedProvider
	fetchesAtArrival     []int
}

// validateClaims looks at the claims before the signature, so that a token that would fail anyway sets off no fetch.
func (v *Verifier) validateClaims(token string) (*tokenCheck, error) {
	parsed, err := jwt.ParseSigned(token, algorithms)
	c := &tokenCheck{token: parsed}
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&c.claims, &c.allClaims) != nil {
		return nil, errUnreadable
	}
	audienceMatches := false
	for _, p := range v.byIssuer[c.claims.Issuer] {
		if !c.allClaims.contains(p.AudienceClaim, p.Audience) {
			continue
		}
		audienceMatches = true
		if c.allClaims.text(p.SubjectClaim) != "" {
			_, begun := p.source.state()
			c.providers, c.fetchesAtArrival = append(c.providers, p), append(c.fetchesAtArrival, begun)
		}
	}
	switch now := time.Now(); {
	case v.byIssuer[c.claims.Issuer] == nil:
		return nil, errIssuer
	case !audienceMatches:
		return nil, errAudience
	case c.providers == nil:
		return nil, errNoSubject
	case c.claims.Expiry == nil:
		return nil, errNoExpiry
	case !now.Before(c.claims.Expiry.Time()):
		return nil, errExpired
	case now.Add(clockSkew).Before(c.claims.NotBefore.Time()):
		return nil, errNotYetValid
	}
	return c, nil
}

// verifySignature gives the verdict, unless a fetch could change it. A key that is unknown may only be new, and clients give up
// when they are refused, so it takes keys fetched after the token came to refuse it for that.
func (c *tokenCheck) verifySignature() {
	verdict, rejection := auth.Token{Expires: c.claims.Expiry.Time()}, errSignature
	header := &c.token.Headers[0]
	var wait func() error
	for i, p := range c.providers {
		latest, _ := p.source.state()
		keys := candidateKeys(latest.keys, header)
		signer := slices.IndexFunc(keys, func(key jose.JSONWebKey) bool { return c.token.Claims(key.Key) == nil })
		switch {
		case signer >= 0:
			verdict.Key = signingKeyOf(&keys[signer])
			verdict.Holders = append(verdict.Holders, policy.TokenHolder{Provider: p.Provider, Subject: c.allClaims.text(p.SubjectClaim)})
		case header.KeyID != "" && len(keys) > 0:
		case latest.fetch <= c.fetchesAtArrival[i]:
			wait = func() error { return p.source.await(latest, c.resume) }
		case latest.err != nil:
			rejection = providerDown(latest.err)
		}
	}
	switch {
	case verdict.Holders != nil:
		c.done(verdict)
	case wait == nil:
		c.done(auth.Token{Err: rejection})
	default:
		if err := wait(); errors.Is(err, errOvertaken) {
			c.verifySignature()
		} else if err != nil {
			c.done(auth.Token{Err: providerDown(err)})
		}
	}
}

func (c *tokenCheck) resume() {
	if !c.compute(c.verifySignature) {
		c.done(auth.Token{Err: providerDown(errTooManyWaiting)})
	}
}

func providerDown(cause error) error { return fmt.Errorf("%w: %w", auth.ErrProviderDown, cause) }
