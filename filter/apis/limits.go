package apis

import (
	"errors"
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

const (
	// MaxProduceThrottle caps the throttle time of a Produce answer. A client that sleeps is not waiting for an answer, so
	// the more of its wait that it spends asleep, the further it is from a timeout.
	MaxProduceThrottle = 30 * time.Second
	// MaxFetchThrottle is short, since some clients' heartbeats wait out the throttle time too.
	MaxFetchThrottle = time.Second
	// A throttled Fetch is held as long as its client would wait for records, within these bounds.
	minFetchHold, maxFetchHold = 50 * time.Millisecond, 30 * time.Second
)

// ErrThrottled asks for the same request again after the session's Delay.
var ErrThrottled = errors.New("the request waits for a quota")

// Limits is told what a session uses, and says when it must wait.
type Limits interface {
	// Wait is how long it is until t may be produced to or fetched. Within one call of Request its answer stays the same.
	Wait(t *policy.Topic, direction policy.Access) time.Duration
	// FetchSize is the most that a Fetch of t, whose wait is over, may ask for.
	FetchSize(t *policy.Topic) int
	// AddPartitions counts more partitions under t's quota, and returns how many this call of Request has counted there.
	AddPartitions(t *policy.Topic, more int) int
	// Debt is how long the next request for t would wait.
	Debt(t *policy.Topic, direction policy.Access) time.Duration
	// Carry counts traffic that has passed.
	Carry(t *policy.Topic, direction policy.Access, messages, bytes int64)
	// NoteProducer counts a producer id.
	NoteProducer(id int64)
	// ProducerWait is how long a request that is asking for a producer id waits, or a Produce that could bring a new one.
	ProducerWait(asking bool) time.Duration
	// ShouldInspect says whether to read the next batch's records. After InspectAll it says so of every batch, for a long time.
	ShouldInspect() bool
	InspectAll()
	// LearnTransaction takes the coordinator's word on a transactional id's producer id. UseTransaction reports whether
	// that is the id which a write has. Both take the transactional id as Kafka has it.
	LearnTransaction(id string, producerID int64)
	UseTransaction(id []byte, producerID int64) bool
	// MayUse reports whether the subscription has room for a consumer group or transactional id.
	MayUse(kind budget.IDKind, id string) bool
}

// Refusal says why a request was answered with an error, in whole or in part. It is zero if none was.
type Refusal struct {
	// Reason is one of the constants below.
	Reason string
	// Topic is the configured name of the virtual topic, if there is one, and Asked what the client wrote.
	Topic, Asked string
	// Detail may say more. It holds nothing of a record.
	Detail string
}

// The reasons for a refusal, beside the name of each policy.Resource.
const (
	TopicNotGranted         = "topic_not_granted"
	UnknownTopicID          = "unknown_topic_id"
	APIWithheld             = "api_withheld"
	RequestTooLarge         = "request_too_large"
	TooManyConsumerGroups   = "too_many_consumer_groups"
	TooManyTransactionalIDs = "too_many_transactional_ids"
	TransactionTooLong      = "transaction_too_long"
	NoProduceGrant          = "no_produce_grant"
	BadRegex                = "bad_regex"
	WeakAcks                = "weak_acks"
	InvalidRecord           = "invalid_record"
	RecordsTooLarge         = "records_too_large"
	SchemaUnavailable       = "schema_unavailable"
	RecordWithheld          = "record_withheld"
	BatchTooLarge           = "batch_too_large"
	BadBatch                = "bad_batch"
	ForeignProducerID       = "foreign_producer_id"
	CoordinatorUnavailable  = "coordinator_unavailable"
)

func (s *Session) refuse(reason, topic, asked string) {
	if s.Refusal.Reason == "" {
		s.Refusal = Refusal{Reason: reason, Topic: topic, Asked: asked[:min(len(asked), policy.MaxTopicName)]}
	}
}

// mayUse is asked by the requests that make a broker remember an id, before they rewrite it.
func (s *Session) mayUse(kind budget.IDKind, id string) bool {
	if len(id) > MaxIDLength || s.Limits.MayUse(kind, id) {
		return true // one that is too long ends the connection instead
	}
	s.refuse([...]string{budget.ConsumerGroup: TooManyConsumerGroups, budget.TransactionalID: TooManyTransactionalIDs}[kind], "", id)
	return false
}

func (s *Session) throttle(wait time.Duration) error {
	s.Delay = wait
	if wait > 0 {
		return ErrThrottled
	}
	return nil
}

// count follows the records of a topic that is being passed on. It sees each part before that is consumed.
func (s *Session) count(w *walk, e *wire.Editor, part *wire.Part, direction policy.Access) {
	if w.counting == nil {
		return
	}
	if part.Kind == wire.Records {
		if w.topic == nil {
			w.batches.Scan(e, part.Size)
			w.recordBytes += int64(part.Size)
		}
		return
	}
	s.carry(w, direction)
}

// carry reports the whole partitions that have been counted since it last did.
func (s *Session) carry(w *walk, direction policy.Access) {
	if w.recordBytes == 0 {
		return
	}
	if direction == policy.Consume {
		w.recordBytes = w.batches.Bytes
		w.fetched = w.fetched || w.recordBytes > 0
	}
	s.Limits.Carry(w.counting, direction, w.batches.Messages, w.recordBytes)
	w.batches.Restart()
	w.recordBytes = 0
}

// CutOff reports what has passed of the partitions that a connection's end leaves unfinished. A client can read the
// records that it has been sent, and the broker has had to take those that it sent.
func (s *Session) CutOff() {
	if s.Room == nil {
		return
	}
	s.in.batches.CountUnfinished()
	s.carry(&s.in, policy.Produce)
	s.out.batches.CountUnfinished()
	s.carry(&s.out, policy.Consume)
}

// stride passes on the partitions that need no edit, if they come next.
func (s *Session) stride(w *walk, e *wire.Editor, direction policy.Access) {
	switch {
	case w.dropping || w.refusing || w.topic != nil || w.partitionSize > 0 || w.waiting != nil || !w.AtPartition():
	case w.counting == nil:
		w.plainRecords = w.Stride(e, nil) > 0 || w.plainRecords
	default:
		s.carry(w, direction)
		w.recordBytes = int64(w.Stride(e, &w.batches))
		s.carry(w, direction)
	}
}

// throttleTime is how long the client should rest after an answer for these topics.
// A Fetch takes the least of its topics' debts, so that one topic's quota does not slow the others.
func (s *Session) throttleTime(topics routes, direction policy.Access) (debt time.Duration) {
	for i, t := range topics {
		var own time.Duration
		if t.Virtual.Quota(direction).Limits() {
			own = s.Limits.Debt(t, direction)
		}
		if direction == policy.Produce {
			debt = max(debt, min(own, MaxProduceThrottle))
		} else if i == 0 || own < debt {
			debt = min(own, MaxFetchThrottle)
		}
	}
	return debt
}

// appendThrottleTime tells the client the broker's figure, or the gateway's if that is larger.
func (s *Session) appendThrottleTime(dst []byte, x *Exchange, brokers []byte) []byte {
	var debt time.Duration
	switch {
	case x.share == nil:
		debt = s.throttleTime(x.routes, x.direction())
	case len(x.share.going) == 0:
		debt = x.share.idle
	default:
		debt = s.throttleTime(x.share.going, policy.Consume)
	}
	debt = max(debt, s.budgetThrottle(x))
	if r, own := wire.NewReader(brokers, false), int32(debt.Milliseconds()); own > max(0, r.Int32()) {
		return wire.AppendInt32(dst, own)
	}
	return append(dst, brokers...)
}
