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
	// An account is always left one part in guaranteedPart of its own budget, which does not count against the total.
	// So any number of small subscriptions fit beside each other.
	guaranteedPart = 50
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

// bucket is full while paidUntil is BurstWindow ago or earlier, and in debt while that lies ahead.
type bucket struct {
	paidUntil time.Time
	// spent is the amount since the shares were last worked out.
	spent float64
}

func newRateLimit() *RateLimit { return &RateLimit{buckets: map[string]*bucket{}} }

// Spend charges an amount, which may be negative. It returns when that will have been paid for, and its price for Refund.
func (r *RateLimit) Spend(account string, amount int, budget policy.Budget, now time.Time) (paidAt time.Time, price time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if now.Sub(r.sharedAt) >= shareInterval {
		r.reshare(budget, now)
	}
	b := r.buckets[account]
	if b == nil {
		b = new(bucket)
		r.buckets[account] = b
	}
	perSecond := min(float64(budget.Own), guaranteed(budget)+r.share)
	price = time.Duration(min(float64(amount)/perSecond, longestWait.Seconds()) * float64(time.Second))
	b.paidUntil = latest(b.paidUntil, now.Add(-BurstWindow)).Add(price)
	b.spent += float64(amount)
	return b.paidUntil, price
}

// Refund takes back the price of work that was never done.
func (r *RateLimit) Refund(account string, price time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if b := r.buckets[account]; b != nil {
		b.paidUntil = b.paidUntil.Add(-price)
	}
}

func guaranteed(budget policy.Budget) float64 {
	return float64(min(budget.Own, budget.Total)) / guaranteedPart
}

// reshare gives accounts that want little all that they want, and divides the rest evenly. It also drops full buckets.
func (r *RateLimit) reshare(budget policy.Budget, now time.Time) {
	var demands []float64
	for account, b := range r.buckets {
		demand := b.spent/now.Sub(r.sharedAt).Seconds() - guaranteed(budget)
		switch {
		case b.used(now) > 0.5: // what it spends says only how much it was allowed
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
	return max(0, 1+b.paidUntil.Sub(now).Seconds()/BurstWindow.Seconds())
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
