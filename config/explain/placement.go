package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/placement"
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

func (s *Survey) checkRacks(listener *config.Listener) {
	topology := listener.Topology()
	if topology == nil {
		return
	}
	for _, broker := range s.Live.Brokers {
		if topology.Zone(topology.ZoneOfRack(broker.Rack)) == nil {
			s.warn("no zone of listener %s has the rack %q of broker %d, so it is in the zone %s and its bytes may cross zones",
				listener.Policy.GetListener(), broker.Rack, broker.ID, placement.DefaultZone)
		}
	}
}
