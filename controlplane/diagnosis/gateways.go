package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
)

// Health is a gateway's state in a word or two.
type Health string

// The states of a gateway. The first five are those of [api.GatewayStatus].
const (
	Current        Health = "current"
	Behind         Health = "behind"
	RefusedVersion Health = "refused"
	Silent         Health = "silent"
	Gone           Health = "gone"
	NotReady       Health = "not ready"
	NoCluster      Health = "cluster unreachable"
	MissingBrokers Health = "brokers unreachable"
	HasProblems    Health = "has problems"
)

// Gateway is the diagnosis of one gateway.
type Gateway struct {
	*api.GatewayStatus
	Level  Level
	Health Health
	// Details say what is wrong, as the gateway or the control plane reports it.
	Details []string
}

// DiagnoseGateway derives a gateway's health from its status. It is Fine only if the gateway answers, is ready, has the current
// configuration and reaches every broker.
func DiagnoseGateway(status *api.GatewayStatus) Gateway {
	g := Gateway{GatewayStatus: status, Level: Warn, Health: Health(status.GetState()), Details: slices.Clone(status.GetProblems())}
	unreachable, partly := false, false
	for _, cluster := range status.GetClusters() {
		switch {
		case !cluster.GetReachable():
			unreachable = true
			g.Details = append(g.Details, fmt.Sprintf("cannot reach the cluster at %s: %s", cluster.GetCluster(), cmp.Or(cluster.GetCause(), "no answer yet")))
		case cluster.GetCause() != "":
			partly = true
			g.Details = append(g.Details, fmt.Sprintf("reaches only part of the cluster at %s: %s", cluster.GetCluster(), cluster.GetCause()))
		}
	}
	switch {
	case g.Health == Gone, g.Health == Silent:
		g.Level = Bad
	case unreachable:
		g.Level, g.Health = Bad, NoCluster
	case !status.GetReady():
		g.Level, g.Health = Bad, NotReady
	case g.Health != Current:
	case partly:
		g.Health = MissingBrokers
	case len(g.Details) > 0:
		g.Health = HasProblems
	default:
		g.Level = Fine
	}
	return g
}

func (g Gateway) answers() bool { return g.Health != Gone && g.Health != Silent }

// Command returns the `forget` command for a gateway that is gone, and otherwise nil.
func (g Gateway) Command() *Command {
	if g.Health != Gone {
		return nil
	}
	return &Command{Name: "forget", Argument: g.GetId(), Group: g.GetGroup()}
}

// Group is a group and its gateways.
type Group struct {
	// Version is empty for a group that the configuration no longer has.
	Name, Version string
	SharesLimits  bool
	Gateways      []Gateway
	Zones         []*Zone
	Healthy       int
	Connections   uint64
}

// Zone is those of a group's gateways that are in one zone.
type Zone struct {
	// State is the zone's state in the placement. It is empty while the zone is serving, and without a placement.
	Name, State string
	Gateways    []Gateway
}

func (s *Snapshot) diagnoseGroups() (groups []*Group) {
	byName := map[string]*Group{}
	group := func(name string) *Group {
		if byName[name] == nil {
			byName[name] = &Group{Name: name, Version: s.Status.GetControlPlane().GetVersions()[name], SharesLimits: s.SharesLimits(name)}
			groups = append(groups, byName[name])
		}
		return byName[name]
	}
	for _, configured := range s.config.Groups {
		group(configured.Name)
	}
	unanswered := map[[2]string]bool{}
	for _, report := range s.reports {
		unanswered[[2]string{report.Group, report.Gateway}] = report.Activity == nil
	}
	for _, status := range s.Status.GetGateways() {
		member := DiagnoseGateway(status)
		if member.answers() && unanswered[[2]string{status.GetGroup(), status.GetId()}] {
			member.Level, member.Health = Bad, Silent // it gave its status, and then no activity
		}
		group(status.GetGroup()).add(member)
	}
	for _, g := range groups {
		g.Zones = zonesOf(g.Gateways)
	}
	return groups
}

func (g *Group) add(member Gateway) {
	g.Gateways = append(g.Gateways, member)
	g.Connections += uint64(member.GetConnections())
	if member.Level == Fine {
		g.Healthy++
	}
}

// zonesOf uses the zones of the first gateway that has a placement, since the zone that a gateway reports for itself may be a
// rack's name.
func zonesOf(members []Gateway) []*Zone {
	zones := map[string]*Zone{}
	placed := map[string]string{} // each gateway's zone, by its id
	if i := slices.IndexFunc(members, func(m Gateway) bool { return len(m.GetZones()) > 0 }); i >= 0 {
		for _, seen := range members[i].GetZones() {
			zone := &Zone{Name: seen.GetName()}
			if seen.GetState() != "serving" {
				zone.State = seen.GetState()
			}
			zones[zone.Name] = zone
			for _, peer := range seen.GetGateways() {
				placed[peer.GetId()] = zone.Name
			}
		}
	}
	for _, member := range members {
		name := cmp.Or(placed[member.GetId()], member.GetZone())
		if zones[name] == nil {
			zones[name] = &Zone{Name: name}
		}
		zones[name].Gateways = append(zones[name].Gateways, member)
	}
	return slices.SortedFunc(maps.Values(zones), func(a, b *Zone) int { return cmp.Compare(a.Name, b.Name) })
}

// gatewayProblems lists the states that affect a group's clients. Problems with a cluster are found separately, for each listener.
var gatewayProblems = []struct {
	health            Health
	one, many, advice string
}{
	{Gone, "is gone", "are gone", "Its clients must use the others. Start it or another in its place, or forget it:"},
	{Silent, "is silent", "are silent", "It has died or is cut off, and what it serves is missing from these figures."},
	{NotReady, "is not ready", "are not ready", "It is starting or draining. The Gateways page says which."},
	{RefusedVersion, "has refused the current configuration", "have refused the current configuration", "The Gateways page says why."},
	{Behind, "lacks the current configuration", "lack the current configuration", "It may not have the latest change. The Gateways page says why."},
}

// findings are about the gateways themselves.
func (g *Group) findings() (findings []Finding) {
	if !slices.ContainsFunc(g.Gateways, func(m Gateway) bool { return m.answers() && (m.GetReady() || m.Health == NoCluster) }) {
		findings = append(findings, Finding{
			Level: Bad, Kind: Outage, Title: "No gateway of " + g.Name + " is ready", Advice: "Start one, or see on the Gateways page what they are waiting for.",
		})
	}
	for _, problem := range gatewayProblems {
		members := filter(g.Gateways, func(m Gateway) bool { return m.Health == problem.health })
		if len(members) > 0 {
			findings = append(findings, g.finding(members, problem.one, problem.many, problem.advice))
		}
	}
	return findings
}

func (g *Group) finding(members []Gateway, one, many, advice string) Finding {
	first := members[0]
	f := Finding{Level: first.Level, Kind: Degraded, Title: "Gateway " + first.GetId() + " " + one, Advice: advice, Details: first.Details, Command: first.Command()}
	if len(members) > 1 {
		f.Title = fmt.Sprintf("%d gateways of %s %s", len(members), g.Name, many)
		f.Gateways = idsOf(members)
	}
	return f
}

func idsOf(members []Gateway) (ids []string) {
	for _, member := range members {
		ids = append(ids, member.GetId())
	}
	return ids
}
