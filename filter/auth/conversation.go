package auth

import (
	"errors"

	"github.com/headgate/headgate/policy"
)

// Why a authentication failed. These are for the operator: a client is told the same whichever it was.
var (
	ErrUnknownUser   = errors.New("unknown username")
	ErrWrongPassword = errors.New("wrong password")
	ErrImpersonation = errors.New("the authorization id is not the username")
	ErrWrongNonce    = errors.New("wrong SCRAM nonce, which librdkafka sends before 2.6.1; such a client can use PLAIN")
	ErrMalformed     = errors.New("malformed SASL message")
)

// Lookup returns the credential with that username, or nil.
type Lookup func(username string) *policy.Credential

// Conversation is the gateway's side of one client's SASL exchange.
type Conversation interface {
	// Claim tells whom the next message is about, and whether it is the last. It proves nothing.
	Claim(message []byte) (username string, last bool)
	// Step answers the client's next message.
	Step(message []byte) Step
	// Slow reports whether a step hashes a password, and so must not run where traffic waits for it.
	Slow() bool
}

// Step is the outcome of one message.
type Step struct {
	// Reply is for the client, unless Err is set.
	Reply []byte
	// Done ends the conversation: with a nil Err, the client has proved that it holds Credential.
	Done bool
	Err  error
	// Credential is the one that the client named, if there is one.
	Credential *policy.Credential
}

// Start returns nil for a mechanism that the gateway does not support.
func Start(mechanism string, lookup Lookup) Conversation {
	if mechanism == policy.Plain {
		return plainConversation{lookup}
	}
	if hash := policy.ScramHash(mechanism); hash != nil {
		return startScram(mechanism, hash, lookup)
	}
	return nil
}

// claim is who a client says it is.
type claim struct {
	username   string
	credential *policy.Credential
}

// verifier gives an unknown user a decoy, so that both kinds of failure do the same work.
func (c claim) verifier() policy.Verifier {
	decoy := policy.DecoyVerifier(c.username)
	if c.credential == nil {
		return decoy
	}
	return c.credential.Verifier
}

func (c claim) accepts(password string) bool {
	if c.credential == nil {
		return c.verifier().Accepts(password)
	}
	return c.credential.Accepts(password)
}

func (c claim) judge(proved bool, authorizationID string, reply []byte) Step {
	switch {
	case c.credential == nil:
		return c.fail(ErrUnknownUser)
	case !proved:
		return c.fail(ErrWrongPassword)
	case authorizationID != "" && authorizationID != c.username:
		return c.fail(ErrImpersonation)
	}
	return Step{Reply: reply, Done: true, Credential: c.credential}
}

func (c claim) fail(why error) Step {
	return Step{Done: true, Err: why, Credential: c.credential}
}
