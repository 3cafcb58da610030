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

// maxClosing is how many evicted connections may be waiting for their threads before one of those is taken to be stalled.
const maxClosing = 32

// Slots shares out the client connections that the proxy can hold. The proxy refuses whoever comes when it is full,
// so Slots keeps it from filling.
//
// One margin stays free, for sockets that are accepted while evicted ones are still closing. A second is kept from
// authenticated connections, so that a newcomer always has room to say who it is.
type Slots struct {
	mutex    sync.Mutex
	capacity int
	// closing counts the slots that are lost and not yet released, whose sockets the proxy still has.
	closing int

	delayed, unauthenticated ranking[clientip.Address, *Slot]
	authenticated            ranking[*ConnectionSet, *Slot]
}

// Slot is one socket's part of the capacity, from its accept to its close.
type Slot struct {
	slots   *Slots
	address clientip.Address
	wake    func()
	// remove takes it out of its ranking. It is nil once the slot is released or lost.
	remove  func()
	lost    atomic.Bool
	closing bool
}

// NewSlots returns slots that are all free.
func NewSlots(capacity int) *Slots {
	s := &Slots{capacity: capacity}
	s.unauthenticated.floor = fewPerAddress
	return s
}

// SetCapacity holds for the connections that come after it.
func (s *Slots) SetCapacity(capacity int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.capacity = capacity
}

// WakeAuthenticated wakes every authenticated connection, closing or not, and all that wait out the close delay.
// It leaves out the rest, since a socket that still awaits its TLS server name takes a wake for its eviction.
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

// Take gives a new socket a slot. Near capacity that evicts a connection which waits out the close delay, or else one
// that has not authenticated. If this one is evicted in its turn, wake is called, and it must close at once.
func (s *Slots) Take(address clientip.Address, wake func()) *Slot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch usable := s.capacity - s.margin(); {
	case s.closing > maxClosing && s.taken()+s.closing >= usable && s.delayed.len+s.unauthenticated.len > s.margin():
		// Evicting a stalled thread's connections frees nothing yet, so those of the other threads make up for it.
		// A margin's worth stays, or newcomers would have no time to authenticate.
		s.makeRoom()
		s.makeRoom()
	case s.taken() >= usable:
		s.makeRoom()
	}
	slot := &Slot{slots: s, address: address, wake: wake}
	moveSlot(slot, &s.unauthenticated, address)
	return slot
}

func (s *Slots) makeRoom() {
	switch {
	case s.delayed.len > 0:
		s.delayed.largest().oldest().value.evict()
	case s.unauthenticated.len > 0:
		s.unauthenticated.largest().oldest().value.evict()
	}
}

// Authenticate counts the slot as the account's. When authenticated connections have all that they may, or totalLimit,
// it evicts the newest of the account that has most. It reports false if that would not make the shares more even.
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
func (slot *Slot) Evicted() bool { return slot.lost.Load() }

func (slot *Slot) evict() {
	slot.leaveRanking()
	slot.closing = true
	slot.slots.closing++
	slot.lost.Store(true)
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
