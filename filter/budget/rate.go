package budget

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// BurstWindow is how much of a rate an account may use at once, as when all its clients restart.
	BurstWindow = 30 * time.Second
	// An account always gets 1/guaranteedDivisor of its own budget, which does not count against the total.
	// So any number of small subscriptions fit beside each other.
	guaranteedDivisor = 50
	// shareInterval is how often the accounts' shares of a total are worked out again.
	shareInterval = time.Second
	// longestWait keeps the arithmetic within a Duration.
	longestWait = 24 * time.Hour
)

// RateLimit is a token bucket for each account. When together they want more than the total, each refills at its max-min share.
type RateLimit struct {
	mutex   sync.Mutex
	buckets map[string]*bucket
	// share is the most that one account gets of the total, as of sharedAt.
	share    float64
	sharedAt time.Time
}

// bucket is full while emptyAt is BurstWindow ago or earlier, and in debt while emptyAt is in the future.
type bucket struct {
	emptyAt time.Time
	// spent is the amount since the shares were last worked out.
	spent float64
}

func newRateLimit() *RateLimit { return &RateLimit{buckets: map[string]*bucket{}} }

// Spend charges an amount, which may be negative. It returns when the debt up to this charge is repaid, and the charge's cost in time, for Refund.
func (r *RateLimit) Spend(account string, amount int, budget policy.Budget, now time.Time) (repaidAt time.Time, cost time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if now.Sub(r.sharedAt) >= shareInterval {
		r.updateShares(budget, now)
	}
	b := r.buckets[account]
	if b == nil {
		b = new(bucket)
		r.buckets[account] = b
	}
	perSecond := min(float64(budget.Own), guaranteed(budget)+r.share)
	cost = time.Duration(min(float64(amount)/perSecond, longestWait.Seconds()) * float64(time.Second))
	b.emptyAt = latest(b.emptyAt, now.Add(-BurstWindow)).Add(cost)
	b.spent += float64(amount)
	return b.emptyAt, cost
}

// Refund gives back the cost of work that was never done.
func (r *RateLimit) Refund(account string, cost time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if b := r.buckets[account]; b != nil {
		b.emptyAt = b.emptyAt.Add(-cost)
	}
}

func guaranteed(budget policy.Budget) float64 {
	return float64(min(budget.Own, budget.Total)) / guaranteedDivisor
}

// updateShares gives the accounts that want little all that they want, and divides the rest equally. It also drops full buckets.
func (r *RateLimit) updateShares(budget policy.Budget, now time.Time) {
	var demands []float64
	for account, b := range r.buckets {
		demand := b.spent/now.Sub(r.sharedAt).Seconds() - guaranteed(budget)
		switch {
		case b.used(now) > 0.5: // it may be throttled, so what it spends does not show what it wants
			demands = append(demands, math.Inf(1))
		case demand > 0:
			demands = append(demands, demand)
		case b.used(now) == 0:
			delete(r.buckets, account)
		}
		b.spent = 0
	}
	slices.Sort(demands)
	left := float64(budget.Total)
	r.share, r.sharedAt = left, now
	for i, demand := range demands {
		r.share = left / float64(len(demands)-i)
		if demand >= r.share {
			return
		}
		left -= demand
	}
}

// used is the part of the burst that has been spent. It is above 1 for a bucket in debt.
func (b *bucket) used(now time.Time) float64 {
	return max(0, 1+b.emptyAt.Sub(now).Seconds()/BurstWindow.Seconds())
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
