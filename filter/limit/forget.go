package limit

import (
	"maps"
	"time"

	"github.com/headgate/headgate/filter/budget"
)

// IdleUserTimeout is how long the account of a broker's user is kept after its last connection. By then its rate limits have refilled.
const IdleUserTimeout = budget.ProducerIDRecovery

// Forget drops the token buckets for which keep reports false, and the accounts that are no longer needed. To ask about a whole
// subscription, it calls keep with an empty topic.
func (g *Group) Forget(keep func(subscription, topic string) bool, now time.Time) {
	for _, a := range g.unsortedAccounts() {
		a.RetainBuckets(keep)
		g.dropIfUnneeded(a, keep(a.Subscription, ""), now)
	}
	g.connections.ForgetDropped()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	maps.DeleteFunc(g.dropped, func(flow Flow, _ Traffic) bool { return !keep(flow.Subscription, flow.Topic) })
}

func (g *Group) dropIfUnneeded(a *Account, configured bool, now time.Time) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if a.lookedUp || a.Connections() > 0 {
		a.lookedUp = false
		a.usedAt = now
	}
	if !a.canBeDropped(configured, now) {
		return
	}
	delete(g.accounts, [2]string{a.Subscription, a.User})
	a.MarkDropped()
	for _, b := range a.Buckets() {
		addTraffic(g.dropped, a.Subscription, b)
	}
}

// canBeDropped needs the group's mutex. configured says that a policy has its subscription.
func (a *Account) canBeDropped(configured bool, now time.Time) bool {
	switch {
	case a.Connections() > 0:
		return false
	case !configured:
		return true
	default:
		// Only the broker knows which of its users still exist.
		return a.User != "" && now.Sub(a.usedAt) >= IdleUserTimeout && !a.InspectsAll(now)
	}
}
