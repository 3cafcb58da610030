package limit

import (
	"sync"
	"time"
)

// Transactions remembers which producer id the coordinator has given to each transactional id that a subscription uses.
type Transactions struct {
	mutex   sync.Mutex
	writers map[Writer]*table[string, transaction]
}

// Writer is a subscription on one cluster.
type Writer struct{ Cluster, Subscription string }

type transaction struct {
	producerID int64
	// openUntil is the latest time at which a transaction that has written through this gateway can still be open.
	openUntil time.Time
}

// Learn takes the coordinator's word on a transactional id, as Kafka has it.
func (t *Transactions) Learn(w Writer, id string, producerID int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.writers == nil {
		t.writers = map[Writer]*table[string, transaction]{}
	}
	if t.writers[w] == nil {
		t.writers[w] = newTable[string, transaction](TableSize)
	}
	before, _ := t.writers[w].Get(id)
	t.writers[w].Add(id, transaction{producerID, before.openUntil})
}

// Use reports whether the producer id is known to be that of the transactional id. If so, it notes how long a
// transaction that writes now can stay open.
func (t *Transactions) Use(w Writer, id string, producerID int64, openUntil time.Time) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.writers[w] == nil {
		return false
	}
	known, found := t.writers[w].Get(id)
	if !found || known.producerID != producerID {
		return false
	}
	t.writers[w].Add(id, transaction{producerID, openUntil})
	return true
}

// Writers lists those of which something is remembered.
func (t *Transactions) Writers() (writers []Writer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for w := range t.writers {
		writers = append(writers, w)
	}
	return writers
}

// MaybeOpen lists the transactional ids that have written so lately that their transactions can still be open.
func (t *Transactions) MaybeOpen(w Writer, now time.Time) (ids []string) {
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

// Forget drops all that is remembered of a writer.
func (t *Transactions) Forget(w Writer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.writers, w)
}
