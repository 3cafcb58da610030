package auth

import (
	"cmp"
	"errors"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

// FailureDelay is the least that a failed authentication takes, whatever the cause. It is Kafka's own default.
const FailureDelay = 100 * time.Millisecond

var (
	// ErrSuspended is for a client that names a credential of a suspended subscription.
	ErrSuspended = reason.Errorf("suspended", "the subscription is suspended")

	errLocked          = reason.Errorf("locked", "the username is locked")
	errTooManyAttempts = reason.Errorf("backoff", "too many attempts with this username are waiting out their backoff")
	errOtherPrincipal  = reason.Errorf("other_principal", "the client authenticated again as someone else")
)

func (m *Machine) attempt(c Conditions) lockout.Attempt {
	username := m.proof.username
	return lockout.Attempt{Username: username, Exists: c.Policy.Credential(username) != nil, Address: clientip.AddressOf(c.Address)}
}

// judge turns a step of the conversation into a result, and counts a finished conversation towards a lockout.
func (m *Machine) judge(step Step, c Conditions) Result {
	if !step.Done {
		return Result{Outcome: Challenge, Reply: step.Reply}
	}
	principal, err := m.principal(step, c)
	named := step.Credential
	if named == nil && m.renews == nil {
		named = m.suspendedCredential(c)
		if named != nil {
			err = ErrSuspended
		}
	}

	verdict := m.lockouts.Decide(m.attempt(c), err == nil, &c.Policy.Security, c.Now)
	until := c.Now.Add(verdict.Wait)
	switch verdict.Outcome {
	case lockout.Accepted:
		return Result{Outcome: Accepted, Until: until, Reply: step.Reply, Principal: principal, Named: named}
	case lockout.TooManyWaiting:
		return Result{Outcome: TooManyAttempts, Named: named, Err: errTooManyAttempts}
	}

	until = until.Add(max(0, FailureDelay-c.Now.Sub(m.proof.began)))
	rejected := Result{Outcome: Rejected, Until: until, Named: named, Err: err, Locks: verdict.Locks}
	switch {
	case verdict.Outcome == lockout.Locked:
		rejected.Err, rejected.ClientMessage = errLocked, "Authentication failed: too many failed attempts; try again later"
	case m.mechanism == policy.OAuthBearer:
		rejected.ClientMessage = "Authentication failed: invalid token"
	default:
		rejected.ClientMessage = "Authentication failed: invalid username or password"
	}
	return rejected
}

// principal is whom a finished conversation has proved the client to be.
func (m *Machine) principal(step Step, c Conditions) (Principal, error) {
	credential := cmp.Or(m.renews, step.Credential)
	switch {
	case errors.Is(step.Err, ErrUnknownUser):
		return Principal{}, reason.Wrap("unknown_username", step.Err)
	case errors.Is(step.Err, ErrWrongPassword):
		return Principal{}, reason.Wrap("wrong_password", step.Err)
	case step.Err != nil:
		return Principal{}, step.Err
	case step.Credential == nil:
		return Principal{}, ErrCredentialRemoved
	case step.Credential.Username != credential.Username:
		return Principal{}, errOtherPrincipal
	}
	principal := Principal{Credential: credential, Mechanism: m.mechanism, Expires: m.proof.expires, Key: m.proof.key}
	err := principal.Recheck(c)
	if errors.Is(err, ErrCredentialRemoved) {
		// It was valid when the conversation began, and the client may have a valid one under the new policy.
		// So this is no failure. The caller's own recheck closes the client, which tries again.
		return principal, nil
	}
	return principal, err
}

// suspendedCredential is the credential of a suspended subscription that the proof names, or nil.
func (m *Machine) suspendedCredential(c Conditions) *policy.Credential {
	suspended := c.Policy.Suspended()
	return cmp.Or(append(suspended.TokenCredentials(m.proof.holders), suspended.Credential(m.proof.username), suspended.ListenerCredential(""))...)
}

// choose takes the first of the credentials that one proof fits, and fails it if they are not all one subscription's.
func choose(credentials []*policy.Credential, ambiguous error) Step {
	step := Step{Done: true}
	for _, credential := range credentials {
		if step.Credential == nil {
			step.Credential = credential
		} else if credential.Subscription != step.Credential.Subscription {
			step.Err = ambiguous
		}
	}
	return step
}
