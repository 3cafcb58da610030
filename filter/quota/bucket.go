// Package quota enforces the quotas of virtual topics with token buckets. With a ledger, the gateways of a group divide each
// quota by demand, and each gateway's bucket refills at its share.
//
// Tokens are measured in time: the cost of some traffic is how long the whole quota takes to allow it.
package quota

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// Burst is the size of a bucket. It covers the time that a throttled client takes to send its next request.
	Burst = 250 * time.Millisecond
	// boundSlack is how far Bucket.debtBound is set beyond what is needed, so that it seldom has to be written.
	boundSlack = instant(Burst / 4)
	// maxDebt keeps a bucket's arithmetic from overflowing, however many connections reserve the greatest cost.
	maxDebt = time.Duration(1 << 62)
)

// Bucket is the token bucket of one account, virtual topic and direction. It also counts their traffic.
//
// A request reserves its estimated cost on arrival, and is admitted once the bucket has refilled enough to cover all earlier
// reservations. So connections are served in order of arrival, and together get the quota's rate. When the request ends,
// its real cost replaces the estimate.
type Bucket struct {
	mutex sync.Mutex
	// These three are for the bucket's share. used and overflowed say what has happened since the share's last sample.
	hasShare, used, overflowed bool
	// clock is nil until the first request under a quota. It is replaced only under the mutex.
	clock atomic.Pointer[refillClock]
	quota policy.Quota
	// emptyAt is when the balance is zero. The bucket is in debt before that, and has tokens after it.
	emptyAt instant
	// debtBound is never earlier than emptyAt, so a reader can see without the mutex that there is no debt.
	debtBound atomic.Int64
	// last is the latest request that cost anything.
	last requestCost
	// spent is the cost of the requests since the share's last sample.
	spent time.Duration

	// These are for Progress. settledEmptyAt is emptyAt without the reservations.
	settledCost    time.Duration
	settledEmptyAt instant
	waiting        map[*Throttle]instant

	Messages, Bytes Counter
	// Throttled is how many nanoseconds requests were made to wait, or clients were told to.
	Throttled atomic.Int64

	set     *BucketSet
	removed atomic.Bool

	Topic     string
	Direction policy.Access
}

// requestCost is what a request of some size has cost.
type requestCost struct {
	cost time.Duration
	size int
}

// estimate scales the cost to another request. Requests whose size says nothing about their cost all have size 1.
func (r requestCost) estimate(size int) time.Duration {
	if size == r.size && size > 0 {
		return r.cost
	}
	return time.Duration(min(float64(r.cost)*float64(size)/float64(max(1, r.size)), float64(policy.MaxCost)))
}

// The caller of each method below holds the mutex.

// setQuota starts again with a full bucket, since a debt under the old quota would mean the wrong wait under the new one.
func (b *Bucket) setQuota(quota policy.Quota, now time.Time) {
	if b.clock.Load() == nil {
		b.clock.Store(newLocalClock(now))
	}
	b.quota = quota
	b.setEmptyAt(longAgo)
	b.settledEmptyAt = longAgo
	b.last = requestCost{}
	b.waiting = nil
}

// take gives back a reservation and then takes a cost, which may leave the bucket in debt. It returns the amount taken.
func (b *Bucket) take(cost, reserved time.Duration, clock *refillClock, at instant) time.Duration {
	emptyAt := b.emptyAt.add(-reserved)
	if full := at.add(-clock.burst); emptyAt < full {
		emptyAt = full
		b.overflowed = true
	}
	cost = min(cost, max(0, maxDebt-emptyAt.sub(at)))
	b.setEmptyAt(emptyAt.add(cost))
	return cost
}

// dropOverflow discards the tokens that exceed the bucket's size.
func (b *Bucket) dropOverflow(clock *refillClock, at instant) { b.take(0, 0, clock, at) }

func (b *Bucket) setEmptyAt(at instant) {
	b.emptyAt = at
	if bound := instant(b.debtBound.Load()); bound < at || bound > at+2*boundSlack {
		b.debtBound.Store(int64(at + boundSlack))
	}
}

// setRate changes the speed at which the bucket refills.
func (b *Bucket) setRate(rate refillRate, now time.Time) {
	clock := b.clock.Load()
	at := clock.read(now)
	b.dropOverflow(clock, at) // so that a bucket which grows starts with no more tokens than it had
	b.clock.Store(&refillClock{refillRate: rate, since: now, start: at})
}
