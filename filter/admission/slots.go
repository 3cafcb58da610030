// Package admission decides which connections a gateway keeps. [Slots] divides the proxy's capacity, a [Queue] bounds the connections
// that are in one state, and a [ConnectionSet] limits one account's authenticated connections, across the group if it has a ledger.
package admission

import (
	"sync"
	"sync/atomic"

	"github.com/headgate/headgate/filter/clientip"
)

// A margin is a sixteenth of the capacity, up to maxMargin.
const (
	marginDivisor = 16
	maxMargin     = 256
)

// When more than maxClosing evicted connections have yet to be closed by their workers, a worker is assumed to be stalled.
const maxClosing = 32

// Slots divides the client connections that the proxy can hold. A full proxy rejects every new connection, so Slots keeps it from filling.
//
// One margin stays free, for sockets that are accepted while evicted ones are still closing. Authenticated connections may not use
// a second margin, so that a new client always has a slot in which to authenticate.
type Slots struct {
	mutex    sync.Mutex
	capacity int
	// closing counts the slots that are evicted and not yet released, whose sockets the proxy still has.
	closing int

	delayed, unauthenticated ranking[clientip.Address, *Slot]
	authenticated            ranking[*ConnectionSet, *Slot]
}

// Slot is one socket's part of the capacity, from its accept to its close.
type Slot struct {
	slots   *Slots
	address clientip.Address
	wake    func()
	// remove takes the slot out of its ranking. It is nil once the slot is released or evicted.
	remove  func()
	evicted atomic.Bool
	closing bool
}

// NewSlots returns slots that are all free.
func NewSlots(capacity int) *Slots {
	s := &Slots{capacity: capacity}
	s.unauthenticated.floor = fewPerAddress
	return s
}

// SetCapacity applies to later connections, and evicts none by itself.
func (s *Slots) SetCapacity(capacity int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.capacity = capacity
}

// WakeAuthenticated wakes every authenticated connection, closing or not, and all that are in their close delay.
// It leaves out the rest, since a socket that still waits for its TLS server name treats a wake as an eviction.
func (s *Slots) WakeAuthenticated() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	wake := func(slot *Slot) { slot.wake() }
	s.delayed.each(wake)
	s.authenticated.each(wake)
}

// Usage gives the number of slots that are taken, and the capacity.
func (s *Slots) Usage() (taken, capacity int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.taken(), s.capacity
}

func (s *Slots) taken() int { return s.delayed.len + s.unauthenticated.len + s.authenticated.len }

func (s *Slots) margin() int { return min(s.capacity/marginDivisor, maxMargin) }

// Take gives a new socket a slot. Near capacity that evicts a connection which is in its close delay, or else one that has not
// authenticated. If the new connection is later evicted itself, wake is called, and it must close at once.
func (s *Slots) Take(address clientip.Address, wake func()) *Slot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	usable := s.capacity - s.margin()
	switch {
	case s.closing > maxClosing && s.taken()+s.closing >= usable && s.delayed.len+s.unauthenticated.len > s.margin():
		// Evicting a stalled worker's connections frees nothing yet, so more are evicted from the other workers.
		// A margin's worth stays, or new clients would have no time to authenticate.
		s.evictOne()
		s.evictOne()
	case s.taken() >= usable:
		s.evictOne()
	}
	slot := &Slot{slots: s, address: address, wake: wake}
	moveSlot(slot, &s.unauthenticated, address)
	return slot
}

func (s *Slots) evictOne() {
	switch {
	case s.delayed.len > 0:
		s.delayed.largest().oldest().value.evict()
	case s.unauthenticated.len > 0:
		s.unauthenticated.largest().oldest().value.evict()
	}
}

// Authenticate assigns the slot to an account. When authenticated connections have reached their part of the capacity, or totalLimit,
// it evicts the newest connection of the account that has most. It reports false if that would not make the accounts more equal.
func (slot *Slot) Authenticate(account *ConnectionSet, totalLimit int) bool {
	s := slot.slots
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if slot.remove == nil {
		return false
	}
	if s.authenticated.len >= min(totalLimit, s.capacity-2*s.margin()) {
		if s.authenticated.len == 0 || s.authenticated.largest().items.Len() <= s.authenticated.count(account)+1 {
			return false
		}
		s.authenticated.largest().newest().value.evict()
	}
	moveSlot(slot, &s.authenticated, account)
	return true
}

// Delay says that the connection has only the close delay left, which makes it the first to be evicted.
func (slot *Slot) Delay() {
	slot.slots.mutex.Lock()
	defer slot.slots.mutex.Unlock()
	if slot.remove != nil {
		moveSlot(slot, &slot.slots.delayed, slot.address)
	}
}

// Release may be called more than once.
func (slot *Slot) Release() {
	slot.slots.mutex.Lock()
	defer slot.slots.mutex.Unlock()
	slot.leaveRanking()
	if slot.closing {
		slot.closing = false
		slot.slots.closing--
	}
}

// Evicted reports whether the connection has been evicted.
func (slot *Slot) Evicted() bool { return slot.evicted.Load() }

func (slot *Slot) evict() {
	slot.leaveRanking()
	slot.closing = true
	slot.slots.closing++
	slot.evicted.Store(true)
	slot.wake()
}

func (slot *Slot) leaveRanking() {
	if slot.remove != nil {
		slot.remove()
		slot.remove = nil
	}
}

func moveSlot[K comparable](slot *Slot, to *ranking[K, *Slot], key K) {
	slot.leaveRanking()
	position := to.add(key, slot)
	slot.remove = func() { to.remove(position) }
}
