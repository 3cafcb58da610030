package limit

import (
	"sync"
	"sync/atomic"
	"time"
)

// Room bounds the connections that are in some state, in all and from each address.
//
// A full room evicts the oldest connection of the address that has most, rather than refuse the new one. Good clients
// pass through quickly, so whoever fills it with idle sockets, even from an address that they share, loses only those.
type Room struct {
	total, perAddress int

	mutex  sync.Mutex
	places ranking[Address, *Place]
}

// Place is one connection's stay in a room.
type Place struct {
	room     *Room
	position *ranked[Address, *Place] // nil once it has left
	since    time.Time                // set by EnterWithin
	wake     func()
	lost     atomic.Bool
}

// NewRoom returns an empty room.
func NewRoom(total, perAddress int) *Room {
	return &Room{total: total, perAddress: perAddress, places: ranking[Address, *Place]{floor: fewPerAddress}}
}

// Len counts the connections in the room.
func (r *Room) Len() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.places.len
}

// Enter always succeeds. The room calls wake if it later evicts the connection.
func (r *Room) Enter(address Address, wake func()) *Place {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.enter(address, wake, r.total)
}

// EnterWithin is Enter under a total of the caller's. It returns nil rather than evict a connection younger than grace.
func (r *Room) EnterWithin(total int, grace time.Duration, address Address, wake func(), now time.Time) *Place {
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

func (r *Room) enter(address Address, wake func(), total int) *Place {
	if r.places.count(address) >= r.perAddress {
		r.evict(r.places.byKey[address].oldest().value)
	}
	for r.places.len >= max(1, total) {
		r.evict(r.places.largest().oldest().value)
	}
	p := &Place{room: r, wake: wake}
	p.position = r.places.add(address, p)
	return p
}

func (r *Room) evict(p *Place) {
	r.remove(p)
	p.lost.Store(true)
	p.wake()
}

func (r *Room) remove(p *Place) {
	if p.position != nil {
		r.places.remove(p.position)
		p.position = nil
	}
}

// Lost reports whether the connection has been evicted.
func (p *Place) Lost() bool { return p != nil && p.lost.Load() }

// Leave may be called more than once, and on nil.
func (p *Place) Leave() {
	if p != nil {
		p.room.mutex.Lock()
		defer p.room.mutex.Unlock()
		p.room.remove(p)
	}
}
