// Package xds turns a group's listeners and their policies into Envoy resources, for a file or for a control plane to serve.
package xds

import (
	"fmt"
	"maps"
	"slices"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"

	"github.com/headgate/headgate/controlplane/config"
)

// Options are the facts about a gateway's host that are not in the configuration.
type Options struct {
	// Module is the path of libheadgate.so. When it is empty, Envoy looks in ENVOY_DYNAMIC_MODULES_SEARCH_PATH.
	Module string
	// SystemCA is the path of the host's bundle of authorities, for clusters whose TLS names none.
	SystemCA string
	// OpenFiles is how many files Envoy may have open. 0 means no limit.
	OpenFiles uint64
	// Workers is the number of Envoy's worker threads.
	Workers int
	// Zone is the locality of a gateway that has no control plane.
	Zone string
}

// Resources are what Envoy needs to start with, in a fixed order.
type Resources struct {
	Listeners []*listenerv3.Listener
	Clusters  []*clusterv3.Cluster
	// MaxClients is how many client connections the gateway can hold.
	MaxClients int64

	// joined is the rest of the bootstrap of a gateway that has control planes.
	joined *bootstrapv3.Bootstrap
}

// Translate returns the validated resources for group. It reads nothing else, and equal input gives equal bytes.
func Translate(group *config.Group, options Options) (*Resources, error) {
	maxClients, err := capacity(options, Ports(group))
	if err != nil {
		return nil, err
	}
	t := &translator{Options: options}
	resources, err := t.group(group)
	if err != nil {
		return nil, err
	}
	if group.Placement != nil {
		peers := Peers(group, nil)
		peers.Zone = options.Zone
		resources.Listeners = append(resources.Listeners, t.healthListener(group.HealthBind, peers))
		resources.Clusters = append(resources.Clusters, t.healthClusters(group.HealthBind, peers)...)
	}
	resources.MaxClients = maxClients
	return resources, t.err
}

func (t *translator) group(group *config.Group) (*Resources, error) {
	resources := &Resources{}
	clusters := make(map[string]*clusterv3.Cluster)
	for _, listener := range group.Listeners {
		name := resourceName(listener.ClusterName)
		if clusters[name] == nil {
			clusters[name] = t.cluster(name, listener.Policy.GetCluster(), group.Placement)
		}
		resources.Listeners = append(resources.Listeners, t.listener(listener, name))
		if t.err != nil {
			return nil, fmt.Errorf("listener %s: %w", listener.Policy.GetListener(), t.err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		resources.Clusters = append(resources.Clusters, clusters[name])
	}
	return resources, nil
}

// resourceName keeps our resources apart from those of an Envoy that has other work too.
func resourceName(name string) string {
	return "headgate/" + name
}
