package budget

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// The last 1/headroomDivisor of a total is kept for small accounts, which hold at most 1/smallDivisor of it.
	headroomDivisor, smallDivisor = 8, 64
	// If an account holds more than an equal share, its reservations can be revoked once they have not changed for shortGrace.
	// For a waiting reservation that wants more than an equal share itself, that time is longGrace.
	shortGrace, longGrace = time.Second, 20 * time.Second
)

// Capacity is an amount that connections reserve for a time. Accounts that hold least are served first, and one that
// holds more than an equal share loses its oldest reservations to those that wait.
type Capacity struct {
	mutex sync.Mutex
	used  int
	// inUse is a copy of used that can be read without the mutex.
	inUse atomic.Int64
	// revoked is the part of used that connections have been told to release.
	revoked int
	holders map[string]*holder
	// holding counts the holders that hold anything. The others stay until the next dropIdleHolders, so that steady traffic allocates nothing.
	holding int
	// queued are the holders that have a reservation waiting.
	queued []*holder
	// deferred are the amounts that a broker still holds for connections that have ended, in order of expiry.
	deferred []deferredRelease
}

// holder is one account's part of a capacity.
type holder struct {
	held, revoked int
	// reservations are those that can be revoked, and waiting those that want more, in order of arrival.
	reservations []*reservation
	waiting      list.List
}

type deferredRelease struct {
	holder *holder
	size   int
	until  time.Time
}

func newCapacity() *Capacity { return &Capacity{holders: map[string]*holder{}} }

// Used is the amount that all accounts hold.
func (c *Capacity) Used() int { return int(c.inUse.Load()) }

// Pressure is how full a capacity is for one account.
type Pressure uint8

// Pressure is medium once the account holds a quarter of its budget, and high once it holds half. Unless the account is small,
// it is also medium once half of the total is in use, and high at three quarters.
const (
	LowPressure Pressure = iota
	MediumPressure
	HighPressure
)

