package exchange

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/policy"
)

// RefusedMark starts a name that a broker is given in place of a refused topic's. No topic can have it.
const RefusedMark = "?"

// Resolve finds the topic that a request names, or the error code that a broker's ACLs would give.
func (x *Exchange) Resolve(access policy.Access, byID bool, nameOrID []byte) (*policy.Topic, int16) {
	var t *policy.Topic
	known := true
	if byID {
		t, known = x.Catalog.ByID(x.Subscription, access, policy.TopicID(nameOrID))
	} else {
		t = x.Catalog.ByName(x.Subscription, access, nameOrID)
	}
	switch {
	case t != nil:
		return t, 0
	case x.Transparent() && (!byID || !x.Subscription.Converts(access) || x.Catalog.Exists(policy.TopicID(nameOrID))):
		return x.resolveUnlisted(access, byID, nameOrID), 0
	case known:
		x.RefuseTopic(TopicNotGranted, byID, nameOrID)
		return nil, kerr.TopicAuthorizationFailed.Code
	default:
		x.Attempt.NoteUnknownID()
		x.RefuseTopic(UnknownTopicID, byID, nameOrID)
		return nil, kerr.UnknownTopicID.Code
	}
}

// resolveUnlisted is for a transparent listener, which refuses nothing. It returns nil if the request is to wait for the
// directory, which an unknown id does only if the topic's name decides its quota.
func (x *Exchange) resolveUnlisted(access policy.Access, byID bool, nameOrID []byte) *policy.Topic {
	if !byID {
		return x.Catalog.Unlisted(x.Subscription, access, string(nameOrID), policy.TopicID{})
	}
	if !x.Catalog.Exists(policy.TopicID(nameOrID)) && x.Subscription.HasNamedQuota(access) {
		x.Attempt.NoteUnknownID()
		if x.Attempt.MayRefresh {
			return nil
		}
	}
	return x.Catalog.Unlisted(x.Subscription, access, "", policy.TopicID(nameOrID))
}

// Current returns what t's name means under the present policy, or nil if the subscription may no longer use it.
func (c *Client) Current(t *policy.Topic, direction policy.Access) *policy.Topic {
	current := c.Catalog.ByName(c.Subscription, direction, []byte(t.Name))
	if current == nil && c.Transparent() {
		return c.stillUnlisted(t, direction)
	}
	return current
}

// stillUnlisted is nil for a topic that passed by its id alone, if a schema or a redaction may now apply to it.
func (c *Client) stillUnlisted(t *policy.Topic, direction policy.Access) *policy.Topic {
	if t.Name == "" && c.Subscription.Converts(direction) {
		listed, _ := c.Catalog.ByID(c.Subscription, direction, t.ID)
		if listed != nil && listed.Virtual.Converts(direction) || !c.Catalog.Exists(t.ID) {
			return nil
		}
	}
	return c.Catalog.Unlisted(c.Subscription, direction, t.Name, t.ID)
}
