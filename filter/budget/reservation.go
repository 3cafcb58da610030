package budget

import (
	"container/list"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/policy"
)

// Reservation is what one connection holds of a capacity. Only that connection calls its methods. A nil reservation holds nothing.
type Reservation struct {
	capacity *Capacity
	// settled is the size as the connection last set it, or -1 while it may be granted more.
	settled int
	reservation
}

// reservation is the part of a Reservation that its capacity's mutex guards.
type reservation struct {
	account string
	wake    func()
	revoked atomic.Bool

	size, wanted   int
	budget         policy.Budget
	since, askedAt time.Time
	inWaiting      *list.Element
	// index is its place among its holder's reservations.
	index int
}

// NewReservation returns an empty reservation. The capacity calls wake, from any goroutine, when it grants or revokes it.
func (c *Capacity) NewReservation(account string, wake func()) *Reservation {
	return &Reservation{capacity: c, reservation: reservation{account: account, wake: wake}}
}

// Reserve reports whether the reservation covers size. If not it waits in a queue, and is asked again when it is woken and
// a few times a second, which is when reservations of others expire or are revoked for it.
func (l *Reservation) Reserve(size int, budget policy.Budget, now time.Time) bool {
	if size <= l.settled {
		return true
	}
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l.wanted, l.budget, l.askedAt = size, budget, now
	c.expire(now)
	if size <= l.size {
		c.dequeue(&l.reservation)
	} else {
		c.ask(&l.reservation, now)
	}
	if l.inWaiting != nil {
		l.settled = -1
		return false
	}
	l.settled = l.size
	return true
}

// Shrink lowers the reservation to size, unless it is smaller, and gives up its place in the queue.
func (l *Reservation) Shrink(size int, now time.Time) {
	if l == nil || l.settled >= 0 && l.settled <= size {
		return
	}
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.dequeue(&l.reservation)
	c.resize(&l.reservation, min(size, l.size), now)
	l.settled = l.size
	c.serve(nil)
}

// Grow counts what cannot wait for room. Reservations are revoked, the oldest first, if that breaks the budget.
func (l *Reservation) Grow(size int, budget policy.Budget, now time.Time) {
	if size <= l.settled {
		return
	}
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if size > l.size {
		c.resize(&l.reservation, size, now)
		c.enforce(c.holders[l.account], budget, now)
	}
	if l.inWaiting == nil {
		l.settled = l.size
	}
}

// Revoked says that the connection must release the reservation, by closing if it has no other way.
func (l *Reservation) Revoked() bool { return l != nil && l.revoked.Load() }

// ReleaseAt ends the reservation, and leaves its account charged for it until a time.
func (l *Reservation) ReleaseAt(until, now time.Time) {
	if l != nil && l.settled != 0 && until.After(now) {
		l.linger(until)
	}
	l.Shrink(0, now)
}

func (l *Reservation) linger(until time.Time) {
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if l.size == 0 {
		return
	}
	h := c.holders[l.account]
	c.add(h, l.size)
	at, _ := slices.BinarySearchFunc(c.lingering, until, func(other lingering, until time.Time) int { return other.until.Compare(until) })
	c.lingering = slices.Insert(c.lingering, at, lingering{h, l.size, until})
}
