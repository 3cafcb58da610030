package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

// zones is what a gateway knows of the rest of its group.
type zones struct {
	peers       atomic.Pointer[api.Roster]
	healthState atomic.Pointer[placement.State] // nil before the first health check
	observing   atomic.Bool
	traffic     placement.Traffic

	// The gateway's mutex guards the rest. Apart from observe and updateZones, this file's functions need the caller to hold it.
	peerLists []*api.Roster
	watch     placement.Watch
	view      *placement.View // nil before the first health check
	// aloneSince is when the view last became that of a gateway which sees no other zone.
	aloneSince time.Time
}

// zoneView is all that a listener's paths depend on, besides its policy and its cluster.
type zoneView struct {
	view      *placement.View
	confirmed bool
}

func (g *Gateway) zoneViewFor(c *cluster) zoneView {
	z := &g.zones
	alone := z.view != nil && z.view.Trust == placement.Alone
	return zoneView{z.view, !alone || c != nil && c.directory.RefreshedSince(z.aloneSince)}
}

func (g *Gateway) placeBrokers(catalog *policy.Catalog, o zoneView) *policy.Catalog {
	if topology := catalog.Policy.Topology; topology != nil {
		return catalog.WithPaths(g.viewOf(topology), o.confirmed, &g.zones.traffic)
	}
	return catalog
}

// viewOf treats every zone as serving until the first health check.
func (g *Gateway) viewOf(topology *placement.Topology) placement.View {
	return *cmp.Or(g.zones.view, &placement.View{Own: topology.ZoneOfGateway(g.locality())})
}

// locality is the zone that the gateway was told it is in.
func (g *Gateway) locality() string {
	if g.membership != nil {
		return g.membership.join.GetZone()
	}
	return g.zones.peers.Load().GetZone()
}

// topology is nil for a group with no placement.
func (g *Gateway) topology() *placement.Topology {
	for _, l := range g.serving() {
		if l.compiled.Topology != nil {
			return l.compiled.Topology
		}
	}
	return nil
}

// observe acts on one round of health checks.
func (g *Gateway) observe(checks []placement.Check, now time.Time) {
	g.updateZones(checks, now)
	g.applyPolicies()
}

func (g *Gateway) updateZones(checks []placement.Check, now time.Time) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	z := &g.zones
	topology := g.topology()
	if topology == nil || len(z.peerLists) == 0 {
		z.healthState.Store(nil)
		return
	}
	view, state := z.watch.Observe(topology, topology.ZoneOfGateway(g.locality()), g.readiness() == nil, checks, now)
	z.healthState.Store(&state)
	g.countPeers(checks)
	before := cmp.Or(z.view, &placement.View{})
	if !view.Equal(*before) {
		z.view = &view
		if view.Trust != before.Trust {
			z.aloneSince = now
		}
		g.logChanges(topology, before)
	}
	for _, c := range g.clusters {
		// A zone's brokers may have failed together with its gateways.
		if !maps.Equal(view.Zones, before.Zones) || !g.zoneViewFor(c).confirmed {
			c.directory.Refresh(nil)
		}
	}
}

// countPeers counts the gateways of a group that has no control plane to do so. In a fleet the count would be wrong, because
// one gateway may be checked under two names.
func (g *Gateway) countPeers(checks []placement.Check) {
	if g.membership != nil && !g.membership.join.GetStandalone() {
		return
	}
	answering := 0
	for _, check := range checks {
		answering += check.Serving + check.Returning
	}
	g.limits.Ledger.SetGatewayCount(answering)
}

func (g *Gateway) logChanges(topology *placement.Topology, before *placement.View) {
	view := g.zones.view
	for _, zone := range topology.Zones {
		switch state := view.Zones[zone.Name]; state {
		case before.Zones[zone.Name]:
		case placement.Down:
			g.log.Warn("no gateway of a zone answers", "zone", zone.Name)
		default:
			g.log.Info("a zone's gateways answer", "zone", zone.Name, "state", state)
		}
	}
	// A gateway that has just started sees no peer yet, which is normal.
	if view.Trust == placement.CutOff && before.Trust != view.Trust && before.Zones != nil {
		g.log.Warn(cutOffMessage)
	}
	if view.Own != before.Own && topology.Zone(view.Own) == nil {
		g.log.Warn(g.unknownZoneMessage())
	}
}

const cutOffMessage = "the gateway's health checks do not reach the rest of its group, so it moves no broker; check the network path to placement.healthBind"

func (g *Gateway) unknownZoneMessage() string {
	return fmt.Sprintf("the gateway's zone, %q, is no zone or rack of its group's placement; give it one with --zone", g.locality())
}

func (l *Listener) logUnmapped(before, next *policy.Catalog) {
	if unmapped := next.Paths.Unmapped(); len(unmapped) > 0 && !slices.Equal(before.Paths.Unmapped(), unmapped) {
		l.gateway.log.Warn("brokers whose rack no zone has are in the default zone, and their bytes may cross zones; add their racks",
			"listener", l.name, "brokers", unmapped)
	}
}
