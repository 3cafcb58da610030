package apis

import (
	"time"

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
	debt = max(debt, x.BudgetThrottle())
	if r, own := wire.NewReader(brokers, false), int32(debt.Milliseconds()); own > max(0, r.Int32()) {
		return wire.AppendInt32(dst, own)
	}
	return append(dst, brokers...)
}
