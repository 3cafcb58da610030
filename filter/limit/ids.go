package limit

import (
	"hash/maphash"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// IDWindow is how long a consumer group or transactional id counts after its last use.
	IDWindow = 24 * time.Hour
	// producerIDBurst is how many minutes' worth of new producer ids may come at once.
	producerIDBurst = 10
	// producerIDDebt is the most minutes that new producers are made to wait.
	producerIDDebt = 60
)

// IDKind is a kind of name that brokers keep state for.
type IDKind uint8

// The kinds of id.
const (
	ConsumerGroup IDKind = iota
	TransactionalID
)

var idSeed = maphash.MakeSeed()

// ids is what a subscription has made the brokers remember. Its tables are made when first needed.
type ids struct {
	lastUsed     [2]*table[uint64, time.Time] // by kind and hash
	producers    *table[int64, struct{}]
	newProducers leaky
}

// MayUse reports whether the subscription may use an id: one that it has used lately, or a new one within its limit.
func (a *Account) MayUse(kind IDKind, id string, limit int, now time.Time) bool {
	if limit == policy.Unlimited {
		return true
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.ids.lastUsed[kind] == nil {
		a.ids.lastUsed[kind] = newTable[uint64, time.Time](policy.Unlimited)
	}
	used, hash := a.ids.lastUsed[kind], maphash.String(idSeed, id)
	for _, at, found := used.GetOldest(); found && now.Sub(at) > IDWindow; _, at, found = used.GetOldest() {
		used.RemoveOldest()
	}
	if !used.Contains(hash) && used.Len() >= limit {
		return false
	}
	used.Add(hash, now)
	return true
}

// NoteProducer counts a producer id if it is new, and reports whether it was. A client can make one up without asking a
// broker, so those in record batches count too.
func (a *Account) NoteProducer(id int64, perMinute int, now time.Time) (isNew bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.ids.producers == nil {
		a.ids.producers = newTable[int64, struct{}](TableSize)
	}
	if _, known := a.ids.producers.Get(id); known {
		return false
	}
	a.ids.producers.Add(id, struct{}{})
	a.ids.newProducers.level = min(a.ids.newProducers.drain(float64(perMinute)/60, now)+1, (producerIDBurst+producerIDDebt)*float64(perMinute))
	return true
}

// ProducerWait is how long it is until the subscription may bring another producer id.
func (a *Account) ProducerWait(perMinute int, now time.Time) time.Duration {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	rate := float64(perMinute)
	over := a.ids.newProducers.drain(rate/60, now) + 1 - producerIDBurst*rate
	return time.Duration(max(0, over) / rate * float64(time.Minute))
}
