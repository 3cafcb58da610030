package auth

import (
	"strings"

	"github.com/headgate/headgate/policy"
)

// Observer follows a SASL exchange between a client and a broker, to learn whose it is and when it is over.
type Observer struct {
	Mechanism string
	// Username is the client's claim until the broker has accepted it. A mechanism that hides it, as GSSAPI does, leaves it empty.
	Username string

	// Err is set by a message that a broker might read otherwise than the gateway. It must not be relayed.
	Err error

	messages int
}

// Readable reports whether the observer can tell when the conversation is over.
func (o *Observer) Readable() bool {
	return o.Mechanism == policy.Plain || o.Mechanism == policy.OAuthBearer || policy.ScramHash(o.Mechanism) != nil
}

// Sent notes a client's message, and reports whether it is one that proves a password.
func (o *Observer) Sent(message []byte) (guess bool) {
	o.messages++
	switch {
	case o.Mechanism == policy.Plain:
		_, o.Username, _ = parsePlain(message)
		return true
	case o.Mechanism == policy.OAuthBearer && o.messages == 1:
		var token string
		_, token, o.Err = ParseBearer(message)
		o.Username = claimedSubject(token)
	case policy.ScramHash(o.Mechanism) != nil && o.messages == 1:
		_, rest, _ := strings.Cut(string(message), ",n=")
		name, attributes, _ := strings.Cut(rest, ",")
		// A user can make any number of delegation tokens, so their ids are not users.
		if !usesDelegationToken(attributes) {
			o.Username = unescapeName.Replace(name)
		}
	case policy.ScramHash(o.Mechanism) != nil:
		return true
	}
	return false
}

// usesDelegationToken reads the attributes of SCRAM's first message as Kafka does: the key is in lower case, its last
// value counts, and that is true in any case of letters.
func usesDelegationToken(attributes string) (uses bool) {
	for attribute := range strings.SplitSeq(attributes, ",") {
		if value, found := strings.CutPrefix(attribute, "tokenauth="); found {
			uses = strings.EqualFold(value, "true")
		}
	}
	return uses
}

// Accepted reports whether a broker's reply, which came with no error, ends the conversation.
func (o *Observer) Accepted(reply []byte) bool {
	if o.Mechanism == policy.OAuthBearer {
		return len(reply) == 0 // a bad token gets a challenge first
	}
	return o.Mechanism == policy.Plain || o.Readable() && o.messages == 2
}

// Begun reports whether the client has sent any message.
func (o *Observer) Begun() bool { return o.messages > 0 }