// Pressure says how full the capacity is for an account.
func (c *Capacity) Pressure(account string, budget policy.Budget) Pressure {
	if c.Used() <= min(budget.Own/4, budget.Total/2) {
		return LowPressure
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	held := c.holderOf(account).held
	used := c.used
	if held <= budget.Total/smallDivisor {
		used = 0
	}
	switch {
	case held > budget.Own/2 || used > budget.Total/4*3:
		return HighPressure
	case held > budget.Own/4 || used > budget.Total/2:
		return MediumPressure
	}
	return LowPressure
}

// The caller of each method below holds the mutex.

func (c *Capacity) holderOf(account string) *holder {
	h := c.holders[account]
	if h == nil {
		h = new(holder)
		c.holders[account] = h
	}
	return h
}

func (c *Capacity) add(h *holder, amount int) {
	c.holding += min(1, h.held+amount) - min(1, h.held)
	c.used += amount
	h.held += amount
	c.inUse.Store(int64(c.used))
}

// dropIdleHolders drops the holders that neither hold nor want anything.
func (c *Capacity) dropIdleHolders() {
	maps.DeleteFunc(c.holders, func(_ string, h *holder) bool { return h.held == 0 && h.waiting.Len() == 0 })
}

// fits reports whether a reservation may grow to what it wants. An account's only reservation may be larger than the account's budget,
// and the only reservation of all larger than the total, so that no request is too large for ever.
func (c *Capacity) fits(h *holder, r *reservation) (own, total bool) {
	more := r.wanted - r.size
	budget := r.budget
	available := budget.Total
	if h.held+more > budget.Total/smallDivisor {
		available -= budget.Total / headroomDivisor
	}
	return h.held+more <= budget.Own || h.held == r.size, c.used+more <= available || c.used == r.size
}

// grantOrQueue grants what a reservation wants, or leaves it in the queue.
func (c *Capacity) grantOrQueue(r *reservation, now time.Time) {
	if own, total := c.fits(c.holderOf(r.account), r); own && total && len(c.queued) == 0 {
		c.resize(r, r.wanted, now)
		return
	}
	if r.queueElement == nil {
		c.enqueue(r)
	}
	c.grantQueued(r)
	if r.queueElement != nil {
		c.revokeFor(r, now)
	}
}

// grantQueued grants what it can. Once a reservation does not fit in the total, only small ones may overtake it, or a large one would never fit.
func (c *Capacity) grantQueued(asking *reservation) {
	for granted := true; granted; {
		granted = c.grantNext(asking)
	}
}

func (c *Capacity) grantNext(asking *reservation) bool {
	slices.SortStableFunc(c.queued, func(a, b *holder) int { return a.held - b.held })
	blocked := false
	for _, h := range c.queued {
		r := h.waiting.Front().Value.(*reservation)
		own, total := c.fits(h, r)
		small := h.held+r.wanted-r.size <= r.budget.Total/smallDivisor
		if own && total && (small || !blocked) {
			c.resize(r, r.wanted, r.askedAt)
			c.dequeue(r)
			if r != asking {
				r.wake()
			}
			return true
		}
		blocked = blocked || own
	}
	return false
}

func (c *Capacity) enqueue(r *reservation) {
	h := c.holderOf(r.account)
	if h.waiting.Len() == 0 {
		c.queued = append(c.queued, h)
	}
	r.queueElement = h.waiting.PushBack(r)
}

func (c *Capacity) dequeue(r *reservation) {
	if r.queueElement == nil {
		return
	}
	h := c.holders[r.account]
	h.waiting.Remove(r.queueElement)
	r.queueElement = nil
	if h.waiting.Len() == 0 {
		c.queued = slices.DeleteFunc(c.queued, func(other *holder) bool { return other == h })
	}
}

// resize changes a reservation. One that shrinks has made progress, so its age starts again. One that is released is no longer revoked.
func (c *Capacity) resize(r *reservation, size int, now time.Time) {
	h := c.holderOf(r.account)
	more := size - r.size
	switch {
	case r.revoked.Load():
		c.revoked += more
		h.revoked += more
		r.revoked.Store(size > 0)
	case size == 0 && r.size > 0:
		h.remove(r)
	case size > 0 && r.size == 0:
		r.index = len(h.reservations)
		r.since = now
		h.reservations = append(h.reservations, r)
	case more < 0:
		r.since = now
	}
	r.size = size
	c.add(h, more)
}

func (c *Capacity) expire(now time.Time) {
	for len(c.deferred) > 0 && !now.Before(c.deferred[0].until) {
		c.add(c.deferred[0].holder, -c.deferred[0].size)
		c.deferred = c.deferred[1:]
	}
}

func (h *holder) remove(r *reservation) {
	last := h.reservations[len(h.reservations)-1]
	h.reservations[r.index] = last
	last.index = r.index
	h.reservations = slices.Delete(h.reservations, len(h.reservations)-1, len(h.reservations))
}

// oldest needs a holder that has reservations.
func (h *holder) oldest() *reservation {
	return slices.MinFunc(h.reservations, func(a, b *reservation) int { return a.since.Compare(b.since) })
}

// unrevoked is what the holder will have once it has released its revoked reservations.
func (h *holder) unrevoked() int { return h.held - h.revoked }

// largest returns the holder that holds most, of those that have a reservation which has not changed since a time.
func (c *Capacity) largest(since time.Time) (largest *holder) {
	for _, h := range c.holders {
		if len(h.reservations) > 0 && (largest == nil || h.unrevoked() > largest.unrevoked()) && !h.oldest().since.After(since) {
			largest = h
		}
	}
	return largest
}

func (c *Capacity) revokeOldest(h *holder) {
	r := h.oldest()
	h.remove(r)
	c.revoked += r.size
	h.revoked += r.size
	r.revoked.Store(true)
	r.wake()
}

// revokeFor revokes other accounts' reservations for one that is first in its account's queue and does not fit in the total,
// if that account holds less than an equal share.
func (c *Capacity) revokeFor(r *reservation, now time.Time) {
	h := c.holders[r.account]
	more := r.wanted - r.size
	available := r.budget.Total - r.budget.Total/headroomDivisor
	share := available / (c.holding + 1 - min(1, h.held))
	if own, _ := c.fits(h, r); !own || h.held >= share || h.waiting.Front() != r.queueElement {
		return
	}
	grace := shortGrace
	if h.held+more > share {
		grace = longGrace
	}
	if h.held+more <= r.budget.Total/smallDivisor {
		available = r.budget.Total
	}
	for c.used-c.revoked+more > available {
		victim := c.largest(now.Add(-grace))
		if victim == nil || victim.unrevoked() <= share {
			return
		}
		c.revokeOldest(victim)
	}
}

// enforce revokes reservations until an account, and then the total, is within the budget again. Each keeps its last reservation.
func (c *Capacity) enforce(h *holder, budget policy.Budget, now time.Time) {
	for h.unrevoked() > budget.Own && len(h.reservations) > 1 {
		c.revokeOldest(h)
	}
	for c.used-c.revoked > budget.Total {
		victim := c.largest(now.Add(longGrace)) // any age: another worker's clock may be a little ahead
		if victim == nil || len(victim.reservations) == 1 && victim.unrevoked() == c.used-c.revoked {
			return
		}
		c.revokeOldest(victim)
	}
}
