package diagnosis

import (
	"net/netip"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
)

// Report is one gateway's answer. Activity is nil if it gave none.
type Report struct {
	Gateway, Group string
	*api.Activity
}

// Snapshot is all that is known at one moment. It can diagnose the subscriptions that the gateways were asked about by
// name, and any that they did not name as having a problem.
type Snapshot struct {
	*Index
	Now    time.Time
	Status *api.StatusResponse
	// Groups are those of the configuration, and then any others that gateways are in.
	Groups []*Group

	reports []Report
	// activity is by subscription. The empty name has the events of unidentified clients.
	activity  map[string]*activity
	listeners map[string]*listenerState
	rates     []*Rate
}

// activity is what the gateways report about one subscription.
type activity struct {
	events  []event // newest first
	locks   []lock
	clients []client
	waits   []*api.BudgetWait
	rates   []*Rate
	// lockCauses is by username. It stays whole when the events are narrowed to a range.
	lockCauses map[string]event
	// connections has an entry for each gateway that has any.
	connections []connectionCount
}

type lock struct {
	*api.UsernameLock
	gateway string
}

type connectionCount struct {
	gateway, group string
	count          uint64
}

// NewSnapshot sorts the gateways' answers by subscription.
func NewSnapshot(index *Index, status *api.StatusResponse, reports []Report, now time.Time) *Snapshot {
	s := &Snapshot{Index: index, Now: now, Status: status, reports: reports, activity: map[string]*activity{}}
	s.Groups = s.diagnoseGroups()
	s.listeners = s.diagnoseListeners()
	for _, report := range reports {
		s.addActivity(report)
	}
	for _, e := range s.activity {
		slices.SortStableFunc(e.events, newestFirst)
		e.lockCauses = e.findLockCauses()
	}
	s.rates = index.mergeRates(reports)
	for _, rate := range s.rates {
		e := s.ensureActivity(rate.Subscription)
		e.rates = append(e.rates, rate)
	}
	return s
}

func (s *Snapshot) addActivity(report Report) {
	for _, one := range report.GetEvents() {
		e := s.ensureActivity(one.GetSubscription())
		e.events = append(e.events, event{one, report.Gateway, parseAddress(one.GetAddress()), one.GetLast().AsTime()})
	}
	for _, one := range report.GetLocks() {
		e := s.ensureActivity(one.GetSubscription())
		e.locks = append(e.locks, lock{one, report.Gateway})
	}
	for _, one := range report.GetConnected() {
		e := s.ensureActivity(one.GetSubscription())
		e.clients = append(e.clients, client{one, report.Gateway, parseAddress(one.GetAddress())})
	}
	for _, one := range report.GetBudgetWaits() {
		e := s.ensureActivity(one.GetSubscription())
		e.waits = append(e.waits, one)
	}
	for name, count := range report.GetConnections() {
		if count > 0 {
			e := s.ensureActivity(name)
			e.connections = append(e.connections, connectionCount{report.Gateway, report.Group, uint64(count)})
		}
	}
}

func (s *Snapshot) ensureActivity(subscription string) *activity {
	if s.activity[subscription] == nil {
		s.activity[subscription] = &activity{}
	}
	return s.activity[subscription]
}

func (s *Snapshot) activityOf(subscription string) activity {
	if e := s.activity[subscription]; e != nil {
		return *e
	}
	return activity{}
}

// from keeps the events and the clients of one range.
func (e activity) from(network netip.Prefix) activity {
	e.events = filter(e.events, func(one event) bool { return network.Contains(one.address) })
	e.clients = filter(e.clients, func(one client) bool { return network.Contains(one.address) })
	return e
}

func (e activity) totalConnections() (total uint64) {
	for _, c := range e.connections {
		total += c.count
	}
	return total
}

// parseAddress returns the zero address, which is in no range, for anything else.
func parseAddress(text string) netip.Addr {
	address, _ := netip.ParseAddr(text)
	return address
}
