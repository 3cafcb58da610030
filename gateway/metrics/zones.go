package metrics

import "github.com/headgate/headgate/policy/placement"

var (
	zoneBytes = define(counter, "zone_bytes_total", "Bytes of clients' connections to brokers.", "gateway_zone", "broker_zone", direction)
	zoneState = define(gauge, "zone_state", "1 for the state that a zone is in, else 0.", "zone", "state")
	grade     = define(gauge, "placement_grade", "1 for the grade that a listener has, else 0.", listener, "grade")
)

// Placement is the state of a group's zones.
type Placement struct {
	Topology *placement.Topology
	View     placement.View
	Traffic  *placement.Traffic
	// Grades are by listener.
	Grades map[string]placement.Grade
}

func (to scrape) addPlacement(source func() *Placement) {
	if source == nil {
		return
	}
	p := source()
	if p == nil {
		return
	}
	for _, zone := range p.Topology.Zones {
		p.Traffic.Flow(zone.Name) // so that the series starts at 0, and the first bytes show as an increase
		for _, state := range []placement.State{placement.Serving, placement.Returning, placement.Drained, placement.Down} {
			to.add(zoneState, oneIf(p.View.StateOf(&zone) == state), zone.Name, state.String())
		}
	}
	for zone, flow := range p.Traffic.All() {
		to.add(zoneBytes, float64(flow.ToBroker.Load()), p.View.Own, zone, "to_broker")
		to.add(zoneBytes, float64(flow.FromBroker.Load()), p.View.Own, zone, "from_broker")
	}
	for name, current := range p.Grades {
		for _, g := range []placement.Grade{placement.Strict, placement.Soft, placement.Fail} {
			to.add(grade, oneIf(g == current), name, string(g))
		}
	}
}
