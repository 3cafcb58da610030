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

// clusterSwitchTimeout is how long a policy with all new bootstrap addresses waits for them to answer. They may lead to the same
// cluster, and then nobody need be dropped. But the policy may be carrying a revocation.
const clusterSwitchTimeout = time.Second

// All of this file runs under the gateway's mutex.

// resolveSecrets reads the secrets of the last policy loaded. Its new schemas make the next enforce publish.
func (l *Listener) resolveSecrets() {
	g := l.gateway
	l.target, l.secretsErr = nil, nil
	if !l.spec.GetRetired() {
		var access *directory.Access
		access, l.secretsErr = directory.NewAccess(l.spec.GetCluster(), g.readSecret)
		if l.secretsErr == nil {
			l.target = g.clusterFor(access)
		}
	}
	trusted, fault := oidc.ReadTrust(l.spec.GetIdentityProviders(), g.readSecret)
	l.trust, l.secretsErr = trusted, errors.Join(l.secretsErr, fault)
	l.bindSchemas(l.spec)
}

// settle puts the last policy loaded in force, on the best directory that it may use.
func (l *Listener) settle() {
	before := l.current.Load()
	switch {
	case l.spec.GetRetired():
		l.retire(before)
	case l.target.lastMetadata() != nil || before == nil || before.cluster.lastMetadata() == nil:
		l.enforce(before, l.target)
	case before.cluster.sharesBootstrap(l.spec.GetCluster().GetBootstrap()):
		l.enforce(before, before.cluster) // the old password serves until the new one is seen to work
	case l.switchDeadline.IsZero():
		l.switchDeadline = time.Now().Add(clusterSwitchTimeout)
		safe.AfterFunc(clusterSwitchTimeout, func() {
			l.gateway.mutex.Lock()
			defer l.gateway.mutex.Unlock()
			l.gateway.settle()
		})
	case !time.Now().Before(l.switchDeadline):
		l.enforce(before, l.target)
	}
}

func (l *Listener) enforce(before *listenerState, c *cluster) {
	l.switchDeadline = time.Time{}
	next := &listenerState{cluster: c, schemas: l.schemas, zoneView: l.gateway.zoneViewFor(c), socket: l.spec.GetSocket()}
	switch {
	case before == nil || before.catalog.Policy != l.compiled || before.cluster != c || before.schemas != l.schemas || before.catalog.Cluster != c.lastMetadata():
		next.catalog = l.gateway.placeBrokers(policy.NewCatalog(l.compiled, c.lastMetadata()), next.zoneView)
	case before.zoneView != next.zoneView:
		next.catalog = l.gateway.placeBrokers(before.catalog, next.zoneView)
	default:
		return
	}
	l.logUnmapped(before, next.catalog)
	l.publish(before, next)
}

// retire keeps all but the subscriptions and topics, so that connections end as they do when their credential is removed.
func (l *Listener) retire(before *listenerState) {
	l.switchDeadline = time.Time{}
	if before != nil && before.retired {
		return
	}
	closed := &policy.Catalog{Policy: &policy.Policy{Listener: l.name}}
	if before != nil {
		last := before.catalog.Policy
		closed = policy.NewCatalog(&policy.Policy{
			Listener: l.name, Routing: last.Routing, Authentication: last.Authentication, Mechanisms: last.Mechanisms,
			Security: last.Security, TrustedProxies: last.TrustedProxies,
		}, before.catalog.Cluster)
	}
	l.publish(before, &listenerState{catalog: closed, retired: true})
}

func (l *Listener) publish(before, next *listenerState) {
	if unroutable := next.catalog.Unroutable; len(unroutable) > 0 && (before == nil || !slices.Equal(before.catalog.Unroutable, unroutable)) {
		l.gateway.log.Error("brokers outside the listener's brokerIds have no port, so clients cannot use the partitions that they lead; widen brokerIds",
			"listener", l.name, "brokers", unroutable)
	}
	next.verifier = l.gateway.keyring.Open(l.trust)
	if before == nil {
		l.current.Store(next)
		return
	}
	defer before.verifier.Close()
	// Envoy does not say which authority a connection was admitted under, so all must show their certificates again.
	lostAuthority := next.catalog.Policy.LacksAuthorityOf(before.catalog.Policy)
	next.generation = before.generation
	if next.socket != before.socket || lostAuthority || next.retired {
		next.generation++
	}
	l.current.Store(next)
	if next.catalog.Policy != before.catalog.Policy || next.catalog.ClusterID() != before.catalog.ClusterID() || !next.catalog.Paths.Same(before.catalog.Paths) {
		for _, conn := range l.gateway.connections() {
			if conn.Listener == l.name {
				conn.Wake()
			}
		}
	}
}
