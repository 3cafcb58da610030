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
	// knownSize is the size as the connection last set it, which it can read without the mutex, or -1 while it may be granted more.
	knownSize int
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
	queueElement   *list.Element
	// index is its position in its holder's reservations.
	index int
}

// NewReservation returns an empty reservation. The capacity calls wake, from any goroutine, when it grants or revokes it.
func (c *Capacity) NewReservation(account string, wake func()) *Reservation {
	return &Reservation{capacity: c, reservation: reservation{account: account, wake: wake}}
}

// Reserve reports whether the reservation covers size. If not, it waits in a queue. Call Reserve again on each wake, and a few times
// a second, since only such a call expires or revokes the reservations of others.
func (l *Reservation) Reserve(size int, budget policy.Budget, now time.Time) bool {
	if size <= l.knownSize {
		return true
	}
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l.wanted = size
	l.budget = budget
	l.askedAt = now
	c.expire(now)
	if size <= l.size {
		c.dequeue(&l.reservation)
	} else {
		c.grantOrQueue(&l.reservation, now)
	}
	if l.queueElement != nil {
		l.knownSize = -1
		return false
	}
	l.knownSize = l.size
	return true
}

// Shrink lowers the reservation to size, unless it is smaller, and takes it out of the queue.
func (l *Reservation) Shrink(size int, now time.Time) {
	if l == nil || l.knownSize >= 0 && l.knownSize <= size {
		return
	}
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.dequeue(&l.reservation)
	c.resize(&l.reservation, min(size, l.size), now)
	l.knownSize = l.size
	c.grantQueued(nil)
}

// Grow enlarges the reservation without waiting. If that exceeds the budget, reservations are revoked, the oldest first.
func (l *Reservation) Grow(size int, budget policy.Budget, now time.Time) {
	if size <= l.knownSize {
		return
	}
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if size > l.size {
		c.resize(&l.reservation, size, now)
		c.enforce(c.holders[l.account], budget, now)
	}
	if l.queueElement == nil {
		l.knownSize = l.size
	}
}

// Revoked says that the connection must release the reservation, by closing if it has no other way.
func (l *Reservation) Revoked() bool { return l != nil && l.revoked.Load() }

// ReleaseAt ends the reservation, and leaves its account charged for it until a time.
func (l *Reservation) ReleaseAt(until, now time.Time) {
	if l != nil && l.knownSize != 0 && until.After(now) {
		l.deferRelease(until)
	}
	l.Shrink(0, now)
}

func (l *Reservation) deferRelease(until time.Time) {
	c := l.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if l.size == 0 {
		return
	}
	h := c.holders[l.account]
	c.add(h, l.size)
	at, _ := slices.BinarySearchFunc(c.deferred, until, func(other deferredRelease, until time.Time) int { return other.until.Compare(until) })
	c.deferred = slices.Insert(c.deferred, at, deferredRelease{h, l.size, until})
}
