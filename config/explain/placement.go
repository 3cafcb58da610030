package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/headgate/headgate/config"
)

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
