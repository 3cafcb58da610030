package admission

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/clientip"
)

// Queue bounds the connections that are in some state, in all and from each address.
//
// A full room evicts the oldest connection of the address that has most, rather than refuse the new one. Good clients
// pass through quickly, so whoever fills it with idle sockets, even from an address that they share, loses only those.
type Queue struct {
	total, perAddress int

	mutex  sync.Mutex
	places ranking[clientip.Address, *Ticket]
}

// Ticket is one connection's stay in a room.
type Ticket struct {
	room     *Queue
	position *ranked[clientip.Address, *Ticket] // nil once it has left
	since    time.Time                          // set by EnterWithin
	wake     func()
	lost     atomic.Bool
}

// NewQueue returns an empty room.
func NewQueue(total, perAddress int) *Queue {
	return &Queue{total: total, perAddress: perAddress, places: ranking[clientip.Address, *Ticket]{floor: fewPerAddress}}
}

// Len counts the connections in the room.
func (r *Queue) Len() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.places.len
}

// Enter always succeeds. The room calls wake if it later evicts the connection.
func (r *Queue) Enter(address clientip.Address, wake func()) *Ticket {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.enter(address, wake, r.total)
}

// EnterWithin is Enter under a total of the caller's. It returns nil rather than evict a connection younger than grace.
func (r *Queue) EnterWithin(total int, grace time.Duration, address clientip.Address, wake func(), now time.Time) *Ticket {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	full := r.places.len >= max(1, total)
	if full && grace > 0 && now.Sub(r.places.largest().oldest().value.since) < grace {
		return nil
	}
	p := r.enter(address, wake, total)
	p.since = now
	return p
}

func (r *Queue) enter(address clientip.Address, wake func(), total int) *Ticket {
	if r.places.count(address) >= r.perAddress {
		r.evict(r.places.byKey[address].oldest().value)
	}
	for r.places.len >= max(1, total) {
		r.evict(r.places.largest().oldest().value)
	}
	p := &Ticket{room: r, wake: wake}
	p.position = r.places.add(address, p)
	return p
}

func (r *Queue) evict(p *Ticket) {
	r.remove(p)
	p.lost.Store(true)
	p.wake()
}

func (r *Queue) remove(p *Ticket) {
	if p.position != nil {
		r.places.remove(p.position)
		p.position = nil
	}
}

// Evicted reports whether the connection has been evicted.
func (p *Ticket) Evicted() bool { return p != nil && p.lost.Load() }

// Leave may be called more than once, and on nil.
func (p *Ticket) Leave() {
	if p != nil {
		p.room.mutex.Lock()
		defer p.room.mutex.Unlock()
		p.room.remove(p)
	}
}
