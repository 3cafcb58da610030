package admission

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/lru"
	"github.com/headgate/headgate/policy"
)

// Registry is what all of a gateway's connection sets share: the group's connection counts, and each client's recent history.
type Registry struct {
	// status holds nil while the group has no ledger.
	status    *atomic.Pointer[ledgerproto.Status]
	histories historyTable

	// No other mutex is taken under this one.
	mutex sync.Mutex
	// toClaim are the sets whose counts the ledger must be sent.
	toClaim lru.Queue[*ConnectionSet]
	// groupCounts has each account's connections on all gateways, as the ledger last reported them.
	groupCounts *lru.Table[ledgerproto.CounterID, int]
}

// NewRegistry returns a registry that follows the given status of the ledger.
func NewRegistry(status *atomic.Pointer[ledgerproto.Status]) *Registry {
	return &Registry{
		status:      status,
		histories:   historyTable{table: lru.New[clientKey, *history](lru.DefaultSize)},
		toClaim:     lru.NewQueue[*ConnectionSet](policy.Unlimited),
		groupCounts: lru.New[ledgerproto.CounterID, int](lru.DefaultSize),
	}
}

// ForgetDropped frees what is kept for the sets that are marked as dropped.
func (r *Registry) ForgetDropped() { r.histories.forgetDropped() }

// queueClaim has the next exchange with the ledger claim a set's connections.
func (r *Registry) queueClaim(s *ConnectionSet) {
	if r.status.Load() != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.toClaim.Push(s)
	}
}

func (r *Registry) takeQueued(maxSets int) []*ConnectionSet {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.toClaim.Pop(maxSets)
}

func (r *Registry) groupCount(counter ledgerproto.CounterID) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	count, _ := r.groupCounts.Get(counter)
	return count
}

func (r *Registry) setGroupCount(counter ledgerproto.CounterID, count int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if count == 0 {
		r.groupCounts.Remove(counter)
	} else {
		r.groupCounts.Add(counter, count)
	}
}

// ClearGroupCounts drops the counts that the ledger has reported.
func (r *Registry) ClearGroupCounts() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.groupCounts.Purge()
}

// ApplyUpdates takes the new entries of [ledgerproto.ConnectionTable].
func (r *Registry) ApplyUpdates(entries []ledgerproto.Entry) {
	for _, e := range entries {
		if len(e.Key) == len(ledgerproto.CounterID{}) && len(e.Body) == 4 {
			r.setGroupCount(ledgerproto.CounterID(e.Key), int(binary.BigEndian.Uint32(e.Body)))
		}
	}
}
