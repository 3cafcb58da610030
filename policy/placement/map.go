package placement

import (
	"maps"
	"slices"
)

// Broker is what placement needs to know of a broker.
type Broker struct {
	ID   int32
	Rack string
	// Reached says that this gateway can reach the broker.
	Reached bool
	// Departed says that the cluster no longer lists the broker. Its rack is kept, so that it has the right path as soon as it
	// returns.
	Departed bool
}

// Path is how clients reach a broker.
type Path struct {
	// Home is the zone that the broker is in, and Zone the one through which it is advertised.
	Home, Zone string
	// Gateway is the host of one of Zone's gateways, if it has any.
	Gateway string
}

// Map holds the path of each broker, for one topology, one view and one set of brokers. It is immutable.
type Map struct {
	topology *Topology
	view     View
	brokers  []Broker
	paths    map[int32]Path
}

// NewMap chooses a path for each broker.
func NewMap(t *Topology, view View, brokers []Broker) *Map {
	m := &Map{topology: t, view: view, brokers: brokers, paths: make(map[int32]Path, len(brokers))}
	for _, broker := range brokers {
		m.paths[broker.ID] = m.choosePath(broker)
	}
	return m
}

// Path returns the path of any broker. One that is not known yet is treated as if it had no rack.
func (m *Map) Path(brokerID int32) Path {
	if path, known := m.paths[brokerID]; known {
		return path
	}
	return m.choosePath(Broker{ID: brokerID, Departed: true})
}

// choosePath picks, among the zones in the best state, the first in the broker's order of preference.
func (m *Map) choosePath(broker Broker) Path {
	home := m.topology.ZoneOfRack(broker.Rack)
	order := m.topology.Order(broker.ID, home)
	rank := func(name string) State {
		zone := m.topology.Zone(name)
		switch {
		case m.view.Trust == CutOff && zone.Drained:
			return Drained
		case m.view.Trust == CutOff:
			return Serving
		case name == m.view.Own && name != home && !m.canBeStandby(broker):
			return Down
		}
		return m.view.StateOf(zone)
	}
	best := slices.MinFunc(order, func(a, b string) int { return int(rank(a)) - int(rank(b)) })
	return Path{Home: home, Zone: best, Gateway: m.view.gatewayFor(broker.ID, best)}
}

// canBeStandby stops a gateway from advertising its own zone for a broker that it cannot reach itself.
func (m *Map) canBeStandby(broker Broker) bool {
	return broker.Reached || broker.Departed && m.view.Trust == Connected
}

// Local reports whether the broker is in the gateway's own zone.
func (m *Map) Local(brokerID int32) bool { return m.Path(brokerID).Home == m.view.Own }

// ShouldMove reports whether a connection from this gateway to the broker should move to a better path. With anyBroker, which is
// for a bootstrap connection, it should if it crosses zones while this zone has a reachable broker.
func (m *Map) ShouldMove(brokerID int32, anyBroker bool) bool {
	own := m.topology.Zone(m.view.Own)
	switch {
	case own == nil || m.view.Trust == CutOff:
		return false
	case anyBroker:
		return !m.Local(brokerID) && slices.ContainsFunc(m.brokers, func(b Broker) bool { return b.Reached && m.Local(b.ID) })
	}
	return m.Path(brokerID).Zone != own.Name && (own.Drained || !m.Local(brokerID))
}

// Same reports whether two maps would move the same connections. Either may be nil.
func (m *Map) Same(other *Map) bool {
	if m == nil || other == nil {
		return m == other
	}
	return m.view.Own == other.view.Own && m.view.Trust == other.view.Trust && slices.Equal(m.brokers, other.brokers) && maps.Equal(m.paths, other.paths)
}

// Unmapped lists the brokers that are in no configured zone. A nil map has none.
func (m *Map) Unmapped() (ids []int32) {
	if m == nil {
		return nil
	}
	for _, broker := range m.brokers {
		if !broker.Departed && m.topology.Zone(m.paths[broker.ID].Home) == nil {
			ids = append(ids, broker.ID)
		}
	}
	return ids
}

// Grade says how well the placement currently meets its goals.
type Grade string

// The grades.
const (
	// Strict means that enough zones are serving, and every broker is advertised through its own zone.
	Strict Grade = "strict"
	// Soft means that enough zones are serving, but some broker's traffic crosses zones, or may.
	Soft Grade = "soft"
	// Fail means that fewer than minZones zones are serving.
	Fail Grade = "fail"
)

// Grade returns the map's grade.
func (m *Map) Grade() Grade {
	serving := 0
	for _, zone := range m.topology.Zones {
		if m.view.StateOf(&zone) == Serving {
			serving++
		}
	}
	switch {
	case serving < m.topology.MinZones:
		return Fail
	case slices.ContainsFunc(m.brokers, func(b Broker) bool { return !b.Departed && m.paths[b.ID].Zone != m.paths[b.ID].Home }):
		return Soft
	}
	return Strict
}
