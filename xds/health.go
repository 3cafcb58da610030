package xds

import (
	"fmt"
	"maps"
	"net/netip"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	limitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/connection_limit/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// These names contain a dot, which is not allowed in the name of a group or a cluster.
const (
	healthFilter = "headgate.health"
	selfCluster  = "headgate.self"
	peerCluster  = "headgate.peer/"
)

const (
	// A gateway that has died is detected within two intervals, and one that does not respond within two timeouts more.
	checkInterval, checkTimeout, checkThreshold = 500 * time.Millisecond, time.Second, 2
	// selfCheckInterval is how often a gateway checks itself. Envoy gives a module its hosts' health only inside a connection's hooks,
	// and this check provides such a connection even when no peer can connect.
	selfCheckInterval = 250 * time.Millisecond
	// maxChecks is twice the number of connections that the module keeps open, to leave room for those that are still closing.
	maxChecks = 2 * policy.MaxPeers
)

// healthListener answers the health checks of the group's gateways, and gives the module the list of its peers.
func (t *translator) healthListener(bind netip.AddrPort, peers *api.Roster) *listenerv3.Listener {
	module := t.module(healthFilter, t.compactJSON(peers))
	module.TerminalFilter = true
	limit := &limitv3.ConnectionLimit{StatPrefix: healthFilter, MaxConnections: wrapperspb.UInt64(maxChecks)}
	listener := &listenerv3.Listener{
		Name:    healthFilter + "@" + digest(fmt.Append(nil, bind))[:8],
		Address: address(bind),
		FilterChains: []*listenerv3.FilterChain{{Filters: []*listenerv3.Filter{
			t.filter("envoy.filters.network.connection_limit", limit), t.filter(moduleFilter, module),
		}}},
		EnableReusePort: wrapperspb.Bool(false),
		// By default a worker accepts a whole backlog before it closes any.
		MaxConnectionsToAcceptPerSocketEvent: wrapperspb.UInt32(1),
	}
	t.check(listener.ValidateAll())
	return listener
}

// healthClusters has one cluster for each host, so that a change of membership disturbs the checks of no other.
func (t *translator) healthClusters(bind netip.AddrPort, peers *api.Roster) []*clusterv3.Cluster {
	self := bind.Addr()
	if self.IsUnspecified() {
		self = netip.AddrFrom4([4]byte{127, 0, 0, 1}) // [::] takes IPv4 too
	}
	clusters := []*clusterv3.Cluster{t.checkedCluster(selfCluster, self.String(), bind.Port(), selfCheckInterval)}
	for _, peer := range peers.GetPeers() {
		clusters = append(clusters, t.checkedCluster(peer.GetCluster(), peer.GetHost(), bind.Port(), checkInterval))
	}
	return clusters
}

// checkedCluster carries no traffic. It is there for its health checks.
func (t *translator) checkedCluster(name, host string, port uint16, interval time.Duration) *clusterv3.Cluster {
	cluster := &clusterv3.Cluster{
		Name:           name,
		ConnectTimeout: durationpb.New(checkTimeout),
		HealthChecks: []*corev3.HealthCheck{{
			Timeout:  durationpb.New(checkTimeout),
			Interval: durationpb.New(interval),
			// By default a cluster with no traffic is checked once a minute.
			NoTrafficInterval:  durationpb.New(interval),
			UnhealthyThreshold: wrapperspb.UInt32(checkThreshold),
			HealthyThreshold:   wrapperspb.UInt32(checkThreshold),
			HealthChecker:      &corev3.HealthCheck_HttpHealthCheck_{HttpHealthCheck: &corev3.HealthCheck_HttpHealthCheck{Path: "/", Host: moduleName}},
		}},
		// By default workers learn of a change up to a second late.
		CommonLbConfig: &clusterv3.Cluster_CommonLbConfig{UpdateMergeWindow: durationpb.New(0)},
	}
	usesDNS := setEndpoints(cluster, hostAddress(host, port))
	if usesDNS {
		cluster.IgnoreHealthOnHostRemoval = true // clients cannot find a gateway that is no longer in DNS
	}
	t.check(cluster.ValidateAll())
	return cluster
}

// WithMembers returns the snapshot of a group that these gateways have joined. It keeps the configuration's version, because
// control planes learn of a gateway at different moments and must still report the same version.
func (s *Snapshot) WithMembers(group *config.Group, members []Member) (*Snapshot, error) {
	if group.Placement == nil {
		return s, nil
	}
	with := *s
	with.Clusters, with.Listeners = maps.Clone(s.Clusters), maps.Clone(s.Listeners)
	return &with, with.addHealth(group.HealthBind, Peers(group, members))
}

func (s *Snapshot) addHealth(bind netip.AddrPort, peers *api.Roster) error {
	var t translator
	for _, cluster := range t.healthClusters(bind, peers) {
		s.Clusters[cluster.GetName()] = newResource(t.pack(cluster))
	}
	listener := t.healthListener(bind, peers)
	s.Listeners[listener.GetName()] = &Resource{
		Version: digest(t.pack(listener).GetValue()),
		repack: func(module, _ string) (*anypb.Any, error) {
			t := translator{Options: Options{Module: module}}
			body := t.pack(t.healthListener(bind, peers))
			return body, t.err
		},
	}
	return t.err
}
