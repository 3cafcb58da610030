// Package placement decides through which zone, and which gateway, each broker is advertised. Its answers depend only
// on the configuration and on what the gateways' health checks show, so every gateway of a group gives the same ones.
package placement

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"
)

// DefaultZone holds the brokers and gateways that no zone claims. It carries nothing unless it is configured too.
const DefaultZone = "default"

// Topology is a group's zones as they are configured. It never changes once built.
type Topology struct {
	// Zones are in order of name.
	Zones    []Zone
	MinZones int
	// HoldDown is how long a zone must have been back before its brokers return, and MoveBack the time over which their
	// connections then follow.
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

// Order lists every zone in the order in which it would carry a broker: the broker's own, those of its region, the rest.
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
		return cmp.Or(cmp.Compare(distance(a), distance(b)), byAffinity(brokerID, a.Name, b.Name))
	})
	names := make([]string, len(zones))
	for i, zone := range zones {
		names[i] = zone.Name
	}
	return names
}

// byAffinity is rendezvous hashing: each broker ranks the candidates in an order of its own, and two candidates keep
// their order whichever others come and go. Gateways of different releases must agree on it.
func byAffinity(brokerID int32, a, b string) int {
	weigh := func(candidate string) uint64 {
		sum := sha256.Sum256(append(binary.BigEndian.AppendUint32(nil, uint32(brokerID)), candidate...))
		return binary.BigEndian.Uint64(sum[:])
	}
	return cmp.Compare(weigh(a), weigh(b))
}
