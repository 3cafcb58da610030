// Package limit joins the limits of one gateway: packages admission, budget, lockout and quota. Their state is shared by all
// connections and outlives a policy. A [Group] holds it all, an [Account] holds one subscription's part, and a [LedgerSession]
// shares it with the group's other gateways. None of these packages has a clock or does I/O, and every table in them is bounded.
package limit

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/filter/txn"
	"github.com/headgate/headgate/policy"
)

// Bounds on one gateway.
const (
	// MaxHandshakes counts connections that have not authenticated yet.
	MaxHandshakes           = 16384
	MaxHandshakesPerAddress = 2048
	// MaxDelayed counts connections that are in their close delay.
	MaxDelayed           = 8192
	MaxDelayedPerAddress = 1024
)

// Group is all the shared state of one gateway.
type Group struct {
	Budgets             *budget.Budgets
	Transactions        txn.Tracker
	Slots               *admission.Slots
	Handshakes, Delayed *admission.Queue
	// AtBroker holds the connections that have a broker's socket and have not authenticated.
	AtBroker *admission.Queue
	// Unclosed counts the authenticated connections that are not closed, including those that only have answers left to deliver.
	Unclosed atomic.Int64
	Lockouts *lockout.Tracker
	Ledger   *LedgerSession

	connections *admission.Registry
	shares      *quota.Shares

	mutex    sync.Mutex
	accounts map[[2]string]*Account // by subscription and user
	// dropped is the traffic of brokers' users whose accounts are gone, so that their subscription's counters never fall.
	dropped map[Flow]Traffic
}

// NewGroup returns a group that has seen no client.
func NewGroup() *Group {
	g := &Group{
		Budgets:    budget.New(),
		Handshakes: admission.NewQueue(MaxHandshakes, MaxHandshakesPerAddress),
		Delayed:    admission.NewQueue(MaxDelayed, MaxDelayedPerAddress),
		Slots:      admission.NewSlots(policy.MaxConnections),
		AtBroker:   admission.NewQueue(policy.Unlimited, policy.Unlimited),
		Lockouts:   lockout.NewTracker(),
		accounts:   map[[2]string]*Account{},
		dropped:    map[Flow]Traffic{},
	}
	g.Ledger = &LedgerSession{group: g}
	g.connections = admission.NewRegistry(&g.Ledger.status)
	g.shares = quota.NewShares(&g.Ledger.status)
	return g
}

// Account returns a subscription's account, which it creates on first use.
func (g *Group) Account(subscription string) *Account { return g.UserAccount(subscription, "") }

// UserAccount is Account for one of a broker's users, each of whom gets a subscription's limits to itself.
func (g *Group) UserAccount(subscription, user string) *Account {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	a := g.accounts[[2]string{subscription, user}]
	if a == nil {
		a = newAccount(subscription, user, g)
		g.accounts[[2]string{subscription, user}] = a
	}
	a.lookedUp = true
	return a
}

// Accounts lists the accounts in order of name.
func (g *Group) Accounts() []*Account {
	accounts := g.unsortedAccounts() // each authentication takes the mutex, so the sort stays outside it
	slices.SortFunc(accounts, func(a, b *Account) int {
		return cmp.Or(cmp.Compare(a.Subscription, b.Subscription), cmp.Compare(a.User, b.User))
	})
	return accounts
}

func (g *Group) unsortedAccounts() []*Account {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.listAccounts()
}

// listAccounts needs the mutex.
func (g *Group) listAccounts() []*Account {
	return slices.AppendSeq(make([]*Account, 0, len(g.accounts)), maps.Values(g.accounts))
}
