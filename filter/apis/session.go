// Package apis says what happens to each Kafka request of a signed-in client, and to its answer: which names change,
// what is refused, and what is never shown.
package apis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// Limits on a signed-in client's requests.
const (
	// MaxDiscardedSize is the largest Produce that is read to its end in order to be told that it is too large.
	MaxDiscardedSize = 256 << 20
	// MaxRequestSize is for every API but Produce. kmsg allocates by the counts that a request claims, so this is kept small.
	MaxRequestSize = 2 << 20
	// MaxEntries counts the topics, partitions and other list entries of one request.
	MaxEntries = 1 << 16
	// MaxIDLength is for consumer group and transactional ids.
	MaxIDLength = 1024
	// MaxFetchBytes caps what one Fetch asks for. The broker still returns a first batch that is larger.
	MaxFetchBytes = 16 << 20

	// maxRewrittenSize is for a request once it has its source names and stored ids.
	maxRewrittenSize = 2 * MaxRequestSize
)

var (
	// ErrNeedsBroker asks for the same request again once there is a broker connection.
	ErrNeedsBroker = errors.New("the request needs a broker connection")
	// ErrNeedsLookup asks for the same request or answer again once the directory has been refreshed.
	ErrNeedsLookup = errors.New("the request names a topic id that the directory does not know")
	// ErrLimit is wrapped by the errors for requests past one of the limits.
	ErrLimit = errors.New("over a limit")

	errTooManyEntries = fmt.Errorf("%w: the request lists more than %d topics, partitions and other entries", ErrLimit, MaxEntries)
	errIDTooLong      = fmt.Errorf("%w: a consumer group or transactional id has more than %d bytes", ErrLimit, MaxIDLength)
)

// Session relays the requests of one signed-in connection. The connection keeps its exported fields current.
type Session struct {
	*Room

	Catalog      *policy.Catalog
	Subscription *policy.Subscription
	Limits       Limits
	Charges      *budget.Charges
	Schemas      Schemas
	Now          time.Time
	// BrokerReady says that requests can be sent on.
	BrokerReady bool
	// MayWait lets a request or an answer wait for the directory rather than be told that a topic id is unknown.
	MayWait bool
	// SlowReader says that the client may be slow to read its answers.
	SlowReader bool
	// Stale is set when a request or an answer suggests that the directory is behind the cluster.
	Stale bool
	// Waited is how long the request in hand has been throttled, and Delay what ErrThrottled asks for now.
	Waited, Delay time.Duration
	// Refusal describes the request that was consumed last.
	Refusal Refusal

	oversized    repeats
	regexMember  regexMember
	translated   translatedRegex
	coordinator  lastCoordinator
	shareSession shareSession
	waiting      waitingPartitions
	offsets      notedOffsets
	// These describe the request in hand.
	inHand                    *Exchange
	declared                  declared
	idTooLong, unknownTopicID bool
}

// Request consumes the request at the front of e, and sends on what is permitted. After wire.ErrShort, ErrThrottled,
// ErrOverBudget or an error that says what the request needs, it is called again with the same exchange. Any other error
// ends the connection; the broker has then not been sent a request that it can act on.
func (s *Session) Request(x *Exchange, e *wire.Editor) error {
	s.inHand, s.declared, s.idTooLong, s.unknownTopicID = x, declared{}, false, false
	if !s.in.streaming {
		if err := s.startRequest(x); err != nil {
			return err
		}
	}
	if err := x.handler.request(s, x, e); err != nil {
		return err
	}
	if s.Refusal.Reason == "" && x.batchRefusal.Reason != "" {
		s.Refusal = x.nameBatchRefusal()
	}
	s.summarizeRefused(x)
	s.spend(0, x.charged.deferred)
	if x.cost.movesRecords {
		s.chargeRequest(x)
	}
	return nil
}

