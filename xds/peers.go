package xds

import (
	"cmp"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Member is a gateway that has joined a control plane. Every field but Source is reported by the gateway itself.
type Member struct {
	// Zone is its Envoy's locality.
	ID, Zone string
	// Host is where it says that it can be reached, and Source is the IP address that it connects from. Either may be empty.
	Host, Source string
}

// Peers lists the hosts of a group that has a placement: those in the file, and those of its members. It does not
// depend on the members' order, so control planes that know the same ones agree.
func Peers(group *config.Group, members []Member) *api.Roster {
	byHost := map[string]*api.Peer{}
	zones := group.Placement.GetZones()
	add := func(zone, written string, hidden bool) *api.Peer {
		host, err := policy.GatewayHost(written)
		if err == nil && byHost[host] == nil && len(byHost) < policy.MaxPeers {
			byHost[host] = &api.Peer{Zone: zone, Host: host, Cluster: peerCluster + host, Hidden: hidden}
		}
		return byHost[host]
	}
	for name, zone := range zones {
		for _, host := range zone.GetGateways() {
			add(name, host, false)
		}
	}
	for _, m := range slices.SortedFunc(slices.Values(members), compareMembers) {
		zone := group.Topology.ZoneOfGateway(m.Zone)
		hidden := m.Host == "" && len(zones[zone].GetGateways()) > 0
		peer := add(zone, cmp.Or(m.Host, m.Source), hidden)
		if peer != nil && peer.GetZone() == zone {
			peer.Id = cmp.Or(peer.GetId(), m.ID)
		}
	}
	return &api.Roster{Peers: slices.SortedFunc(maps.Values(byHost), func(a, b *api.Peer) int {
		return cmp.Or(cmp.Compare(a.GetZone(), b.GetZone()), cmp.Compare(a.GetHost(), b.GetHost()))
	})}
}

func compareMembers(a, b Member) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Source, b.Source))
}
