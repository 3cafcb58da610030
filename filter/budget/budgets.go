// Package budget counts what each account costs the gateway and the brokers, and keeps that within the account's budget and the total.
// An account is a subscription or, on a transparent listener, one of the broker's users. See limit.Account.
//
// A resource is of one of three kinds: a [RateLimit] for work, a [Capacity] for what is reserved for a time, and a [Storage] for state
// that brokers keep. A connection uses them all through its [Charges]. An [IDTracker] limits an account's number of IDs.
package budget

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

// UnreservedBytes is how many bytes of the gateway's memory any connection may hold without a reservation.
const UnreservedBytes = 64 << 10

// Budgets counts what each account uses of every resource, in the gateway and at each broker.
type Budgets struct {
	// Workers multiplies the total of the gateway's work. It is set before the first connection.
	Workers int
	// Gateway has the resources that are not counted for each broker.
	Gateway *Scope

	mutex   sync.Mutex
	brokers map[Broker]*Scope
}

// Broker names one broker of one cluster.
type Broker struct {
	Cluster string
	ID      int32
}

// Scope has, for each resource, the one counter of its kind that a connection is charged to.
type Scope struct {
	Rates      [policy.Resources]*RateLimit
	Capacities [policy.Resources]*Capacity
	Storage    [policy.Resources]*Storage
}

// New returns budgets of which nothing is used.
func New() *Budgets {
	b := &Budgets{Workers: 1, Gateway: new(Scope), brokers: map[Broker]*Scope{}}
	b.Gateway.addCounters(false)
	return b
}

func (s *Scope) addCounters(perBroker bool) {
	for r := range policy.Resources {
		switch {
		case r.PerBroker() != perBroker:
		case r < policy.InFlightBytes:
			s.Rates[r] = newRateLimit()
		case r < policy.StateBytes:
			s.Capacities[r] = newCapacity()
		default:
			s.Storage[r] = newStorage()
		}
	}
}

// At returns the scope of a connection to a broker.
func (b *Budgets) At(broker Broker) *Scope {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.brokers[broker] == nil {
		scope := *b.Gateway
		scope.addCounters(true)
		b.brokers[broker] = &scope
	}
	return b.brokers[broker]
}

func (b *Budgets) scopes() []*Scope {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return append(slices.Collect(maps.Values(b.brokers)), b.Gateway)
}

// VisitStored says how much of each budget for stored state each account has used, once for each broker if the budget is per broker.
// rules has the current rules of each subscription. visit must not use the budgets.
func (b *Budgets) VisitStored(rules map[string][]*policy.Security, visit func(account string, r policy.Resource, ratio float64)) {
	for _, scope := range b.scopes() {
		for r := policy.StateBytes; r < policy.Resources; r++ {
			if scope.owns(r, b) {
				scope.Storage[r].visit(lowestBudget(rules, r), func(account string, ratio float64) { visit(account, r, ratio) })
			}
		}
	}
}

// lowestBudget finds an account's lowest budget, since its subscription may be on several listeners.
func lowestBudget(rules map[string][]*policy.Security, r policy.Resource) func(account string) (policy.Budget, bool) {
	return func(account string) (policy.Budget, bool) {
		budget := policy.Budget{Own: policy.NoBudget, Total: policy.NoBudget}
		all := rules[SubscriptionOf(account)]
		for _, security := range all {
			budget = policy.Budget{Own: min(budget.Own, security.Budgets[r].Own), Total: min(budget.Total, security.Budgets[r].Total)}
		}
		return budget, len(all) > 0
	}
}

// owns reports whether a resource's counter belongs to this scope. A broker's scope also points to the gateway's counters.
func (s *Scope) owns(r policy.Resource, b *Budgets) bool { return r.PerBroker() != (s == b.Gateway) }

// Expire drops what brokers no longer keep, for the counters that no request has used lately.
func (b *Budgets) Expire(now time.Time) {
	for _, scope := range b.scopes() {
		for r := range policy.Resources {
			if scope.owns(r, b) {
				scope.expire(r, now)
			}
		}
	}
}

func (s *Scope) expire(r policy.Resource, now time.Time) {
	if c := s.Capacities[r]; c != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.expire(now)
		c.dropIdleHolders()
	}
	if storage := s.Storage[r]; storage != nil {
		storage.mutex.Lock()
		defer storage.mutex.Unlock()
		storage.sweep(now)
	}
}

// SubscriptionOf returns the subscription in an account's name, which is the part before the first dot.
func SubscriptionOf(account string) string {
	subscription, _, _ := strings.Cut(account, ".")
	return subscription
}
