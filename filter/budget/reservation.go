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
func (r *Reservation) Reserve(size int, budget policy.Budget, now time.Time) bool {
	if size <= r.knownSize {
		return true
	}
	c := r.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	r.wanted = size
	r.budget = budget
	r.askedAt = now
	c.expire(now)
	if size <= r.size {
		c.dequeue(&r.reservation)
	} else {
		c.grantOrQueue(&r.reservation, now)
	}
	if r.queueElement != nil {
		r.knownSize = -1
		return false
	}
	r.knownSize = r.size
	return true
}

// Shrink lowers the reservation to size, unless it is smaller, and takes it out of the queue.
func (r *Reservation) Shrink(size int, now time.Time) {
	if r == nil || r.knownSize >= 0 && r.knownSize <= size {
		return
	}
	c := r.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.dequeue(&r.reservation)
	c.resize(&r.reservation, min(size, r.size), now)
	r.knownSize = r.size
	c.grantQueued(nil)
}

// Grow enlarges the reservation without waiting. If that exceeds the budget, reservations are revoked, the oldest first.
func (r *Reservation) Grow(size int, budget policy.Budget, now time.Time) {
	if size <= r.knownSize {
		return
	}
	c := r.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if size > r.size {
		c.resize(&r.reservation, size, now)
		c.enforce(c.holders[r.account], budget, now)
	}
	if r.queueElement == nil {
		r.knownSize = r.size
	}
}

// Revoked says that the connection must release the reservation, by closing if it has no other way.
func (r *Reservation) Revoked() bool { return r != nil && r.revoked.Load() }

// ReleaseAt ends the reservation, and leaves its account charged for it until a time.
func (r *Reservation) ReleaseAt(until, now time.Time) {
	if r != nil && r.knownSize != 0 && until.After(now) {
		r.deferRelease(until)
	}
	r.Shrink(0, now)
}

func (r *Reservation) deferRelease(until time.Time) {
	c := r.capacity
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if r.size == 0 {
		return
	}
	h := c.holders[r.account]
	c.add(h, r.size)
	at, _ := slices.BinarySearchFunc(c.deferred, until, func(other deferredRelease, until time.Time) int { return other.until.Compare(until) })
	c.deferred = slices.Insert(c.deferred, at, deferredRelease{h, r.size, until})
}
