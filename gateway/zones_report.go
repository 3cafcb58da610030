package gateway

import (
	"context"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/metrics"
	"github.com/headgate/headgate/policy/placement"
)

// replicasTimeout is within the time that a control plane waits for a topology.
const replicasTimeout = 10 * time.Second

// reportTopology is nil for a group with no placement.
func (g *Gateway) reportTopology(ctx context.Context) *api.GroupTopology {
	view, listeners := g.placedListeners()
	if len(listeners) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, replicasTimeout)
	defer cancel()
	described := describeTopology(ctx, view, listeners)
	for _, l := range listeners {
		if l.catalog.Cluster == nil {
			described.Failures = append(described.Failures, "listener "+l.catalog.Policy.Listener+" has not reached its cluster")
		}
	}
	return described
}

func (g *Gateway) placedListeners() (view placement.View, listeners []placedListener) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.serving() {
		now := l.current.Load()
		if now.catalog.Paths == nil {
			continue
		}
		view = g.viewOf(now.catalog.Policy.Topology)
		listeners = append(listeners, placedListener{catalog: now.catalog})
		if now.cluster != nil {
			listeners[len(listeners)-1].access = now.cluster.access
		}
	}
	return view, listeners
}

// reportZones adds the gateway's view, if its group has a placement. The caller holds the gateway's mutex.
func (g *Gateway) reportZones(report *api.Report) {
	topology, view := g.topology(), g.zones.view
	if topology == nil || view == nil {
		return
	}
	report.Zones = view.Describe(topology)
	if view.Trust == placement.CutOff {
		report.Problems = append(report.Problems, cutOffMessage)
	}
	if topology.Zone(view.Own) == nil {
		report.Problems = append(report.Problems, g.unknownZoneMessage())
	}
}

// placementMetrics is nil for a group with no placement.
func (g *Gateway) placementMetrics() *metrics.Placement {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	topology := g.topology()
	if topology == nil {
		return nil
	}
	shown := &metrics.Placement{
		Topology: topology, View: g.viewOf(topology), Traffic: &g.zones.traffic, Grades: map[string]placement.Grade{},
	}
	for _, l := range g.serving() {
		if paths := l.Catalog().Paths; paths != nil {
			shown.Grades[l.name] = paths.Grade()
		}
	}
	return shown
}
