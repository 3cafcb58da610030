package limit

import (
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// ShortLived is the age, from sign-in, below which a connection that ends counts as churn.
	ShortLived = 5 * time.Second

	// Healthy clients drop a connection or two as they start. So the budget grows with the most connections that were
	// open at once, and the count drains faster the more are open now.
	churnPerOpen     = 2
	churnLeak        = 0.5
	churnLeakPerOpen = 1.0 / 120
	// churnPastBudget is how far the count can pass the budget, so that a client that stops is soon forgiven.
	churnPastBudget = 30
)

// looping slows a client that keeps asking for what it has been refused.
var looping = ramp{free: 20, leak: 0.5, step: 25 * time.Millisecond, limit: time.Second}

// visitor is a subscription at one address.
type visitor struct {
	account *Account
	address Address
}

type conductTable struct {
	mutex sync.Mutex
	table *table[visitor, *conduct]
}

type conduct struct {
	open, mostOpen  int
	churn, refusals leaky
}

func (t *conductTable) with(v visitor, now time.Time, use func(*conduct)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	c := entryOf(t.table, v)
	if quiet := now.Sub(c.churn.at) > ShortLived; c.churn.drain(churnLeak+churnLeakPerOpen*float64(c.open), now) == 0 && quiet {
		c.mostOpen = c.open
	}
	use(c)
}

func (t *conductTable) noteOpen(v visitor, open int, now time.Time) {
	t.with(v, now, func(c *conduct) { c.open, c.mostOpen = open, max(c.mostOpen, open) })
}

func (c *conduct) churnBudget(rules *policy.Security) float64 {
	return float64(rules.ChurnBudget) + churnPerOpen*float64(c.mostOpen)
}

// NoteShortLived counts a connection that has ended young.
func (a *Account) NoteShortLived(address Address, rules *policy.Security, now time.Time) {
	a.conduct.with(visitor{a, address}, now, func(c *conduct) {
		c.churn.level = min(c.churn.level+1, c.churnBudget(rules)+churnPastBudget)
	})
}

// Churning reports whether the subscription has used up its short-lived connections at that address.
func (a *Account) Churning(address Address, rules *policy.Security, now time.Time) (churning bool) {
	a.conduct.with(visitor{a, address}, now, func(c *conduct) { churning = c.churn.level > c.churnBudget(rules) })
	return churning
}

// NoteRefusal counts a request that was refused whole, and returns how long its answer waits.
func (a *Account) NoteRefusal(address Address, now time.Time) (wait time.Duration) {
	a.conduct.with(visitor{a, address}, now, func(c *conduct) {
		looping.add(&c.refusals, now)
		wait = looping.delay(&c.refusals, now)
	})
	return wait
}
