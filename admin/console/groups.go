package console

import (
	"cmp"
	"maps"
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
	// State is what a placement makes of the zone. It is empty while that is serving, and without one.
	Name, State string
	Gateways    []gateway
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
	members := map[*group][]*api.GatewayStatus{}
	for _, member := range status.GetGateways() {
		g := named(member.GetGroup())
		members[g] = append(members[g], member)
	}
	for g, list := range members {
		g.place(list)
	}
	return groups
}

// place goes by the first gateway that sees a placement, since a gateway's own word for its zone may be a rack's name.
func (g *group) place(members []*api.GatewayStatus) {
	zones, placed := map[string]*zone{}, map[string]string{}
	if i := slices.IndexFunc(members, func(m *api.GatewayStatus) bool { return len(m.GetZones()) > 0 }); i >= 0 {
		for _, seen := range members[i].GetZones() {
			if zones[seen.GetName()] = (&zone{Name: seen.GetName()}); seen.GetState() != "serving" {
				zones[seen.GetName()].State = seen.GetState()
			}
			for _, peer := range seen.GetGateways() {
				placed[peer.GetId()] = seen.GetName()
			}
		}
	}
	for _, status := range members {
		name, member := cmp.Or(placed[status.GetId()], status.GetZone()), gateway{status}
		if zones[name] == nil {
			zones[name] = &zone{Name: name}
		}
		zones[name].Gateways = append(zones[name].Gateways, member)
		if g.Gateways, g.Connections = g.Gateways+1, g.Connections+uint64(member.GetConnections()); member.Level() == fine {
			g.Healthy++
		}
	}
	g.Zones = slices.SortedFunc(maps.Values(zones), func(a, b *zone) int { return cmp.Compare(a.Name, b.Name) })
}

// Crowded says that there are too many gateways to name them all on the overview.
func (g *group) Crowded() bool { return g.Gateways > 9 }