// startRequest finds the request's handler and cost.
func (s *Session) startRequest(x *Exchange) error {
	h := x.Header
	s.Refusal = Refusal{}
	most := min(s.Catalog.Policy.Security.MaxRequestSize, MaxRequestSize)
	if h.Key == kmsg.Produce.Int16() {
		most = MaxDiscardedSize
	} else if s.transparent() && !x.Fetches() { // nothing is decoded
		most = s.Catalog.Policy.Security.MaxRequestSize
	}
	if h.Size-wire.SizeBytes > most {
		return fmt.Errorf("%w: the request has more than %d bytes", ErrLimit, most)
	}
	switch {
	case s.transparent():
		x.handler = transparentHandler(h.Key, h.Version)
		if x.handler == nil {
			return ErrNotOffered
		}
		x.cost = cmp.Or(table[h.Key].cost, fannedOut)
	case !Offers(s.Catalog.Cluster, h.Key, h.Version):
		x.handler = withheldHandler{}
	default:
		x.handler, x.cost = table[h.Key].handler, table[h.Key].cost
	}
	return s.begin(x)
}

// Response consumes the broker's answer to x, which has size bytes, and sends on what the client may see.
// After wire.ErrShort, ErrNeedsLookup or ErrNeedsConversion it is called again.
func (s *Session) Response(x *Exchange, size int, e *wire.Editor) error {
	return x.handler.response(s, x, size, e)
}

// Incoming is how much of a request that is passing through has yet to pass. It is zero if none is.
func (s *Session) Incoming() int {
	if !s.in.streaming {
		return 0
	}
	return max(1, s.in.Left())
}

// StreamingResponse reports whether the answer in progress is passing through rather than being held.
func (s *Session) StreamingResponse() bool { return s.out.streaming }

// MayFinish reports whether the policy still allows an exchange that is under way. A write that the broker has in full is
// past stopping, so its answer is always allowed.
func (s *Session) MayFinish(x *Exchange, whole bool) bool {
	return whole && !x.Fetches() || !whole && !s.in.streaming ||
		!slices.ContainsFunc(x.routes, func(t *policy.Topic) bool { return s.revoked(t, x.direction()) })
}

// revoked counts a topic that has gained a schema or a redaction too, since its records may be streaming.
func (s *Session) revoked(t *policy.Topic, direction policy.Access) bool {
	now := s.current(t, direction)
	return now == nil || now.Source != t.Source || now.Virtual.Converts(direction) && !t.Virtual.Converts(direction)
}

// current returns what the subscription now holds under t's name, or nil.
func (s *Session) current(t *policy.Topic, direction policy.Access) *policy.Topic {
	now := s.Catalog.ByName(s.Subscription, direction, []byte(t.Name))
	if now == nil && s.transparent() {
		return s.stillUnlisted(t, direction)
	}
	return now
}

// resolve finds the topic that a request names, or the error code that a broker's ACLs would give.
func (s *Session) resolve(access policy.Access, byID bool, nameOrID []byte) (*policy.Topic, int16) {
	var t *policy.Topic
	known := true
	if byID {
		t, known = s.Catalog.ByID(s.Subscription, access, policy.TopicID(nameOrID))
	} else {
		t = s.Catalog.ByName(s.Subscription, access, nameOrID)
	}
	switch {
	case t != nil:
		return t, 0
	case s.transparent() && (!byID || !s.Subscription.Converts(access) || s.Catalog.Exists(policy.TopicID(nameOrID))):
		return s.resolveTransparent(access, byID, nameOrID), 0
	case known:
		s.refuseTopic(TopicNotGranted, byID, nameOrID)
		return nil, kerr.TopicAuthorizationFailed.Code
	default:
		s.Stale, s.unknownTopicID = true, true
		s.refuseTopic(UnknownTopicID, byID, nameOrID)
		return nil, kerr.UnknownTopicID.Code
	}
}

func (s *Session) refuseTopic(reason string, byID bool, nameOrID []byte) {
	if s.Refusal.Reason != "" {
		return
	}
	asked := string(nameOrID)
	if byID {
		asked = s.Catalog.NameOf(policy.TopicID(nameOrID))
	}
	s.refuse(reason, s.Catalog.Published(byID, nameOrID), asked)
}

func (s *Session) needsLookup() bool { return s.unknownTopicID && s.MayWait }

// store rewrites a consumer group or transactional id for the broker.
func (s *Session) store(id *string) {
	s.idTooLong = s.idTooLong || len(*id) > MaxIDLength
	*id = s.Subscription.StoredID(*id)
}

// unstore rewrites an id for the client, and reports false if it is another's.
func (s *Session) unstore(id *string) (own bool) {
	*id, own = s.Subscription.ClientID(*id)
	return own
}
