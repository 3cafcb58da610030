package auth

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/xdg-go/scram"

	"github.com/headgate/headgate/policy"
)

// NewIdentity returns the gateway's own credentials for a cluster.
//
// franz-go's SCRAM hashes the password for every connection. This one keeps the result, so that once the directory has
// authenticated, no step is slow enough to delay traffic.
func NewIdentity(mechanism, username, password string) (sasl.Mechanism, error) {
	if mechanism == policy.Plain {
		return plain.Auth{User: username, Pass: password}.AsMechanism(), nil
	}
	hash := policy.ScramHash(mechanism)
	if hash == nil {
		return nil, fmt.Errorf("%q is not a SASL mechanism that the gateway speaks", mechanism)
	}
	client, err := hash.NewClientUnprepped(username, password, "")
	if err != nil {
		return nil, fmt.Errorf("preparing %s: %w", mechanism, err)
	}
	return scramIdentity{mechanism, client}, nil
}

type scramIdentity struct {
	mechanism string
	client    *scram.Client
}

func (s scramIdentity) Name() string { return s.mechanism }

func (s scramIdentity) Authenticate(context.Context, string) (sasl.Session, []byte, error) {
	conversation := s.client.NewConversation()
	first, err := conversation.Step("")
	return scramSession{conversation}, []byte(first), err
}

type scramSession struct{ conversation *scram.ClientConversation }

func (s scramSession) Challenge(message []byte) (done bool, reply []byte, err error) {
	next, err := s.conversation.Step(string(message))
	return s.conversation.Done(), []byte(next), err
}
