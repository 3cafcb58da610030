package config

import (
	"net/netip"

	"github.com/headgate/headgate/policy"
)

// defaultHealthPort is where gateways check each other's health, unless their placement sets healthBind.
const defaultHealthPort = 9643

// checkPlacement compiles the placement of a group whose listeners have been built, and returns the port that its health checks
// bind.
func (l *loader) checkPlacement(group *Group, at *location) []binding {
	spec := group.Placement
	if spec == nil || len(group.Listeners) == 0 {
		return nil
	}
	topology, problems := policy.CompilePlacement(spec)
	group.Topology = topology
	l.addErrors(at, problems)
	if len(problems) == 0 {
		l.checkMinZones(group, at)
	}
	bindAt := at.field("healthBind")
	group.HealthBind = netip.AddrPortFrom(group.Listeners[0].Bind.Addr(), defaultHealthPort)
	if bindAt.isSet() {
		group.HealthBind = l.parseBind(spec.GetHealthBind(), defaultHealthPort, bindAt)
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
	report := l.warnf
	if group.Placement.GetEnforce() {
		report = l.errorf
	}
	report(at.field("minZones"), "it asks for %d zones, and the number that are not drained is %d; add a zone, or lower minZones", group.Topology.MinZones, usable)
}
