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
	// ShortLived is the time after authentication within which a connection that ends counts as churn.
	ShortLived = 5 * time.Second

	// Healthy clients drop a connection or two as they start. So the budget grows with the most connections that were
	// open at once, and the count drains faster the more are open now.
	churnPerOpen      = 2
	churnDrain        = 0.5
	churnDrainPerOpen = 1.0 / 120
	// maxChurnOverBudget is how far the count can exceed the budget, so that the limit ends soon after a client stops.
	maxChurnOverBudget = 30
)

// rejectionBackoff slows a client that keeps repeating requests which are rejected.
var rejectionBackoff = leaky.Backoff{Free: 20, DrainPerSecond: 0.5, Step: 25 * time.Millisecond, Max: time.Second}

// clientKey is an account at one address.
type clientKey struct {
	account *ConnectionSet
	address clientip.Address
}

type historyTable struct {
	mutex sync.Mutex
	table *lru.Table[clientKey, *history]
}

// history is what one account has recently done from one address.
type history struct {
	open, mostOpen    int
	churn, rejections leaky.Counter
}

func (t *historyTable) with(v clientKey, now time.Time, use func(*history)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	c := lru.EntryOf(t.table, v)
	quiet := now.Sub(c.churn.DrainedAt) > ShortLived
	churn := c.churn.Drain(churnDrain+churnDrainPerOpen*float64(c.open), now)
	if churn == 0 && quiet {
		c.mostOpen = c.open
	}
	use(c)
}

func (t *historyTable) noteOpen(v clientKey, open int, now time.Time) {
	t.with(v, now, func(c *history) { c.open, c.mostOpen = open, max(c.mostOpen, open) })
}

func (c *history) churnBudget(rules *policy.Security) float64 {
	return float64(rules.ChurnBudget) + churnPerOpen*float64(c.mostOpen)
}

// NoteShortLived counts a connection that has ended within ShortLived.
func (s *ConnectionSet) NoteShortLived(address clientip.Address, rules *policy.Security, now time.Time) {
	s.registry.histories.with(clientKey{s, address}, now, func(c *history) {
		c.churn.Level = min(c.churn.Level+1, c.churnBudget(rules)+maxChurnOverBudget)
	})
}

// Churning reports whether the subscription has used up its short-lived connections at that address.
func (s *ConnectionSet) Churning(address clientip.Address, rules *policy.Security, now time.Time) (churning bool) {
	s.registry.histories.with(clientKey{s, address}, now, func(c *history) { churning = c.churn.Level > c.churnBudget(rules) })
	return churning
}

// NoteRefusal counts a request that was rejected as a whole, and returns how long to delay its answer.
func (s *ConnectionSet) NoteRefusal(address clientip.Address, now time.Time) (wait time.Duration) {
	s.registry.histories.with(clientKey{s, address}, now, func(c *history) {
		rejectionBackoff.Add(&c.rejections, now)
		wait = rejectionBackoff.Delay(&c.rejections, now)
	})
	return wait
}

// forgetDropped is needed although the table is bounded, because each key keeps its account's set in memory.
func (t *historyTable) forgetDropped() {
	for _, v := range t.keys() {
		if v.account.dropped.Load() {
			t.remove(v)
		}
	}
}

func (t *historyTable) keys() []clientKey {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.table.Keys()
}

func (t *historyTable) remove(v clientKey) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.table.Remove(v)
}
