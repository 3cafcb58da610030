// Package txn keeps what a gateway has learned of its clients' transactions, so that it can check their producer IDs and
// find the transactions that may still be open.
package txn

import (
	"sync"
	"time"

	"github.com/headgate/headgate/filter/lru"
)

// Tracker records which producer ID the coordinator has given to each transactional ID that a subscription uses.
type Tracker struct {
	mutex   sync.Mutex
	writers map[Writer]*lru.Table[string, transaction]
}

// Writer is a subscription on one cluster.
type Writer struct{ Cluster, Subscription string }

type transaction struct {
	producerID int64
	// usedUntil is the latest time at which it may have written through this gateway, and openUntil that at which such a
	// transaction can still be open.
	usedUntil, openUntil time.Time
}

// Learn records the coordinator's answer. The transactional ID is as Kafka has it, not as the client names it.
func (t *Tracker) Learn(w Writer, id string, producerID int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.writers == nil {
		t.writers = map[Writer]*lru.Table[string, transaction]{}
	}
	if t.writers[w] == nil {
		t.writers[w] = lru.New[string, transaction](lru.DefaultSize)
	}
	before, _ := t.writers[w].Get(id)
	t.writers[w].Add(id, transaction{producerID, before.usedUntil, before.openUntil})
}

// Use reports whether the producer id is known to be that of the transactional id. If so, it notes that
// a transaction with at most that timeout may write until then.
func (t *Tracker) Use(w Writer, id string, producerID int64, until time.Time, timeout time.Duration) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.writers[w] == nil {
		return false
	}
	known, found := t.writers[w].Get(id)
	if !found || known.producerID != producerID {
		return false
	}
	t.writers[w].Add(id, transaction{producerID, until, until.Add(timeout)})
	return true
}

// Writers lists the writers that have a record.
func (t *Tracker) Writers() (writers []Writer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for w := range t.writers {
		writers = append(writers, w)
	}
	return writers
}

// MaybeOpen lists the transactional IDs that have written so recently that their transactions can still be open.
func (t *Tracker) MaybeOpen(w Writer, now time.Time) (ids []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.writers[w] == nil {
		return nil
	}
	for _, id := range t.writers[w].Keys() {
		if known, _ := t.writers[w].Peek(id); known.openUntil.After(now) {
			ids = append(ids, id)
		}
	}
	return ids
}

// UsedUntil is the latest time at which the transactional id may have written through this gateway.
func (t *Tracker) UsedUntil(w Writer, id string) time.Time {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.writers[w] == nil {
		return time.Time{}
	}
	known, _ := t.writers[w].Peek(id)
	return known.usedUntil
}

// Forget drops a writer's records.
func (t *Tracker) Forget(w Writer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.writers, w)
}
