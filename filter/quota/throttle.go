package quota

import (
	"cmp"
	"math"
	"time"

	"github.com/headgate/headgate/policy"
)

// fetchAllowance is how many tokens one Fetch may ask for, beyond those that the bucket has saved.
const fetchAllowance = 100 * time.Millisecond

// Throttle is one connection's use of a bucket, for one request at a time. Only that connection calls its methods:
// Wait until the request is admitted, Count for its traffic, and then Settle.
type Throttle struct {
	bucket *Bucket
	quota  policy.Quota

	// hasReservation says that the current request has reserved tokens, and admitted that admitAt has come.
	hasReservation, admitted bool
	// hasHistory says that a request has been settled. Until then, a reservation is a guess from other connections' requests.
	hasHistory bool
	// listed says that the bucket's waiting map may have this throttle.
	listed bool

	// admitAt is when the bucket will have refilled enough to cover all earlier reservations.
	admitAt         instant
	reserved        time.Duration
	size            int
	messages, bytes int64

	last      requestCost
	lastBytes int64
	// countedUntil is the end of the last wait that was added to Bucket.Throttled.
	countedUntil time.Time
}

// NewThrottle returns a throttle that has no reservation.
func (b *Bucket) NewThrottle() *Throttle { return &Throttle{bucket: b} }

// Wait reserves tokens for a request, unless it has done so already, and returns how long to wait before calling it again.
// Once that is zero, the request is admitted until Settle.
func (t *Throttle) Wait(quota policy.Quota, size int, now time.Time) time.Duration {
	if t.admitted || !quota.IsLimited() {
		return 0
	}
	b := t.bucket
	if t.hasReservation && quota == t.quota {
		clock := b.clock.Load()
		if at := clock.read(now); at < t.admitAt {
			return clock.retryAfter(t.admitAt.sub(at))
		}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if quota != b.quota {
		b.setQuota(quota, now)
	}
	if quota != t.quota {
		*t = Throttle{bucket: b, quota: quota, listed: t.listed}
	}
	b.markUsed(now)
	clock := b.clock.Load()
	at := clock.read(now)
	if !t.hasReservation || t.guessedTooLow(size) {
		t.reserve(size, clock, at)
		t.countWait(clock.timeToRepay(t.admitAt.sub(at)), now)
		t.noteWaiting(t.admitAt, at)
	}
	t.admitted = at >= t.admitAt
	return clock.retryAfter(t.admitAt.sub(at))
}

// guessedTooLow reports whether the reservation for a connection's first request is under half of what the bucket's latest
// request now suggests. The caller holds the bucket's mutex.
func (t *Throttle) guessedTooLow(size int) bool {
	return !t.hasHistory && t.bucket.last.estimate(size) > 2*t.reserved
}

// reserve puts the request behind all others, in place of any reservation that it had. The caller holds the bucket's mutex.
func (t *Throttle) reserve(size int, clock *refillClock, at instant) {
	b := t.bucket
	estimate := t.last.estimate(size)
	if !t.hasHistory {
		estimate = cmp.Or(b.last.estimate(size), clock.refill(fetchAllowance))
	}
	t.reserved = b.take(estimate, t.reserved, clock, at)
	t.admitAt = b.emptyAt.add(-t.reserved)
	t.size = size
	t.hasReservation = true
}

// Admitted reports whether Wait has admitted the current request, and it has not been settled yet.
func (t *Throttle) Admitted() bool { return t.admitted }

// FetchSize is how many bytes an admitted Fetch may ask for. A broker returns one batch however small that is.
func (t *Throttle) FetchSize(now time.Time) int {
	clock := t.bucket.clock.Load()
	if clock == nil { // no quota has applied yet
		return 0
	}
	allowance := clock.refill(fetchAllowance)
	if t.lastBytes > 0 {
		saved := clock.burst
		if t.hasReservation {
			saved = min(saved, max(0, clock.read(now).sub(t.admitAt)))
		}
		return int(min(float64(t.lastBytes)*float64(allowance+saved)/float64(max(1, t.last.cost)), math.MaxInt32))
	}
	// The size of the records is unknown, and many connections may be waiting for the same new ones. However well records
	// compress, each takes about a byte.
	rate := cmp.Or(min(t.quota.Messages, t.quota.Bytes), t.quota.Messages, t.quota.Bytes)
	return int(min(float64(rate)*allowance.Seconds(), math.MaxInt32))
}

// Count counts traffic. That of an admitted request is charged to the bucket by Settle.
func (t *Throttle) Count(messages, bytes int64) {
	b := t.bucket
	if !t.admitted {
		b.Messages.Add(messages)
		b.Bytes.Add(bytes)
		return
	}
	t.messages += messages
	t.bytes += bytes
	b.Messages.admitted.Add(messages)
	b.Bytes.admitted.Add(bytes)
}

// Settle ends the current request. It gives back the reservation, and charges the cost of the traffic that was counted.
func (t *Throttle) Settle(now time.Time) {
	if !t.hasReservation {
		return
	}
	request := requestCost{t.quota.Cost(t.messages, t.bytes), t.size}
	t.charge(request, now)

	t.last, t.lastBytes = request, t.bytes
	t.hasHistory = true
	t.hasReservation, t.admitted = false, false
	t.reserved = 0
	t.messages, t.bytes = 0, 0
}

func (t *Throttle) charge(request requestCost, now time.Time) {
	b := t.bucket
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.Messages.settled += t.messages
	b.Bytes.settled += t.bytes
	if b.quota != t.quota {
		return
	}
	clock := b.clock.Load()
	at := clock.read(now)
	b.take(request.cost, t.reserved, clock, at)
	b.noteSettled(request.cost, clock, at)
	if request.cost > 0 {
		b.markUsed(now)
		b.last = request
		b.spent += request.cost
	}
}

// ThrottleTime is how long it is until the bucket is out of debt, reservations included. The client is told to wait that long.
func (t *Throttle) ThrottleTime(now time.Time) time.Duration {
	clock := t.bucket.clock.Load()
	if clock == nil || !t.listed && clock.read(now) >= instant(t.bucket.debtBound.Load()) {
		return 0
	}
	return t.waitForDebt(now)
}

func (t *Throttle) waitForDebt(now time.Time) time.Duration {
	b := t.bucket
	b.mutex.Lock()
	defer b.mutex.Unlock()
	clock := b.clock.Load()
	at := clock.read(now)
	wait := clock.timeToRepay(b.emptyAt.sub(at))
	t.countWait(wait, now)
	t.noteWaiting(b.emptyAt, at)
	return wait
}

// countWait adds a wait to Bucket.Throttled. Time counts once, whether it passes in the client or at the gateway.
func (t *Throttle) countWait(wait time.Duration, now time.Time) {
	if wait > 0 {
		t.countUntil(now.Add(wait), wait)
	}
}

func (t *Throttle) countUntil(until time.Time, wait time.Duration) {
	if uncounted := min(wait, until.Sub(t.countedUntil)); uncounted > 0 {
		t.bucket.Throttled.Add(int64(uncounted))
		t.countedUntil = until
	}
}

// Close settles the request of a connection that has ended, which then no longer counts as waiting.
func (t *Throttle) Close(now time.Time) {
	t.Settle(now)
	t.bucket.mutex.Lock()
	defer t.bucket.mutex.Unlock()
	delete(t.bucket.waiting, t)
}

// Removed reports whether the throttle's bucket has left its set. If the topic is configured again, it gets a new bucket.
func (t *Throttle) Removed() bool { return t.bucket.removed.Load() }
