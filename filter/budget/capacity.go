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
	// The last part in headroomPart of a total is kept for accounts that hold at most a part in smallPart of it.
	headroomPart, smallPart = 8, 64
	// A reservation of an account that holds more than an equal share can be revoked once it has stood unchanged for shortGrace.
	// For a waiter that wants more than an equal share itself, it must have stood for longGrace.
	shortGrace, longGrace = time.Second, 20 * time.Second
)

// Capacity is an amount that connections reserve for a time. Accounts that hold least are served first, and one that
// holds more than an equal share loses its oldest reservations to those that wait.
type Capacity struct {
	mutex sync.Mutex
	used  int
	// inUse is a copy of used, which spares the mutex while that is low.
	inUse atomic.Int64
	// revoked is the part of used whose connections have been told to let go.
	revoked int
	holders map[string]*holder
	// holding counts the holders that hold anything. The others stay until the next tidy, so that steady traffic allocates nothing.
	holding int
	// queued are the holders that have a reservation waiting.
	queued []*holder
	// lingering are the amounts that a broker keeps for connections that have ended, the soonest to expire first.
	lingering []lingering
}

// holder is one account's part of a capacity.
type holder struct {
	held, revoked int
	// reservations are those that can be revoked, and waiting those that want more, in order of arrival.
	reservations []*reservation
	waiting      list.List
}

type lingering struct {
	holder *holder
	size   int
	until  time.Time
}

func newCapacity() *Capacity { return &Capacity{holders: map[string]*holder{}} }

// Used is the amount that all accounts hold.
func (c *Capacity) Used() int { return int(c.inUse.Load()) }

// Pressure is how full a capacity is for one account.
type Pressure uint8

// It is tight once the account holds a quarter of its budget, and short once it holds half. For one that holds more
// than a little it is so too, once half or three quarters of the total is in use.
const (
	LowPressure Pressure = iota
	MediumPressure
	HighPressure
)

