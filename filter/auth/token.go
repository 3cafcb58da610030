package auth

import (
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

var (
	// ErrProviderDown is wrapped by the error for a token that cannot be verified for now. Its client is closed, and retries.
	ErrProviderDown = errors.New("the identity provider's keys cannot be fetched")

	errUnknownHolder  = reason.Errorf("unknown_token_holder", "the token is valid, and no credential names its subject")
	errAmbiguousToken = reason.Errorf("ambiguous_token", "the token's audiences match credentials of more than one subscription")
)

// SigningKey identifies the key that signed a token.
type SigningKey [sha256.Size]byte

// Token is the result of verifying a bearer token.
type Token struct {
	// Holders has one for each provider that accepts the token. There are several when it has the audience of each.
	Holders []policy.TokenHolder
	Expires time.Time
	Key     SigningKey
	// Err never quotes the token.
	Err error
}

// checkToken has a token verified. Nobody can guess one, so failures slow their address and lock no username.
func (m *Machine) checkToken(c Conditions) Result {
	authorizationID, text, err := ParseBearer(m.proof.message)
	if err != nil {
		return m.judge(Step{Done: true, Err: err}, c)
	}
	checkedUnder := c.Policy
	running := m.newCheck()
	accepted := m.checker.CheckToken(clientip.AddressOf(c.Address), text, func(token Token) {
		m.endCheck(running, func(c Conditions) Result { return m.judgeToken(token, authorizationID, checkedUnder, c) })
	})
	return checking(accepted, c.Now)
}

func (m *Machine) judgeToken(token Token, authorizationID string, checkedUnder *policy.Policy, c Conditions) Result {
	if errors.Is(token.Err, ErrProviderDown) {
		return Result{Outcome: Unavailable, Err: reason.Wrap("provider_down", token.Err)}
	}
	token.Holders = slices.DeleteFunc(slices.Clone(token.Holders), func(holder policy.TokenHolder) bool {
		return authorizationID != "" && authorizationID != holder.Subject
	})
	step := tokenStep(token, c)
	// One policy's providers and another's credentials could refuse a token that both policies accept.
	if step.Err != nil && c.Policy != checkedUnder && c.Now.Sub(m.proof.began) < CheckTimeout {
		return m.checkToken(c)
	}
	m.proof.expires, m.proof.holders, m.proof.key = token.Expires, token.Holders, token.Key
	return m.judge(step, c)
}

func tokenStep(token Token, c Conditions) Step {
	switch {
	case token.Err != nil:
		return Step{Done: true, Err: reason.Wrap("bad_token", token.Err)}
	case !c.Now.Before(token.Expires):
		return Step{Done: true, Err: ErrTokenExpired}
	case len(token.Holders) == 0:
		return Step{Done: true, Err: ErrImpersonation}
	}
	step := choose(c.Policy.TokenCredentials(token.Holders), errAmbiguousToken)
	if step.Credential == nil {
		step.Err = errUnknownHolder
	}
	return step
}
