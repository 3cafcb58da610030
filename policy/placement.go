package policy

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

const (
	maxZones = 64
	// MaxPeers limits the hosts that each gateway health-checks.
	MaxPeers = 512
)

var (
	zoneName     = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$`)
	zoneLocation = regexp.MustCompile(`^/([\w.-]+)/[\w.-]+$`)
)

// CompilePlacement validates spec and builds its topology, which is nil if spec is. The problems' paths are relative to the
// placement.
func CompilePlacement(spec *api.Placement) (*placement.Topology, Problems) {
	var problems Problems
	topology := compilePlacement(spec, location{problems: &problems})
	return topology, problems
}

func compilePlacement(spec *api.Placement, at location) *placement.Topology {
	if spec == nil {
		return nil
	}
	within := func(field string, value, lowest, highest int64) int64 {
		if value < lowest || value > highest {
			at.at(field).report("%s must be from %d to %d", field, lowest, highest)
		}
		return value
	}
	const second, day = 1000, 24 * 60 * 60 * 1000
	t := &placement.Topology{
		MinZones: int(within("minZones", spec.GetMinZones(), 1, maxZones)),
		HoldDown: time.Duration(within("holdDownMs", spec.GetHoldDownMs(), 0, day)) * time.Millisecond,
		MoveBack: time.Duration(within("moveBackMs", spec.GetMoveBackMs(), second, day)) * time.Millisecond,
	}
	within("brokerSilenceMs", spec.GetBrokerSilenceMs(), 3*second, day)
	if count := len(spec.GetZones()); count == 0 || count > maxZones {
		at.at("zones").report("a placement has from 1 to %d zones, as in zones: {a: {racks: [euw1-az1]}}", maxZones)
		return nil
	}
	owners := zoneOwners{}
	for _, name := range slices.Sorted(maps.Keys(spec.GetZones())) {
		t.Zones = append(t.Zones, owners.compileZone(name, spec, at.at("zones", name)))
	}
	if gateways := owners.count("gateway"); gateways > MaxPeers {
		at.at("zones").report("%d gateways are listed, and %d is the most; give each zone one name that leads to all of its own", gateways, MaxPeers)
	}
	return t
}

// zoneOwners records which zone has each location, rack and gateway. The key is the kind and the value.
type zoneOwners map[[2]string]string

func (c zoneOwners) assign(kind, value, zone string, at location) {
	if other, taken := c[[2]string{kind, value}]; taken {
		at.report("zone %q already has the %s %q; each belongs to one zone, once", other, kind, value)
		return
	}
	c[[2]string{kind, value}] = zone
}

func (c zoneOwners) count(kind string) (count int) {
	for key := range c {
		if key[0] == kind {
			count++
		}
	}
	return count
}

func (c zoneOwners) compileZone(name string, all *api.Placement, at location) placement.Zone {
	spec := all.GetZones()[name]
	zone := placement.Zone{
		Name: name, Location: cmp.Or(spec.GetLocation(), "/"+placement.DefaultZone+"/"+name), Racks: spec.GetRacks(), Drained: spec.GetDrained(),
	}
	switch match := zoneLocation.FindStringSubmatch(zone.Location); {
	case !zoneName.MatchString(name):
		at.report("%q cannot be used in a host name; use up to 32 lower-case letters, digits and inner hyphens", name)
	case match == nil:
		at.at("location").report("%q is not a location; write it as /region/zone, such as /eu-west/a", zone.Location)
	default:
		zone.Region = match[1]
		c.assign("location", zone.Location, name, at.at("location"))
	}
	if len(zone.Racks) == 0 {
		zone.Racks = []string{name}
	}
	for i, rack := range zone.Racks {
		if rackAt := at.at("racks").index(i); rack != name && all.GetZones()[rack] != nil {
			rackAt.report("%q is the name of another zone, so a gateway that gave it as its own could be in either", rack)
		} else {
			c.assign("rack", rack, name, rackAt)
		}
	}
	for i, host := range spec.GetGateways() {
		if canonical, err := GatewayHost(host); err != nil {
			at.at("gateways").index(i).report("%v", err)
		} else {
			c.assign("gateway", canonical, name, at.at("gateways").index(i))
		}
	}
	return zone
}

// GatewayHost validates a gateway's host name or IP address, and returns its canonical form.
func GatewayHost(written string) (string, error) {
	host := strings.ToLower(strings.Trim(written, "[]"))
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().WithZone("").String()
	}
	return host, checkHost(host)
}

// checkRoutingFitsPlacement rejects a routing whose advertised addresses cannot express the zone that a placement chooses.
func checkRoutingFitsPlacement(spec *api.Policy, p *Policy, at location) {
	switch host := spec.GetPorts().GetHost(); {
	case spec.GetPlacement() == nil:
		if host == GatewayPlaceholder {
			at.at("ports", "host").report("%s needs a placement, to say which gateways there are", GatewayPlaceholder)
		}
	case p.Topology == nil || p.Routing == nil:
	case spec.GetSidecar() != nil:
		at.at("sidecar").report("a sidecar serves only the broker beside it, so it cannot be a standby; give it a group with no placement")
	case spec.GetPorts() != nil:
		if !strings.Contains(host, GatewayPlaceholder) && !strings.Contains(host, ZonePlaceholder) {
			at.at("ports", "host").report(`with a placement the host must say which zone to dial; write it as "{zone}.kafka.example.com", or as "{gateway}"`)
		}
	case !strings.Contains(spec.GetSni().GetBrokers(), ZonePlaceholder):
		at.at("sni", "brokers").report(`with a placement the name must say which zone to dial; write it as "b{id}.{zone}.kafka.example.com:9092"`)
	default:
		checkServerNamesParse(p, at.at("sni", "brokers"))
	}
}

// checkServerNamesParse checks that a broker's ID can be read back from its advertised name in every zone.
func checkServerNamesParse(p *Policy, at location) {
	const sampleID = 10
	for _, zone := range p.Topology.Zones {
		name, _, _ := p.Routing.Advertise(sampleID, "", placement.Path{Zone: zone.Name})
		if p.Routing.Route(0, name).BrokerID != sampleID {
			at.report("the broker's id cannot be told from the zone in %s; put a dot between {id} and {zone}", name)
			return
		}
	}
}