// Pressure says that of an account.
func (c *Capacity) Pressure(account string, budget policy.Budget) Pressure {
	if c.Used() <= min(budget.Own/4, budget.Total/2) {
		return LowPressure
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	held, used := c.holderOf(account).held, c.used
	if held <= budget.Total/smallPart {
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

// tidy drops the holders that neither hold nor want anything.
func (c *Capacity) tidy() {
	maps.DeleteFunc(c.holders, func(_ string, h *holder) bool { return h.held == 0 && h.waiting.Len() == 0 })
}

// fits reports whether a reservation may grow to what it wants. An account's only reservation may be larger than the account's budget,
// and the only reservation of all larger than the total, so that no request is too large for ever.
func (c *Capacity) fits(h *holder, l *reservation) (own, total bool) {
	more, budget := l.wanted-l.size, l.budget
	room := budget.Total
	if h.held+more > budget.Total/smallPart {
		room -= budget.Total / headroomPart
	}
	return h.held+more <= budget.Own || h.held == l.size, c.used+more <= room || c.used == l.size
}

// ask grants what a reservation wants, or leaves it in the queue.
func (c *Capacity) ask(l *reservation, now time.Time) {
	if own, total := c.fits(c.holderOf(l.account), l); own && total && len(c.queued) == 0 {
		c.resize(l, l.wanted, now)
		return
	}
	if l.inWaiting == nil {
		c.enqueue(l)
	}
	c.serve(l)
	if l.inWaiting != nil {
		c.makeRoom(l, now)
	}
}

// serve grants what it can. Once a reservation lacks room in the total, only small ones pass it, or a large one would never fit.
func (c *Capacity) serve(asking *reservation) {
	for c.serveOne(asking) {
	}
}

func (c *Capacity) serveOne(asking *reservation) bool {
	slices.SortStableFunc(c.queued, func(a, b *holder) int { return a.held - b.held })
	blocked := false
	for _, h := range c.queued {
		l := h.waiting.Front().Value.(*reservation)
		own, total := c.fits(h, l)
		small := h.held+l.wanted-l.size <= l.budget.Total/smallPart
		if own && total && (small || !blocked) {
			c.resize(l, l.wanted, l.askedAt)
			c.dequeue(l)
			if l != asking {
				l.wake()
			}
			return true
		}
		blocked = blocked || own
	}
	return false
}

func (c *Capacity) enqueue(l *reservation) {
	h := c.holderOf(l.account)
	if h.waiting.Len() == 0 {
		c.queued = append(c.queued, h)
	}
	l.inWaiting = h.waiting.PushBack(l)
}

func (c *Capacity) dequeue(l *reservation) {
	if l.inWaiting == nil {
		return
	}
	h := c.holders[l.account]
	h.waiting.Remove(l.inWaiting)
	l.inWaiting = nil
	if h.waiting.Len() == 0 {
		c.queued = slices.DeleteFunc(c.queued, func(other *holder) bool { return other == h })
	}
}

// resize changes a reservation. One that shrinks has made progress, so its age starts again. One that is released is no longer revoked.
func (c *Capacity) resize(l *reservation, size int, now time.Time) {
	h, more := c.holderOf(l.account), size-l.size
	switch {
	case l.revoked.Load():
		c.revoked += more
		h.revoked += more
		l.revoked.Store(size > 0)
	case size == 0 && l.size > 0:
		h.remove(l)
	case size > 0 && l.size == 0:
		l.index, l.since, h.reservations = len(h.reservations), now, append(h.reservations, l)
	case more < 0:
		l.since = now
	}
	l.size = size
	c.add(h, more)
}

func (c *Capacity) expire(now time.Time) {
	for len(c.lingering) > 0 && !now.Before(c.lingering[0].until) {
		c.add(c.lingering[0].holder, -c.lingering[0].size)
		c.lingering = c.lingering[1:]
	}
}

func (h *holder) remove(l *reservation) {
	last := h.reservations[len(h.reservations)-1]
	h.reservations[l.index], last.index = last, l.index
	h.reservations = slices.Delete(h.reservations, len(h.reservations)-1, len(h.reservations))
}

// oldest needs a holder that has reservations.
func (h *holder) oldest() *reservation {
	return slices.MinFunc(h.reservations, func(a, b *reservation) int { return a.since.Compare(b.since) })
}

func (h *holder) staying() int { return h.held - h.revoked }

// largest returns the holder that holds most, of those that have a reservation which has stood unchanged since a time.
func (c *Capacity) largest(since time.Time) (largest *holder) {
	for _, h := range c.holders {
		if len(h.reservations) > 0 && (largest == nil || h.staying() > largest.staying()) && !h.oldest().since.After(since) {
			largest = h
		}
	}
	return largest
}

func (c *Capacity) revokeOldest(h *holder) {
	l := h.oldest()
	h.remove(l)
	c.revoked += l.size
	h.revoked += l.size
	l.revoked.Store(true)
	l.wake()
}

// makeRoom revokes reservations for a waiter that is first in its account, lacks room in the total and holds less than an equal share.
func (c *Capacity) makeRoom(l *reservation, now time.Time) {
	h, more := c.holders[l.account], l.wanted-l.size
	room := l.budget.Total - l.budget.Total/headroomPart
	share := room / (c.holding + 1 - min(1, h.held))
	if own, _ := c.fits(h, l); !own || h.held >= share || h.waiting.Front() != l.inWaiting {
		return
	}
	grace := shortGrace
	if h.held+more > share {
		grace = longGrace
	}
	if h.held+more <= l.budget.Total/smallPart {
		room = l.budget.Total
	}
	for c.used-c.revoked+more > room {
		victim := c.largest(now.Add(-grace))
		if victim == nil || victim.staying() <= share {
			return
		}
		c.revokeOldest(victim)
	}
}

// enforce revokes reservations until an account, and then the total, is within the budget again. Each keeps its last reservation.
func (c *Capacity) enforce(h *holder, budget policy.Budget, now time.Time) {
	for h.staying() > budget.Own && len(h.reservations) > 1 {
		c.revokeOldest(h)
	}
	for c.used-c.revoked > budget.Total {
		victim := c.largest(now.Add(longGrace)) // any age: another worker's clock may be a little ahead
		if victim == nil || len(victim.reservations) == 1 && victim.staying() == c.used-c.revoked {
			return
		}
		c.revokeOldest(victim)
	}
}
