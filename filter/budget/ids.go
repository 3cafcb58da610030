package budget

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/headgate/headgate/filter/internal/leaky"
	"github.com/headgate/headgate/filter/lru"
	"github.com/headgate/headgate/policy"
)

const (
	// IDWindow is how long a consumer group or transactional id counts after its last use.
	IDWindow = 24 * time.Hour
	// producerIDBurst is how many minutes' worth of new producer ids may come at once.
	producerIDBurst = 10
	// maxProducerIDWait is the most minutes that a new producer is made to wait.
	maxProducerIDWait = 60
	// ProducerIDRecovery is the longest that the rate limit on new producer IDs takes to refill.
	ProducerIDRecovery = (producerIDBurst + maxProducerIDWait) * time.Minute
)

// IDKind is a kind of name that brokers keep state for.
type IDKind uint8

// The kinds of id.
const (
	ConsumerGroup IDKind = iota
	TransactionalID
)

var idSeed = maphash.MakeSeed()

// IDTracker counts an account's consumer groups, transactional IDs and producer IDs, for each of which brokers keep state.
// The zero value is ready to use.
type IDTracker struct {
	mutex        sync.Mutex
	lastUsed     [2]*lru.Table[uint64, time.Time] // by kind and hash
	producers    *lru.Table[int64, struct{}]
	newProducers leaky.Counter
}

// MayUse reports whether the subscription may use an id: one that it has used lately, or a new one within its limit.
func (t *IDTracker) MayUse(kind IDKind, id string, limit int, now time.Time) bool {
	if limit == policy.Unlimited {
		return true
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.lastUsed[kind] == nil {
		t.lastUsed[kind] = lru.New[uint64, time.Time](policy.Unlimited)
	}
	used := t.lastUsed[kind]
	hash := maphash.String(idSeed, id)
	dropExpiredIDs(used, now)
	if !used.Contains(hash) && used.Len() >= limit {
		return false
	}
	used.Add(hash, now)
	return true
}

func dropExpiredIDs(lastUsed *lru.Table[uint64, time.Time], now time.Time) {
	for {
		_, usedAt, found := lastUsed.GetOldest()
		if !found || now.Sub(usedAt) <= IDWindow {
			return
		}
		lastUsed.RemoveOldest()
	}
}

// NoteProducer counts a producer ID if it is new, and reports whether it was. A client can invent one without asking a
// broker, so those in record batches count too.
func (t *IDTracker) NoteProducer(id int64, perMinute int, now time.Time) (isNew bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.producers == nil {
		t.producers = lru.New[int64, struct{}](lru.DefaultSize)
	}
	if _, known := t.producers.Get(id); known {
		return false
	}
	t.producers.Add(id, struct{}{})
	level := t.newProducers.Drain(float64(perMinute)/60, now)
	t.newProducers.Level = min(level+1, (producerIDBurst+maxProducerIDWait)*float64(perMinute))
	return true
}

// ProducerWait is how long it is until the subscription may use another new producer ID.
func (t *IDTracker) ProducerWait(perMinute int, now time.Time) time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	rate := float64(perMinute)
	over := t.newProducers.Drain(rate/60, now) + 1 - producerIDBurst*rate
	return time.Duration(max(0, over) / rate * float64(time.Minute))
}
