package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

func (p page) group(g *config.Group) {
	fmt.Fprintf(p, "Group %s\n", g.Name)
	if g.Audit == nil {
		p.row("Audit log", "none")
	} else {
		p.row("Audit log", g.Audit.GetFile())
	}
	p.row("Admin", admin(g.Admin)...)
	p.row("Limits", limits(g.Ledger)...)
	p.placement(g)
	fmt.Fprintln(p)
}

func admin(spec *api.Admin) []string {
	commands := "commands that change something are refused there, since it has no token"
	if spec.GetToken() != nil {
		commands = "commands that change something need the token"
	}
	return []string{
		spec.GetBind() + " for metrics and health; " + commands,
		cmp.Or(spec.GetSocket(), "a socket under /tmp") + " for commands by the gateway's own user",
	}
}

// limits says whether a group's limits apply to each gateway or to the whole group.
func limits(spec *api.Ledger) []string {
	if spec == nil {
		return []string{"quotas, perSubLimit and locks apply to each gateway separately, since the group has no ledger"}
	}
	transport := "plaintext"
	if tls := policy.LedgerTLS(spec); tls.GetCa() != nil {
		transport = "TLS under tls.ca"
	} else if tls != nil {
		transport = "TLS under the system's authorities"
	}
	fewest := "; with neither, set expectedGateways"
	if expected := spec.GetExpectedGateways(); expected > 0 {
		fewest = fmt.Sprintf(", and at first among %d or more", expected)
	}
	return []string{
		"quotas, perSubLimit and locks apply across the whole group",
		fmt.Sprintf("its ledger is at %s, over %s", strings.Join(spec.GetValkey(), ", "), transport),
		"while it is down, each limit is split among the gateways that a control plane or health checks count" + fewest,
	}
}

func (p page) placement(g *config.Group) {
	if g.Topology == nil {
		return
	}
	var lines []string
	for _, zone := range g.Topology.Zones {
		gateways := cmp.Or(strings.Join(g.Placement.GetZones()[zone.Name].GetGateways(), ", "), "that join a control plane")
		line := fmt.Sprintf("%s at %s: racks %s; gateways %s", zone.Name, zone.Location, strings.Join(zone.Racks, ", "), gateways)
		if zone.Drained {
			line += "; drained"
		}
		lines = append(lines, line)
	}
	p.row("Zones", lines...)
	p.row("Health checks", fmt.Sprintf("%s; every gateway must reach port %d of all the others", g.HealthBind, g.HealthBind.Port()))
}
