package admission

import (
	"sync"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/internal/leaky"
	"github.com/headgate/headgate/filter/lru"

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
var looping = leaky.Backoff{Free: 20, DrainPerSecond: 0.5, Step: 25 * time.Millisecond, Max: time.Second}

// visitor is a subscription at one address.
type visitor struct {
	account *ConnectionSet
	address clientip.Address
}

type conductTable struct {
	mutex sync.Mutex
	table *lru.Table[visitor, *conduct]
}

type conduct struct {
	open, mostOpen  int
	churn, refusals leaky.Counter
}

func (t *conductTable) with(v visitor, now time.Time, use func(*conduct)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	c := lru.EntryOf(t.table, v)
	if quiet := now.Sub(c.churn.DrainedAt) > ShortLived; c.churn.Drain(churnLeak+churnLeakPerOpen*float64(c.open), now) == 0 && quiet {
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
func (a *ConnectionSet) NoteShortLived(address clientip.Address, rules *policy.Security, now time.Time) {
	a.registry.conduct.with(visitor{a, address}, now, func(c *conduct) {
		c.churn.Level = min(c.churn.Level+1, c.churnBudget(rules)+churnPastBudget)
	})
}

// Churning reports whether the subscription has used up its short-lived connections at that address.
func (a *ConnectionSet) Churning(address clientip.Address, rules *policy.Security, now time.Time) (churning bool) {
	a.registry.conduct.with(visitor{a, address}, now, func(c *conduct) { churning = c.churn.Level > c.churnBudget(rules) })
	return churning
}

// NoteRefusal counts a request that was refused whole, and returns how long its answer waits.
func (a *ConnectionSet) NoteRefusal(address clientip.Address, now time.Time) (wait time.Duration) {
	a.registry.conduct.with(visitor{a, address}, now, func(c *conduct) {
		looping.Add(&c.refusals, now)
		wait = looping.Delay(&c.refusals, now)
	})
	return wait
}

// forget matters beyond the table's own size, since each key holds on to its account and all the ids that that has seen.
func (t *conductTable) forget() {
	for _, v := range t.visitors() {
		if v.account.dropped.Load() {
			t.remove(v)
		}
	}
}

func (t *conductTable) visitors() []visitor {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.table.Keys()
}

func (t *conductTable) remove(v visitor) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.table.Remove(v)
}
