// Package metrics exposes a gateway to Prometheus. It counts connections' events as they happen, and reads everything else
// from the limits during a scrape, so that measuring adds no cost to the traffic.
package metrics

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/internal/vitals"
	"github.com/headgate/headgate/policy"
)

// maxScrapes limits concurrent scrapes, and so the CPU that they can take from the traffic.
const maxScrapes = 4

// Sources are what a scrape reads.
type Sources struct {
	Limits        *limit.Group
	Ready         func() error
	CutOff        func() bool
	AuditFailures func() int64
	// Placement returns nil for a group that has none.
	Placement func() *Placement
	Schemas   func() []SchemaHealth
	Ledger    func() *ledger.Status
	// Rules has, for each subscription, those of the listeners that serve it.
	Rules func() map[string][]*policy.Security
}

// Metrics is one gateway's.
type Metrics struct {
	sources Sources
	// events maps each series to its *atomic.Int64. A CounterVec would make a new series wait for a scrape to end.
	events sync.Map
	// recordCounts maps each recordKey to its *recordCounters.
	recordCounts sync.Map
}

type series struct {
	kind                                         filter.EventKind
	listener, subscription, virtualTopic, reason string
}

// New returns metrics that have counted nothing.
func New(sources Sources) *Metrics { return &Metrics{sources: sources} }

// Count may be called from any goroutine, and never waits for a scrape.
func (m *Metrics) Count(listener string, event filter.Event) {
	s := series{kind: event.Kind, listener: listener}
	if event.Credential != nil {
		s.subscription = event.Credential.Subscription.Name
	}
	// A series holds only what its family shows, or two could have the same labels.
	if event.Kind != filter.Authenticated && event.Kind != filter.Locked {
		s.reason = event.Reason
	}
	if event.Kind == filter.Refused {
		s.virtualTopic = event.Topic
	}
	count, found := m.events.Load(s)
	if !found {
		count, _ = m.events.LoadOrStore(s, new(atomic.Int64))
	}
	count.(*atomic.Int64).Add(1)
}

// Forget drops the counts of events that have labels which keep does not want. A label that an event lacks is empty.
func (m *Metrics) Forget(keep func(listener, subscription, virtualTopic string) bool) {
	m.forgetRecordCounts(keep)
	for key := range m.events.Range {
		if s := key.(series); !keep(s.listener, s.subscription, s.virtualTopic) {
			m.events.Delete(key)
		}
	}
}

// Handler serves the metrics, with any others and those of the process and of Go.
func (m *Metrics) Handler(others ...prometheus.Collector) http.Handler {
	return vitals.Handler(maxScrapes, append(others, m)...)
}

// Describe implements [prometheus.Collector].
func (*Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, f := range families {
		out <- f.desc
	}
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	to, limits := scrape(out), m.sources.Limits
	m.events.Range(func(s, count any) bool {
		to.addEvents(s.(series), float64(count.(*atomic.Int64).Load()))
		return true
	})
	to.addTraffic(limits.Traffic())
	to.addAccounts(limits.Accounts())
	to.addPlacement(m.sources.Placement)
	m.collectSchemas(to)
	to.add(handshakes, float64(limits.Handshakes.Len()))
	to.add(delayedCloses, float64(limits.Delayed.Len()))
	taken, capacity := limits.Slots.Usage()
	to.add(slotsTaken, float64(taken))
	to.add(slotCapacity, float64(capacity))
	to.add(locked, float64(len(limits.Lockouts.Locks(time.Now()))))
	to.addBudgets(limits.Budgets, m.sources.Rules())
	to.addLedger(m.sources.Ledger())
	to.add(auditFailures, float64(m.sources.AuditFailures()))
	to.add(panics, float64(safe.Panics()))
	to.add(ready, oneIf(m.sources.Ready() == nil))
	to.add(cutOff, oneIf(m.sources.CutOff()))
}

type scrape chan<- prometheus.Metric

func (to scrape) add(f *family, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(f.desc, f.kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(f.desc, err)
	}
	to <- metric
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (to scrape) addEvents(s series, count float64) {
	switch s.kind {
	case filter.Authenticated:
		to.add(authentications, count, s.listener, s.subscription)
	case filter.AuthenticationFailed:
		to.add(failures, count, s.listener, s.subscription, s.reason)
	case filter.Slowed:
		to.add(slowed, count, s.listener, s.subscription, s.reason)
	case filter.Locked:
		to.add(locks, count, s.listener, s.subscription)
	case filter.Throttled:
		to.add(throttledRequests, count, s.listener, s.subscription, s.reason)
	case filter.Refused:
		to.add(refusals, count, s.listener, s.subscription, s.virtualTopic, s.reason)
	default:
		to.add(closes, count, s.listener, s.subscription, s.kind.String(), s.reason)
	}
}

func (to scrape) addTraffic(flows map[limit.Flow]limit.Traffic) {
	for flow, sum := range flows {
		labels := []string{flow.Subscription, flow.Topic, flow.Direction.String()}
		to.add(messages, float64(sum.Messages), labels...)
		to.add(bytes, float64(sum.Bytes), labels...)
		to.add(throttled, sum.Throttled.Seconds(), labels...)
	}
}

// addAccounts sums the accounts, because each user of a listener that authenticates at the broker has a separate one.
func (to scrape) addAccounts(accounts []*limit.Account) {
	open := map[[2]string]float64{}
	for _, account := range accounts {
		for _, conn := range account.OpenConnections() {
			open[[2]string{conn.Listener, account.Subscription}]++
		}
	}
	for labels, count := range open {
		to.add(connections, count, labels[:]...)
	}
}

// addBudgets gives a subscription the highest figure of its accounts.
func (to scrape) addBudgets(budgets *budget.Budgets, rules map[string][]*policy.Security) {
	used := func(r policy.Resource) float64 { return float64(budgets.Gateway.Capacities[r].Used()) }
	to.add(memory, used(policy.RequestMemory)+used(policy.WaitingRequests), "requests")
	to.add(memory, used(policy.AnswerMemory), "answers")
	ratios := map[[2]string]float64{}
	budgets.VisitStored(rules, func(account string, r policy.Resource, ratio float64) {
		labels := [2]string{budget.SubscriptionOf(account), r.String()}
		ratios[labels] = max(ratios[labels], ratio)
	})
	for labels, ratio := range ratios {
		to.add(stored, ratio, labels[:]...)
	}
}
