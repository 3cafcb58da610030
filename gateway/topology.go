package gateway

import (
	"context"
	"fmt"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

// placedListener is a listener's catalog, with the access to its cluster.
type placedListener struct {
	catalog *policy.Catalog
	access  *directory.Access
}

// InspectTopology returns what a gateway with these policies would report about its group if all its peers were serving. The
// policies must have a placement.
func InspectTopology(ctx context.Context, specs []*api.Policy, peers *api.Roster) (*api.GroupTopology, error) {
	var view placement.View
	for _, peer := range peers.GetPeers() {
		view.Peers = append(view.Peers, placement.Peer{Zone: peer.GetZone(), Host: peer.GetHost(), State: placement.Unchecked})
	}
	listeners, failures := make([]placedListener, len(specs)), make([]error, len(specs))
	var queries safe.Group
	defer queries.Wait()
	for i, spec := range specs {
		compiled, err := policy.Compile(spec)
		if err != nil {
			return nil, err
		}
		queries.Go(func() {
			var cluster *policy.Cluster
			listeners[i].access, failures[i] = directory.NewAccess(spec.GetCluster(), secret.Read)
			if failures[i] == nil {
				cluster, failures[i] = directory.List(ctx, listeners[i].access)
			}
			listeners[i].catalog = policy.NewCatalog(compiled, cluster).WithPaths(view, true, nil)
		})
	}
	queries.Wait()
	described := describeTopology(ctx, view, listeners)
	for i, err := range failures {
		if err != nil {
			described.Failures = append(described.Failures, failureOf(specs[i].GetListener(), err))
		}
	}
	return described, nil
}

// describeTopology leaves out a listener whose cluster has not been reached.
func describeTopology(ctx context.Context, view placement.View, listeners []placedListener) *api.GroupTopology {
	first := listeners[0].catalog.Policy
	described := &api.GroupTopology{Group: groupOf(first.Listener), MinZones: uint32(first.Topology.MinZones), Zones: view.Describe(first.Topology)}
	for _, l := range listeners {
		if l.catalog.Cluster == nil {
			continue
		}
		name, sources := l.catalog.Policy.Listener, l.catalog.Sources()
		topics, err := directory.Replicas(ctx, l.access, func(topic string) bool { return sources[topic] })
		if err != nil {
			described.Failures = append(described.Failures, failureOf(name, err))
		}
		described.Listeners = append(described.Listeners, l.catalog.DescribePaths(topics))
		if unread := withoutMinInSync(topics); err == nil && len(unread) > 0 {
			described.Problems = append(described.Problems, fmt.Sprintf(
				"listener %s: min.insync.replicas is taken to be 1 for %s; allow the gateway DescribeConfigs there", name, strings.Join(unread, ", ")))
		}
		if unmapped := l.catalog.Paths.Unmapped(); len(unmapped) > 0 {
			described.Problems = append(described.Problems, fmt.Sprintf(
				"listener %s: no zone has the racks of brokers %v, so they count as lost with any zone", name, unmapped))
		}
	}
	return described
}

func withoutMinInSync(topics []placement.Topic) (names []string) {
	for _, topic := range topics {
		if topic.MinInSync == 0 {
			names = append(names, topic.Name)
		}
	}
	return names
}

func failureOf(listener string, err error) string {
	return strings.ToValidUTF8(fmt.Sprintf("listener %s: cannot ask its cluster: %v", listener, err), "")
}
