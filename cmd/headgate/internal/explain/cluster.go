package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/acl"
	"github.com/headgate/headgate/controlplane/config"
)

// Cluster is a cluster with the listeners that lead to it.
type Cluster struct {
	Name      string
	Settings  *api.Cluster
	Listeners []*config.Listener
	// Principal is the gateway's user in Kafka's ACLs. It is empty if the configuration does not determine it.
	Principal string
}

// Clusters returns the clusters that the groups use, sorted by name.
func Clusters(loaded *config.Config) []*Cluster {
	byName := map[string]*Cluster{}
	for _, group := range loaded.Groups {
		for _, listener := range group.Listeners {
			name, settings := listener.ClusterName, listener.Policy.GetCluster()
			if byName[name] == nil {
				byName[name] = &Cluster{Name: name, Settings: settings, Principal: acl.Principal(settings, loaded.Secret)}
			}
			byName[name].Listeners = append(byName[name].Listeners, listener)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) })
}
