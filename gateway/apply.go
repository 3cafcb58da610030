package gateway

import (
	"errors"
	"slices"
	"time"

	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy"
)

// clusterSwitchTimeout is how long a policy whose bootstrap addresses are all new waits for them to answer. They may lead
// to the same cluster, and then no client has to be disconnected. It is short because the policy may carry a revocation.
const clusterSwitchTimeout = time.Second

// catalogInputs are what a catalog is built from. Both are immutable, so equal pointers mean an equal catalog.
type catalogInputs struct {
	policy   *policy.Policy
	metadata *policy.Cluster
}

// applyPolicies publishes a new state on each listener whose policy, secrets, cluster or zones have changed. The caller
// must not hold the gateway's mutex.
//
// Building a catalog takes time in proportion to the cluster's topics, so it happens without the mutex. What to publish
// is decided again afterwards, under the mutex, so a catalog whose inputs have changed meanwhile is never used.
func (g *Gateway) applyPolicies() {
	var built map[catalogInputs]*policy.Catalog
	for {
		missing := g.applyWith(built)
		if len(missing) == 0 {
			return
		}
		built = map[catalogInputs]*policy.Catalog{}
		for _, inputs := range missing {
			built[inputs] = g.newCatalog(inputs.policy, inputs.metadata)
		}
	}
}

// applyWith updates each listener that needs no new catalog, or one of those that are built. It returns what the others need.
func (g *Gateway) applyWith(built map[catalogInputs]*policy.Catalog) (missing []catalogInputs) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.listeners {
		next := l.nextState()
		if next == nil {
			continue
		}
		inputs, current := l.catalogInputsFor(next), l.Catalog()
		switch {
		case inputs == catalogInputs{current.Policy, current.Cluster}:
			l.publishIfChanged(next)
		case built[inputs] != nil:
			l.publish(next, built[inputs])
		default:
			missing = append(missing, inputs)
		}
	}
	g.listenersChanged()
	return missing
}

// The rest of this file runs under the gateway's mutex.

func (g *Gateway) listenersChanged() {
	g.dropUnusedClusters()
	_ = g.readiness() // which records the first time that the gateway is ready
}

// resolveSecrets reads the secrets of the last policy loaded.
func (l *Listener) resolveSecrets() {
	g := l.gateway
	var accessErr, trustErr error
	l.target = nil
	if !l.spec.GetRetired() {
		var access *directory.Access
		access, accessErr = directory.NewAccess(l.spec.GetCluster(), g.readSecret)
		if accessErr == nil {
			l.target = g.clusterFor(access)
		}
	}
	l.trust, trustErr = oidc.ReadTrust(l.spec.GetIdentityProviders(), g.readSecret)
	l.secretsErr = errors.Join(accessErr, trustErr)
	// This always makes a new l.schemas, so the next applyPolicies publishes all the new secrets.
	l.bindSchemas(l.spec)
}

// nextState returns the state that the listener should have, without its catalog. It is nil if the current one must stay.
func (l *Listener) nextState() *listenerState {
	if l.spec.GetRetired() {
		l.switchDeadline = time.Time{}
		if l.Retired() {
			return nil
		}
		return &listenerState{retired: true}
	}
	c, decided := l.chooseCluster()
	if !decided {
		return nil
	}
	return &listenerState{cluster: c, schemas: l.schemas, zoneView: l.gateway.zoneViewFor(c), socket: l.spec.GetSocket()}
}

// chooseCluster chooses between the cluster that the last policy names and the one in use. It is undecided while the
// policy waits for new addresses to answer, and it starts that wait.
func (l *Listener) chooseCluster() (c *cluster, decided bool) {
	inUse := l.current.Load().cluster
	switch {
	case l.target.lastMetadata() != nil || inUse.lastMetadata() == nil:
		return l.target, true
	case inUse.sharesBootstrap(l.spec.GetCluster().GetBootstrap()):
		return inUse, true // The old password stays in use until the new one has worked.
	case l.switchDeadline.IsZero():
		l.switchDeadline = time.Now().Add(clusterSwitchTimeout)
		safe.AfterFunc(clusterSwitchTimeout, l.gateway.applyPolicies)
		return nil, false
	default:
		return l.target, !time.Now().Before(l.switchDeadline)
	}
}

func (l *Listener) catalogInputsFor(next *listenerState) catalogInputs {
	if next.retired {
		return catalogInputs{l.compiled, l.Catalog().Cluster}
	}
	return catalogInputs{l.compiled, next.cluster.lastMetadata()}
}

// publishIfChanged is for a state that can keep the current catalog's contents.
func (l *Listener) publishIfChanged(next *listenerState) {
	before := l.current.Load()
	if next.cluster == before.cluster && next.schemas == before.schemas && next.zoneView == before.zoneView {
		return
	}
	// Connections notice a new state by the address of its catalog.
	catalog := *before.catalog
	l.publish(next, &catalog)
}

// publish makes next the state that connections see.
func (l *Listener) publish(next *listenerState, catalog *policy.Catalog) {
	before := l.current.Load()
	l.switchDeadline = time.Time{}
	next.catalog = l.gateway.placeBrokers(catalog, next.zoneView)
	l.logUnmapped(before.catalog, next.catalog)
	l.logUnroutable(before.catalog, next.catalog)
	next.verifier = l.gateway.keyring.Open(l.trust)
	defer before.verifier.Close()

	// Envoy does not say which authority verified a connection, so after one is removed all clients must reconnect.
	lostAuthority := next.catalog.Policy.LacksAuthorityOf(before.catalog.Policy)
	next.generation = before.generation
	if next.socket != before.socket || lostAuthority || next.retired {
		next.generation++
	}
	l.current.Store(next)
	if affectsConnections(before.catalog, next.catalog) {
		l.wakeConnections()
	}
}

func affectsConnections(before, next *policy.Catalog) bool {
	return next.Policy != before.Policy || next.ClusterID() != before.ClusterID() || !next.Paths.Same(before.Paths)
}

func (l *Listener) wakeConnections() {
	for _, conn := range l.gateway.connections() {
		if conn.Listener == l.name {
			conn.Wake()
		}
	}
}

func (l *Listener) logUnroutable(before, next *policy.Catalog) {
	if len(next.Unroutable) > 0 && !slices.Equal(before.Unroutable, next.Unroutable) {
		l.gateway.log.Error("brokers outside the listener's brokerIds have no port, so clients cannot use the partitions that they lead; widen brokerIds",
			"listener", l.name, "brokers", next.Unroutable)
	}
}
