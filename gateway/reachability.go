package gateway

import (
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
)

// reportClusters says whether the cluster of each listener answers. The caller holds the mutex.
func (g *Gateway) reportClusters() (statuses []*api.ClusterStatus) {
	known := map[*cluster]*api.ClusterStatus{}
	for _, l := range g.serving() {
		c := l.target
		if c == nil {
			continue // its secrets are missing, which is reported as a problem
		}
		if known[c] == nil {
			known[c] = c.status()
			statuses = append(statuses, known[c])
		}
		known[c].Listeners = append(known[c].Listeners, l.name)
	}
	return statuses
}

func (c *cluster) status() *api.ClusterStatus {
	found := c.directory.Reachability()
	status := &api.ClusterStatus{Cluster: strings.Join(c.access.Bootstrap, ","), Reachable: found.Reachable, Since: timestamppb.New(found.Since)}
	if found.Cause != nil {
		status.Cause = strings.ToValidUTF8(strings.ReplaceAll(found.Cause.Error(), "\n", "; "), "")
	}
	return status
}
