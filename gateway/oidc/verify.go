package oidc

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/gateway/internal/refresh"
	"github.com/headgate/headgate/policy"
)

// clockSkew is how far a provider's clock may be ahead. It does not extend the expiry, because the client is told that time.
const clockSkew = time.Minute

// algorithms has no symmetric algorithm, because a public key could be used as its shared secret.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// The library's errors are not passed on, since they quote parts of a token.
var (
	errUnreadable  = errors.New("the token is not a JSON Web Token signed with RSA, ECDSA or EdDSA")
	errIssuer      = errors.New("the token's issuer is no identity provider of this listener")
	errAudience    = errors.New("the token is meant for another audience, or has it in another claim than the audienceClaim")
	errNoSubject   = errors.New("the token has no subject, or has it in another claim than the subjectClaim")
	errNoExpiry    = errors.New("the token has no expiry")
	errExpired     = errors.New("the token has expired")
	errNotYetValid = errors.New("the token is not valid yet")
	errSignature   = errors.New("no key that the identity provider publishes has signed the token")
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

// tokenCheck is a token whose claims are valid, and whose signature is still to be verified.
type tokenCheck struct {
	compute   func(job func()) bool
	done      func(auth.Token)
	token     *jwt.JSONWebToken
	claims    jwt.Claims
	allClaims claims
	// providers are those that the token claims to be from. fetchesAtArrival has the number of fetches that each had started when
	// the token arrived.
	providers        []trustedProvider
	fetchesAtArrival []int
}

// validateClaims comes before the signature, so that a token that would be rejected anyway causes no fetch.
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
			c.providers = append(c.providers, p)
			c.fetchesAtArrival = append(c.fetchesAtArrival, p.source.loop.Started())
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

// verifySignature accepts or rejects the token, or waits for a fetch that could change the result. An unknown key may
// just be new, and a client that is rejected does not retry. So a token is rejected for an unknown key only after a fetch
// that started after the token arrived.
func (c *tokenCheck) verifySignature() {
	accepted := auth.Token{Expires: c.claims.Expiry.Time()}
	rejection := errSignature
	header := &c.token.Headers[0]
	var stale *keySource // one whose keys may be older than the token
	var staleFetch int
	for i, p := range c.providers {
		latest := p.source.latest.Load()
		keys := candidateKeys(latest.keys, header)
		signer := slices.IndexFunc(keys, func(key jose.JSONWebKey) bool { return c.token.Claims(key.Key) == nil })
		switch {
		case signer >= 0:
			accepted.Key = signingKeyOf(&keys[signer])
			accepted.Holders = append(accepted.Holders, policy.TokenHolder{Provider: p.Provider, Subject: c.allClaims.text(p.SubjectClaim)})
		case header.KeyID != "" && len(keys) > 0: // The key is known, so the signature is wrong.
		case latest.number <= c.fetchesAtArrival[i]:
			stale, staleFetch = p.source, latest.number
		case latest.err != nil:
			rejection = providerDown(latest.err)
		}
	}
	switch {
	case accepted.Holders != nil:
		c.done(accepted)
	case stale != nil:
		c.waitForNewerKeys(stale, staleFetch)
	default:
		c.done(auth.Token{Err: rejection})
	}
}

func (c *tokenCheck) waitForNewerKeys(source *keySource, lastFetch int) {
	err := source.loop.RequestNewerThan(lastFetch, c.resume)
	switch {
	case errors.Is(err, refresh.ErrAlreadyFinished):
		c.verifySignature()
	case errors.Is(err, refresh.ErrStopped):
		c.done(auth.Token{Err: providerDown(ErrStopped)})
	case err != nil:
		c.done(auth.Token{Err: providerDown(errTooManyWaiting)})
	}
}

func (c *tokenCheck) resume() {
	queued := c.compute(c.verifySignature)
	if !queued {
		c.done(auth.Token{Err: providerDown(errTooManyWaiting)})
	}
}

func providerDown(cause error) error { return fmt.Errorf("%w: %w", auth.ErrProviderDown, cause) }
