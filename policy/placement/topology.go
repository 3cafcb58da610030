// Package placement decides through which zone, and which gateway, each broker is advertised. It keeps a broker's traffic in the
// broker's own zone, and moves it to a standby zone while that zone's gateways are down. The result depends only on the
// configuration and on the gateways' health checks, so every gateway of a group computes the same one.
//
// Start at [NewMap], which gives each broker a [Path]. Its inputs are the [Topology], which is the configured zones, and a
// [View], which is their current state. A [Watch] builds the view from Envoy's health checks of the other gateways.
package placement

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"
)

// DefaultZone holds the brokers and gateways that belong to no other zone. It carries no traffic unless it is configured too.
const DefaultZone = "default"

// Topology is a group's zones as they are configured. It is immutable.
type Topology struct {
	// Zones are in order of name.
	Zones    []Zone
	MinZones int
	// HoldDown is how long a zone must be up again before its brokers are advertised through it. MoveBack is the period over
	// which their existing connections then move back.
	HoldDown, MoveBack time.Duration
}

// Zone is one availability zone.
type Zone struct {
	Name, Region, Location string
	Racks                  []string
	Drained                bool
}

// Zone returns the configured zone of that name, or nil.
func (t *Topology) Zone(name string) *Zone {
	if i := slices.IndexFunc(t.Zones, func(z Zone) bool { return z.Name == name }); i >= 0 {
		return &t.Zones[i]
	}
	return nil
}

// ZoneOfRack names the zone of the brokers that have this broker.rack.
func (t *Topology) ZoneOfRack(rack string) string {
	for _, zone := range t.Zones {
		if slices.Contains(zone.Racks, rack) {
			return zone.Name
		}
	}
	return DefaultZone
}

// ZoneOfGateway names the zone of a gateway whose locality is a zone's name or one of its racks.
func (t *Topology) ZoneOfGateway(locality string) string {
	if t.Zone(locality) != nil {
		return locality
	}
	return t.ZoneOfRack(locality)
}

// Order lists every zone in order of preference for a broker: its own zone, then the others in its region, then the rest.
func (t *Topology) Order(brokerID int32, home string) []string {
	own := t.Zone(home)
	distance := func(zone Zone) int {
		switch {
		case zone.Name == home:
			return 0
		case own != nil && zone.Region == own.Region:
			return 1
		}
		return 2
	}
	zones := slices.SortedFunc(slices.Values(t.Zones), func(a, b Zone) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), compareAffinity(brokerID, a.Name, b.Name))
	})
	names := make([]string, len(zones))
	for i, zone := range zones {
		names[i] = zone.Name
	}
	return names
}

// compareAffinity implements rendezvous hashing: each broker ranks the candidates in its own order, and two candidates keep
// their order when others are added or removed. Gateways of different releases must agree on it.
func compareAffinity(brokerID int32, a, b string) int {
	weight := func(candidate string) uint64 {
		sum := sha256.Sum256(append(binary.BigEndian.AppendUint32(nil, uint32(brokerID)), candidate...))
		return binary.BigEndian.Uint64(sum[:])
	}
	return cmp.Compare(weight(a), weight(b))
}
