package admission

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/policy"
)

// ConnectionSet holds one account's authenticated connections, and limits their number.
//
// With a ledger, a connection is admitted on the group's last known count. If another gateway has meanwhile admitted
// the last one allowed, the ledger says so within an exchange, and the newest connections are closed.
type ConnectionSet struct {
	registry *Registry
	counter  ledgerproto.CounterID
	dropped  atomic.Bool

	mutex     sync.Mutex
	open      map[*Connection]struct{}
	byAddress map[clientip.Address]int
	// granted is this gateway's part of the ledger's count.
	granted int
	// unconfirmed are the connections that the ledger has yet to grant, oldest first. limit applied to the newest.
	unconfirmed []*Connection
	limit       int
}

// NewConnectionSet returns an empty set for an account.
func (r *Registry) NewConnectionSet(subscription, user string) *ConnectionSet {
	return &ConnectionSet{
		registry: r, counter: ledgerproto.NewCounterID(ledgerproto.Connections, subscription, user),
		open: map[*Connection]struct{}{}, byAddress: map[clientip.Address]int{},
	}
}

// Admit adds a connection, unless the account has as many as the rules allow, in all or from that address.
func (s *ConnectionSet) Admit(c *Connection, rules *policy.Security) bool {
	address := clientip.AddressOf(c.Client.Addr())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.checkLimit(rules.PerSubscription) || s.byAddress[address] >= rules.PerAddress {
		return false
	}
	c.set = s
	s.open[c] = struct{}{}
	s.byAddress[address]++
	if status := s.registry.status.Load(); status != nil && status.Sharing && rules.PerSubscription != policy.Unlimited {
		s.unconfirmed = append(s.unconfirmed, c)
		s.limit = rules.PerSubscription
	}
	s.registry.queueClaim(s)
	s.registry.histories.noteOpen(clientKey{s, address}, s.byAddress[address], c.Since)
	return true
}

// checkLimit reports whether the group's limit allows one more connection. The caller holds the mutex.
func (s *ConnectionSet) checkLimit(limit int) bool {
	status := s.registry.status.Load()
	switch {
	case status == nil || limit == policy.Unlimited:
		return len(s.open) < limit
	case status.Sharing:
		elsewhere := max(0, s.registry.groupCount(s.counter)-s.granted)
		allowed := len(s.open)+elsewhere < limit
		if !allowed && len(s.open) < limit {
			s.registry.queueClaim(s) // the grant brings the current count, in case an update was missed
		}
		return allowed
	default:
		return len(s.open) < min(limit, max(1, limit/status.Gateways))
	}
}

func (s *ConnectionSet) remove(c *Connection, now time.Time) {
	address := clientip.AddressOf(c.Client.Addr())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, open := s.open[c]; !open {
		return
	}
	delete(s.open, c)
	s.byAddress[address]--
	s.registry.queueClaim(s)
	s.registry.histories.noteOpen(clientKey{s, address}, s.byAddress[address], now)
	if s.byAddress[address] == 0 {
		delete(s.byAddress, address)
	}
}

// Connections counts the open connections.
func (s *ConnectionSet) Connections() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.open)
}

// OpenConnections lists the open connections, oldest first.
func (s *ConnectionSet) OpenConnections() []*Connection {
	open := s.unsorted()
	slices.SortFunc(open, func(a, b *Connection) int { return a.Since.Compare(b.Since) })
	return open
}

func (s *ConnectionSet) unsorted() []*Connection {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Keys(s.open))
}

// MarkDropped says that the set's account is gone, so that [Registry.ForgetDropped] frees what is kept for it.
func (s *ConnectionSet) MarkDropped() { s.dropped.Store(true) }
