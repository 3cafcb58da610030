// Package limit holds the counters, locks and buckets that a group's connections share, and that outlive a policy.
// It has no clock, and every table in it is bounded.
package limit

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/headgate/headgate/policy"
)

// Bounds on one gateway.
const (
	// MaxHandshakes counts connections that have not signed in yet.
	MaxHandshakes           = 16384
	MaxHandshakesPerAddress = 2048
	// MaxHeld counts connections that wait out the close delay.
	MaxHeld           = 8192
	MaxHeldPerAddress = 1024
	// TableSize is for each table that clients can add to. A full one forgets what was used longest ago.
	TableSize = 1 << 16
)

// Group is all the shared state of one gateway.
type Group struct {
	Budgets          *Budgets
	Transactions     Transactions
	Slots            *Slots
	Handshakes, Held *Room
	// AtBroker holds the connections that have a broker's socket and have not authenticated.
	AtBroker *Room
	// Unfinished counts the signed-in connections that are not closed, those with answers still to deliver included.
	Unfinished atomic.Int64
	SignIns    *SignIns
	Pool       *Pool

	conduct  conductTable
	mutex    sync.Mutex
	accounts map[[2]string]*Account // by subscription and user
	// dropped is the traffic of brokers' users whose accounts are gone, so that their subscription's counters never fall.
	dropped map[Flow]Traffic
}

// NewGroup returns a group that has seen no client.
func NewGroup() *Group {
	g := &Group{
		Budgets:    newBudgets(),
		Handshakes: NewRoom(MaxHandshakes, MaxHandshakesPerAddress),
		Held:       NewRoom(MaxHeld, MaxHeldPerAddress),
		Slots:      NewSlots(policy.MaxConnections),
		AtBroker:   NewRoom(policy.Unlimited, policy.Unlimited),
		SignIns:    newSignIns(),
		conduct:    conductTable{table: newTable[visitor, *conduct](TableSize)},
		accounts:   map[[2]string]*Account{},
		dropped:    map[Flow]Traffic{},
	}
	g.Pool = newPool(g)
	return g
}

// Account returns a subscription's account, which it opens if need be.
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

// Accounts lists those that have been opened and not forgotten, in order of name.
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

// Address is a client's address as limits count it: an IPv4 address, or the /64 that one IPv6 host can fill.
type Address struct{ netip.Prefix }

// AddressOf returns what an IP address counts as.
func AddressOf(ip netip.Addr) Address {
	ip = ip.Unmap()
	network, _ := ip.Prefix(min(ip.BitLen(), 64)) // fails only for more bits than the address has
	return Address{network}
}

// table is a map that makes room by forgetting what was used longest ago. It has no lock of its own.
type table[K comparable, V any] = simplelru.LRU[K, V]

func newTable[K comparable, V any](size int) *table[K, V] {
	t, _ := simplelru.NewLRU[K, V](size, nil) // fails only for a size below 1
	return t
}

// entryOf returns a table's entry, which it adds if need be.
func entryOf[K comparable, V any](t *table[K, *V], key K) *V {
	entry, found := t.Get(key)
	if !found {
		entry = new(V)
		t.Add(key, entry)
	}
	return entry
}

// leaky is a count that drains with time.
type leaky struct {
	level float64
	at    time.Time
}

func (l *leaky) drain(perSecond float64, now time.Time) float64 {
	if now.After(l.at) {
		l.level, l.at = max(0, l.level-perSecond*now.Sub(l.at).Seconds()), now
	}
	return l.level
}

// ramp is a delay that starts once a count is past what is free, and grows by step for each one more.
type ramp struct {
	free, leak  float64
	step, limit time.Duration
}

func (r ramp) delay(l *leaky, now time.Time) time.Duration {
	return min(r.limit, time.Duration(max(0, l.drain(r.leak, now)-r.free)*float64(r.step)))
}

// add counts one more. The count stops where the delay does, so that a client that mends its ways is soon forgiven.
func (r ramp) add(l *leaky, now time.Time) {
	l.level = min(l.drain(r.leak, now)+1, r.free+float64(r.limit/r.step))
}
