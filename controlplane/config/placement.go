package config

import (
	"net/netip"

	"github.com/headgate/headgate/policy"
)

// usualHealthPort is where gateways check each other, unless their placement says otherwise.
const usualHealthPort = 9643

// checkPlacement completes a group that has its listeners, and returns the port that its health checks take.
func (l *loader) checkPlacement(group *Group, at *location) []binding {
	spec := group.Placement
	if spec == nil || len(group.Listeners) == 0 {
		return nil
	}
	topology, problems := policy.CompilePlacement(spec)
	group.Topology = topology
	if l.refuseAll(at, problems) {
		l.checkMinZones(group, at)
	}
	bindAt := at.at("healthBind")
	group.HealthBind = netip.AddrPortFrom(group.Listeners[0].Bind.Addr(), usualHealthPort)
	if bindAt.written() {
		group.HealthBind = l.parseBind(spec.GetHealthBind(), usualHealthPort, bindAt)
	}
	if !group.HealthBind.IsValid() {
		return nil
	}
	return []binding{{group.HealthBind.Addr(), group.HealthBind.Port(), group.HealthBind.Port(), bindAt}}
}

func (l *loader) checkMinZones(group *Group, at *location) {
	usable := 0
	for _, zone := range group.Topology.Zones {
		if !zone.Drained {
			usable++
		}
	}
	if usable >= group.Topology.MinZones {
		return
	}
	report := l.warn
	if group.Placement.GetEnforce() {
		report = l.refuse
	}
	report(at.at("minZones"), "it asks for %d zones, and the number that are not drained is %d; add a zone, or lower minZones", group.Topology.MinZones, usable)
}
