package auth

import (
	"strings"

	"github.com/xdg-go/scram"
)

// scramConversation is RFC 5802, without channel binding, as Kafka has it.
type scramConversation struct {
	server *scram.ServerConversation
	who    claim
	nonce  string // the attribute, once the client has been challenged
}

func startScram(mechanism string, hash scram.HashGeneratorFcn, lookup Lookup) Conversation {
	c := &scramConversation{}
	server, err := hash.NewServer(func(username string) (scram.StoredCredentials, error) {
		c.who = claim{username, lookup(username)}
		return c.who.verifier().Scram(mechanism), nil
	})
	if err != nil {
		return nil
	}
	c.server = server.NewConversation()
	return c
}

func (*scramConversation) Slow() bool { return false }

func (c *scramConversation) Claim([]byte) (string, bool) { return c.who.username, c.nonce != "" }

func (c *scramConversation) Step(message []byte) Step {
	// The library's errors quote the client's message, so they go no further.
	reply, err := c.server.Step(string(message))
	switch {
	case c.nonce != "" && !strings.Contains(string(message), ","+c.nonce+","):
		return c.who.fail(ErrWrongNonce)
	case c.nonce != "":
		return c.who.judge(err == nil && c.server.Valid(), c.server.AuthzID(), []byte(reply))
	case err != nil:
		return c.who.fail(ErrMalformed)
	}
	c.nonce, _, _ = strings.Cut(reply, ",")
	return Step{Reply: []byte(reply), Credential: c.who.credential}
}
