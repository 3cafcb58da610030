package quota

import (
	"maps"
	"sync/atomic"
	"time"
)

// Counter counts a bucket's messages or its bytes. Each addition writes just one of its parts.
type Counter struct {
	// admitted is the traffic of requests that the quota has admitted, and uncharged is all other traffic.
	admitted, uncharged atomic.Int64
	// settled is the part of admitted whose requests have ended. The bucket's mutex guards it.
	settled int64
}

// Add counts traffic that is not charged to the quota.
func (c *Counter) Add(n int64) { c.uncharged.Add(n) }

// Load returns the total. Any goroutine may call it.
func (c *Counter) Load() int64 { return c.admitted.Load() + c.uncharged.Load() }

func (c *Counter) completed() int64 { return c.settled + c.uncharged.Load() }

// Progress is a snapshot of a bucket's traffic.
type Progress struct {
	// Messages and Bytes leave out the requests whose cost is not known yet.
	Messages, Bytes int64
	// Cost is the time that the quota takes to allow all that traffic, and Debt the part of that time which has yet to pass.
	Cost, Debt time.Duration
	// Waiting says that a connection is throttled: its request waits at the gateway, or its client has been told to wait.
	Waiting bool
}

// Progress lets a chart spread a large batch over the time that its client is throttled for it.
func (b *Bucket) Progress(now time.Time) Progress {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	progress := Progress{Messages: b.Messages.completed(), Bytes: b.Bytes.completed(), Cost: b.settledCost}
	if clock := b.clock.Load(); clock != nil {
		at := clock.read(now)
		maps.DeleteFunc(b.waiting, func(_ *Throttle, until instant) bool { return until <= at })
		progress.Debt = max(0, b.settledEmptyAt.sub(at))
		progress.Waiting = len(b.waiting) > 0
	}
	return progress
}

// noteWaiting records until when the connection is throttled. The caller holds the bucket's mutex.
func (t *Throttle) noteWaiting(until, at instant) {
	if until > at || t.listed {
		t.listed = until > at
		t.updateWaiting(until)
	}
}

func (t *Throttle) updateWaiting(until instant) {
	b := t.bucket
	if !t.listed {
		delete(b.waiting, t)
		return
	}
	if b.waiting == nil {
		b.waiting = map[*Throttle]instant{}
	}
	b.waiting[t] = until
}

// noteSettled records the cost of a request that has ended. The caller holds the mutex.
func (b *Bucket) noteSettled(cost time.Duration, clock *refillClock, at instant) {
	b.settledCost += cost
	b.settledEmptyAt = min(max(b.settledEmptyAt, at.add(-clock.burst)).add(cost), at.add(maxDebt))
}
