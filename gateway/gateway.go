// Package gateway is the state that the connections of one process share, and all the I/O that they need: each listener's
// current policy, the directories of their clusters, password hashing, the logs, the metrics and the operator's commands. A
// policy enters through load.go, and apply.go publishes it to the connections.
package gateway

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/gateway/audit"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/gateway/metrics"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/gateway/recent"
	"github.com/headgate/headgate/gateway/registry"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy"
)

// Gateway is one process's listeners.
type Gateway struct {
	ctx     context.Context
	stop    context.CancelFunc
	running safe.Group

	log        *slog.Logger
	events     *eventLog
	hashers    *fairQueue[clientip.Address]
	converters *fairQueue[string]
	registries *registry.Pool
	keyring    *oidc.Keyring
	limits     *limit.Group
	ledger     *ledger.Syncer
	metrics    *metrics.Metrics
	audit      atomic.Pointer[audit.Log] // nil when there is none
	recent     recent.Events
	rates      recent.Rates
	traces     trace.Recorder
	zones      zones

	defaultBind string
	draining    atomic.Bool

	// compile and newCatalog are the slow steps of loading a policy. They are fields so that tests can pause them.
	compile    func(*api.Policy) (*policy.Policy, error)
	newCatalog func(*policy.Policy, *policy.Cluster) *policy.Catalog

	// loadMutex makes Load, Release and Join run one at a time, and is taken before mutex. Changing listeners, membership
	// or a listener's spec needs both, so either is enough to read those.
	loadMutex sync.Mutex

	// mutex guards the rest. Commands and scrapes take it, so nothing slow may run under it. Envoy's workers never take it.
	mutex      sync.Mutex
	listeners  map[string]*Listener
	clusters   map[[sha256.Size]byte]*cluster
	operations operations
	membership *membership // nil unless the gateway has joined a control plane
	lastLoaded *api.Policy // of those that are not retired
	wasReady   bool
}

// Processors is how many goroutines can be busy at once on a gateway with that many workers, not counting the workers.
func Processors(workers int) int { return hasherCount(workers) + converterCount(workers) }

// New starts a gateway with no listeners, for a proxy with that many workers.
func New(log *slog.Logger, workers int) *Gateway {
	g := &Gateway{
		log: log, events: newEventLog(log), hashers: newHashers(workers), converters: newConverters(workers),
		limits: limit.NewGroup(), defaultBind: api.Default_Admin_Bind, compile: compile, newCatalog: policy.NewCatalog,
		listeners: map[string]*Listener{}, clusters: map[[sha256.Size]byte]*cluster{},
	}
	g.limits.Budgets.Workers = workers
	g.ledger = ledger.NewSyncer(g.limits.Ledger, log)
	g.metrics = metrics.New(metrics.Sources{
		Limits: g.limits, Ready: g.Ready, CutOff: g.cutOff, Placement: g.placementMetrics,
		AuditFailures: g.auditFailures, Schemas: g.schemaHealth, Ledger: g.ledger.Status, Rules: g.rulesBySubscription,
	})
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.keyring = oidc.NewKeyring(g.ctx, log)
	g.keyring.OnWithdrawal = g.limits.Slots.WakeAuthenticated
	g.registries = registry.NewPool(g.ctx, log)
	g.running.Loop(g.ctx, func() { g.events.run(g.ctx) })
	g.every(cleanupInterval, g.removeStale)
	g.every(tokenPollInterval, (&tokenFile{gateway: g}).refresh)
	g.every(abortInterval, (&aborter{gateway: g}).run)
	g.running.Loop(g.ctx, func() { g.ledger.Run(g.ctx) })
	return g
}

// rulesBySubscription returns, for each subscription, the security settings of the listeners that serve it.
func (g *Gateway) rulesBySubscription() map[string][]*policy.Security {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	rules := map[string][]*policy.Security{}
	for _, l := range g.serving() {
		for name := range l.spec.GetSubscriptions() {
			rules[name] = append(rules[name], &l.compiled.Security)
		}
	}
	return rules
}

// every runs a task at that interval until the gateway closes.
func (g *Gateway) every(interval time.Duration, task func()) {
	g.running.Loop(g.ctx, func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-g.ctx.Done():
				return
			case <-ticks:
				task()
			}
		}
	})
}

// Close stops all that the gateway has started.
func (g *Gateway) Close() {
	g.stopOperations()
	g.stop()
	g.running.Wait()
	g.keyring.Wait()
	g.registries.Wait()
}
