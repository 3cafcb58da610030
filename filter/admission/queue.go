package admission

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/clientip"
)

// Queue bounds the connections that are in some state, such as the handshake, in all and from each address.
//
// A full queue evicts the oldest connection of the address that has most, and does not reject the new one. Good clients pass
// through quickly, so a client that fills the queue with idle sockets loses only those, even if it shares its address with others.
type Queue struct {
	total, perAddress int

	mutex   sync.Mutex
	tickets ranking[clientip.Address, *Ticket]
}

// Ticket is one connection's entry in a queue.
type Ticket struct {
	queue    *Queue
	position *ranked[clientip.Address, *Ticket] // nil once it has left
	since    time.Time                          // set by EnterWithin
	wake     func()
	evicted  atomic.Bool
}

// NewQueue returns an empty queue.
func NewQueue(total, perAddress int) *Queue {
	return &Queue{total: total, perAddress: perAddress, tickets: ranking[clientip.Address, *Ticket]{floor: fewPerAddress}}
}

// Len counts the connections in the queue.
func (q *Queue) Len() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.tickets.len
}

// Enter always succeeds. The queue calls wake if it later evicts the connection.
func (q *Queue) Enter(address clientip.Address, wake func()) *Ticket {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.enter(address, wake, q.total)
}

// EnterWithin is Enter with the given total. It returns nil if it would have to evict a connection younger than grace.
func (q *Queue) EnterWithin(total int, grace time.Duration, address clientip.Address, wake func(), now time.Time) *Ticket {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	full := q.tickets.len >= max(1, total)
	if full && grace > 0 && now.Sub(q.tickets.largest().oldest().value.since) < grace {
		return nil
	}
	t := q.enter(address, wake, total)
	t.since = now
	return t
}

func (q *Queue) enter(address clientip.Address, wake func(), total int) *Ticket {
	if q.tickets.count(address) >= q.perAddress {
		q.evict(q.tickets.byKey[address].oldest().value)
	}
	for q.tickets.len >= max(1, total) {
		q.evict(q.tickets.largest().oldest().value)
	}
	t := &Ticket{queue: q, wake: wake}
	t.position = q.tickets.add(address, t)
	return t
}

func (q *Queue) evict(t *Ticket) {
	q.remove(t)
	t.evicted.Store(true)
	t.wake()
}

func (q *Queue) remove(t *Ticket) {
	if t.position != nil {
		q.tickets.remove(t.position)
		t.position = nil
	}
}

// Evicted reports whether the connection has been evicted.
func (t *Ticket) Evicted() bool { return t != nil && t.evicted.Load() }

// Leave may be called more than once, and on nil.
func (t *Ticket) Leave() {
	if t != nil {
		t.queue.mutex.Lock()
		defer t.queue.mutex.Unlock()
		t.queue.remove(t)
	}
}
