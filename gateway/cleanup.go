package gateway

import (
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

// cleanupInterval is long enough that a scrape usually sees the final counts of whatever has been removed.
const cleanupInterval = time.Minute

// removeStale removes old events, and the accounts, usernames, metrics and secrets that no policy uses any more.
func (g *Gateway) removeStale() {
	g.recent.Forget(time.Now())
	g.limits.Budgets.Expire(time.Now())
	g.mutex.Lock()
	defer g.mutex.Unlock()
	listeners := g.serving()
	g.limits.Forget(func(subscription, topic string) bool {
		return slices.ContainsFunc(listeners, func(l *Listener) bool { return l.has(subscription, topic) })
	}, time.Now())
	// Only the broker knows which of its users exist.
	if !slices.ContainsFunc(listeners, func(l *Listener) bool { return l.compiled.Authentication == policy.AtBroker }) {
		g.limits.Lockouts.Forget(g.usernames(), time.Now())
	}
	g.metrics.Forget(func(listener, subscription, topic string) bool {
		return slices.ContainsFunc(listeners, func(l *Listener) bool { return (listener == "" || l.name == listener) && l.has(subscription, topic) })
	})
	if m := g.membership; m != nil {
		used := map[string]*api.Secret{}
		for _, l := range listeners {
			secret.Gather(l.spec, used)
		}
		m.secrets.Forget(func(name string) bool { return used[name] != nil })
	}
}

// usernames lists those of every policy, suspended or not. The caller holds the mutex.
func (g *Gateway) usernames() (usernames []string) {
	for _, l := range g.serving() {
		for _, subscriptions := range []map[string]*api.PolicySubscription{l.spec.GetSubscriptions(), l.spec.GetSuspended()} {
			for _, subscription := range subscriptions {
				for _, credential := range subscription.GetCredentials() {
					usernames = append(usernames, credential.GetUsername())
				}
			}
		}
	}
	return usernames
}

// has reports whether the policy has the subscription and the virtual topic. An empty name matches any.
func (l *Listener) has(subscription, topic string) bool {
	return (subscription == "" || l.spec.GetSubscriptions()[subscription] != nil) && (topic == "" || l.spec.GetVirtualTopics()[topic] != nil)
}
