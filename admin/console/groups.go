package console

import (
	"cmp"
	"slices"

	"github.com/headgate/headgate/api"
)

// group is a group and its gateways, by zone.
type group struct {
	// Version is empty for a group that the configuration no longer has.
	Name, Version     string
	Shared            bool
	Zones             []*zone
	Gateways, Healthy int
	Connections       uint64
}

type zone struct {
	Name     string
	Gateways []gateway
}

type gateway struct{ *api.GatewayStatus }

// Level is bad for a gateway that may not be serving, and warn for one that serves and needs a look.
func (g gateway) Level() level {
	switch {
	case !g.GetReady():
		return bad
	case g.GetState() != "current" || len(g.GetProblems()) > 0:
		return warn
	}
	return fine
}

// Health is its state in a word or two.
func (g gateway) Health() string {
	if !g.GetReady() && g.GetState() != "silent" {
		return "not ready"
	}
	return g.GetState()
}

// groups has those of the configuration, and then any others that gateways are in.
func (v *visit) groups() (groups []*group) {
	status, byName := v.status(), map[string]*group{}
	named := func(name string) *group {
		if byName[name] == nil {
			byName[name] = &group{Name: name, Version: status.GetControlPlane().GetVersions()[name], Shared: v.sharesLimits(name)}
			groups = append(groups, byName[name])
		}
		return byName[name]
	}
	for _, configured := range v.Groups {
		named(configured.Name)
	}
	byZone := slices.SortedStableFunc(slices.Values(status.GetGateways()), func(a, b *api.GatewayStatus) int {
		return cmp.Compare(a.GetZone(), b.GetZone())
	})
	for _, member := range byZone {
		named(member.GetGroup()).add(gateway{member})
	}
	return groups
}

func (g *group) add(member gateway) {
	if len(g.Zones) == 0 || g.Zones[len(g.Zones)-1].Name != member.GetZone() {
		g.Zones = append(g.Zones, &zone{Name: member.GetZone()})
	}
	last := g.Zones[len(g.Zones)-1]
	last.Gateways = append(last.Gateways, member)
	if g.Gateways, g.Connections = g.Gateways+1, g.Connections+uint64(member.GetConnections()); member.Level() == fine {
		g.Healthy++
	}
}

// Crowded says that there are too many gateways to name them all on the overview.
func (g *group) Crowded() bool { return g.Gateways > 9 }
