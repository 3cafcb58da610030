package gateway

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/policy"
)

// cluster is one directory, which the listeners with the same access share.
type cluster struct {
	access       *directory.Access
	directory    *directory.Directory
	stop         context.CancelFunc
	coordinators *directory.Coordinators
	logLimiter   rate.Sometimes // for the errors of coordinators
	// metadata is nil until the cluster has been reached. The gateway's mutex guards it.
	metadata *policy.Cluster
}

// lastMetadata is nil for a nil cluster, and for one that has not been reached.
func (c *cluster) lastMetadata() *policy.Cluster {
	if c == nil {
		return nil
	}
	return c.metadata
}

// sharesBootstrap reports whether one of the addresses is known to lead to the cluster.
func (c *cluster) sharesBootstrap(bootstrap []string) bool {
	return slices.ContainsFunc(bootstrap, func(address string) bool { return slices.Contains(c.access.Bootstrap, address) })
}

func (g *Gateway) clusterFor(access *directory.Access) *cluster {
	c := g.clusters[access.Key]
	if c != nil {
		return c
	}
	ctx, stop := context.WithCancel(g.ctx)
	c = &cluster{access: access, stop: stop, coordinators: directory.NewCoordinators(access), logLimiter: rate.Sometimes{Interval: time.Minute}}
	c.directory = directory.New(access, g.log, func(metadata *policy.Cluster) {
		g.setMetadata(c, metadata)
		g.applyPolicies()
	})
	g.clusters[access.Key] = c
	g.running.Go(func() {
		defer c.coordinators.Close()
		c.directory.Run(ctx)
	})
	return c
}

func (g *Gateway) setMetadata(c *cluster, metadata *policy.Cluster) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	c.metadata = metadata
}

func (g *Gateway) dropUnusedClusters() {
	used := map[*cluster]bool{}
	for _, l := range g.listeners {
		used[l.target], used[l.current.Load().cluster] = true, true
	}
	for key, c := range g.clusters {
		if !used[c] {
			c.stop()
			delete(g.clusters, key)
		}
	}
}
