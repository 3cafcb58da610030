package limit

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/policy"
)

// Account is one subscription's share of a gateway.
type Account struct {
	Subscription string
	// User is empty unless the broker signed its clients in. Several accounts then have one subscription.
	User string

	conduct *conductTable
	pool    *Pool

	// The group's mutex guards these. lookedUp says that the account has been asked for since the last Forget, and
	// usedAt is when a Forget last found it in use.
	lookedUp bool
	usedAt   time.Time
	dropped  atomic.Bool

	mutex   sync.Mutex
	seats   map[*Seat]struct{}
	seated  map[Address]int
	seating seating
	meters  map[meterKey]*Meter
	ids     ids

	inspectUntil atomic.Int64 // in Unix time
	// budgetWaits has, for each resource, when the last wait for it ends, in Unix nanoseconds.
	budgetWaits [policy.Resources]atomic.Int64
}

type meterKey struct {
	topic     string
	direction policy.Access
}

// Seat is one signed-in connection.
type Seat struct {
	Listener, Username string
	Client             netip.AddrPort
	Since              time.Time
	// Wake gets the connection a turn. Any goroutine may call it.
	Wake func()

	account        *Account
	kicked, ousted atomic.Bool
	software       atomic.Pointer[Software]
}

func newAccount(subscription, user string, g *Group) *Account {
	return &Account{
		Subscription: subscription, User: user, conduct: &g.conduct, pool: g.Pool, seating: seating{tally: tallyOf(Seats, subscription, user)},
		seats: map[*Seat]struct{}{}, seated: map[Address]int{}, meters: map[meterKey]*Meter{},
	}
}

// Name is unique among accounts, since a subscription's name holds no dot.
func (a *Account) Name() string { return a.Subscription + "." + a.User }

// SubscriptionOf takes an account's Name.
func SubscriptionOf(account string) string {
	subscription, _, _ := strings.Cut(account, ".")
	return subscription
}

// Sit adds a connection, unless the subscription has as many as the rules allow, in all or from that address.
func (a *Account) Sit(seat *Seat, rules *policy.Security) bool {
	address := AddressOf(seat.Client.Addr())
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if !a.hasRoom(rules.PerSubscription) || a.seated[address] >= rules.PerAddress {
		return false
	}
	seat.account, a.seats[seat] = a, struct{}{}
	a.seated[address]++
	a.noteSat(seat, rules.PerSubscription)
	a.conduct.noteOpen(visitor{a, address}, a.seated[address], seat.Since)
	return true
}

// Leave frees the seat. It may be called more than once, and on nil.
func (s *Seat) Leave(now time.Time) {
	if s == nil {
		return
	}
	a, address := s.account, AddressOf(s.Client.Addr())
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if _, seated := a.seats[s]; !seated {
		return
	}
	delete(a.seats, s)
	a.seated[address]--
	a.pool.reseat(a)
	a.conduct.noteOpen(visitor{a, address}, a.seated[address], now)
	if a.seated[address] == 0 {
		delete(a.seated, address)
	}
}

// Kick has the connection close, as if its credential had been revoked.
func (s *Seat) Kick() {
	s.kicked.Store(true)
	s.Wake()
}

// Kicked reports whether Kick has been called.
func (s *Seat) Kicked() bool { return s != nil && s.kicked.Load() }

// Seats lists the open connections, oldest first.
func (a *Account) Seats() []*Seat {
	seats := a.unsortedSeats()
	slices.SortFunc(seats, func(a, b *Seat) int { return a.Since.Compare(b.Since) })
	return seats
}

func (a *Account) unsortedSeats() []*Seat {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Collect(maps.Keys(a.seats))
}

// Meter returns the meter of a virtual topic, by its configured name.
func (a *Account) Meter(topic string, direction policy.Access) *Meter {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	key := meterKey{topic, direction}
	if a.meters[key] == nil {
		a.meters[key] = &Meter{Topic: topic, Direction: direction, account: a}
	}
	return a.meters[key]
}

// Meters lists those that have been used, in no order.
func (a *Account) Meters() []*Meter {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Collect(maps.Values(a.meters))
}

// NoteBudgetWait records that a request waits for a budget, at least until then. It may be called on nil.
func (a *Account) NoteBudgetWait(r policy.Resource, until time.Time) {
	if a != nil && until.UnixNano() > a.budgetWaits[r].Load() {
		a.budgetWaits[r].Store(until.UnixNano())
	}
}

// BudgetWaits lists the resources for which a request has waited, or will wait, after that moment.
func (a *Account) BudgetWaits(after time.Time) (resources []policy.Resource) {
	for r := range policy.Resources {
		if a.budgetWaits[r].Load() > after.UnixNano() {
			resources = append(resources, r)
		}
	}
	return resources
}

// Connections counts those that are open.
func (a *Account) Connections() int {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return len(a.seats)
}
