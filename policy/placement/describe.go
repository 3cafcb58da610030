package placement

import (
	"cmp"
	"slices"

	"github.com/headgate/headgate/api"
)

// Unmapped is the state shown for the default zone when it is not configured.
const Unmapped = "unmapped"

// Describe lists the zones with their gateways, by location.
func (v View) Describe(t *Topology) (zones []*api.ZoneStatus) {
	byName := map[string]*api.ZoneStatus{}
	for _, zone := range t.Zones {
		byName[zone.Name] = &api.ZoneStatus{Name: zone.Name, Location: zone.Location, State: v.StateOf(&zone).String()}
		zones = append(zones, byName[zone.Name])
	}
	for _, peer := range v.Peers {
		if byName[peer.Zone] == nil {
			byName[peer.Zone] = &api.ZoneStatus{Name: peer.Zone, Location: "/" + DefaultZone + "/" + peer.Zone, State: Unmapped}
			zones = append(zones, byName[peer.Zone])
		}
		zone := byName[peer.Zone]
		zone.Gateways = append(zone.Gateways, &api.PeerStatus{Host: peer.Host, Id: peer.ID, State: peer.State.String()})
	}
	slices.SortFunc(zones, func(a, b *api.ZoneStatus) int { return cmp.Compare(a.GetLocation(), b.GetLocation()) })
	return zones
}

// Describe returns each broker's path, and what the loss of each zone would do to the paths and to the topics. The address
// function formats what clients are told for a broker on a path.
func (m *Map) Describe(topics []Topic, address func(brokerID int32, path Path) string) *api.ListenerTopology {
	described := &api.ListenerTopology{Grade: string(m.Grade()), Brokers: m.describeBrokers(address, func(int32) bool { return true })}
	for _, zone := range m.topology.Zones {
		moved := m.withoutGateways(zone.Name)
		loss := &api.ZoneLoss{
			Zone: zone.Name, Grade: string(m.withoutZone(zone.Name).Grade()),
			Moves: moved.describeBrokers(address, func(id int32) bool { return m.paths[id].Zone == zone.Name && moved.paths[id].Zone != zone.Name }),
		}
		for _, topic := range topics {
			if lost := m.lossOf(topic, zone.Name); lost != nil {
				loss.Topics = append(loss.Topics, lost)
			}
		}
		described.Losses = append(described.Losses, loss)
	}
	return described
}

func (m *Map) describeBrokers(address func(int32, Path) string, wanted func(brokerID int32) bool) (described []*api.BrokerPath) {
	for _, broker := range m.brokers {
		if broker.Departed || !wanted(broker.ID) {
			continue
		}
		path := m.paths[broker.ID]
		described = append(described, &api.BrokerPath{
			Id: broker.ID, Rack: broker.Rack, Zone: path.Home, Through: path.Zone, Address: address(broker.ID, path),
			Standbys: slices.DeleteFunc(m.topology.Order(broker.ID, path.Home), func(zone string) bool { return zone == path.Zone || zone == path.Home }),
		})
	}
	return described
}
