package quota

import (
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// instant is a reading of a bucket's refillClock, in nanoseconds since the bucket's first request.
type instant int64

const longAgo instant = -1 << 61

func (i instant) add(d time.Duration) instant { return i + instant(d) }
func (i instant) sub(j instant) time.Duration { return time.Duration(i - j) }

// refillRate is how fast a bucket refills, and how much it holds.
type refillRate struct {
	// share is the gateway's fraction of the quota, and expectedShare the fraction that steady traffic can expect to get.
	share, expectedShare float64
	burst                time.Duration
}

var wholeRate = refillRate{share: 1, burst: Burst}

// refillClock is the time by which a bucket refills. On a gateway that has a third of a quota it runs at a third of real
// speed, so a change of share moves the admission time of every waiting request at once. It is immutable.
type refillClock struct {
	refillRate
	// The clock read start at the real time since.
	since time.Time
	start instant
	// local says that the bucket has never had a share from a ledger, so the clock runs at real speed.
	local bool
}

func newLocalClock(now time.Time) *refillClock {
	return &refillClock{refillRate: wholeRate, since: now, local: true}
}

func (c *refillClock) read(now time.Time) instant { return c.start.add(c.refill(now.Sub(c.since))) }

// refill is how many tokens the bucket gains in so much real time.
func (c *refillClock) refill(elapsed time.Duration) time.Duration {
	if c.local {
		return elapsed
	}
	return time.Duration(float64(elapsed) * c.share)
}

// retryAfter is how long a request waits when it lacks so many tokens. With a ledger it checks again after each exchange,
// which may have changed the share.
func (c *refillClock) retryAfter(missing time.Duration) time.Duration {
	if c.local || missing <= 0 {
		return max(0, missing)
	}
	return time.Duration(min(float64(missing)/c.share+1, float64(ledgerproto.Interval)))
}

// timeToRepay estimates how much real time a debt will take. It errs on the short side, since a client that has been told
// to wait cannot be woken early.
func (c *refillClock) timeToRepay(debt time.Duration) time.Duration {
	if c.local || debt <= 0 {
		return max(0, debt)
	}
	const longest = 1 << 60
	return time.Duration(min(float64(debt)/max(c.share, c.expectedShare), longest))
}
