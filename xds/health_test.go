package xds

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// zonedGroup lists a gateway for zone a, and none for b.
func zonedGroup() *config.Group {
	listener := goldenHost.ports()
	listener.Policy.VirtualTopics, listener.Policy.Subscriptions, listener.Policy.GetPorts().Host = nil, nil, policy.GatewayPlaceholder
	listener.Policy.Placement = &api.Placement{Zones: map[string]*api.Zone{"a": {Gateways: []string{"a.example"}}, "b": {Racks: []string{"az2"}}}}
	topology, _ := policy.CompilePlacement(listener.Policy.GetPlacement())
	return &config.Group{
		Listeners: []*config.Listener{listener}, Placement: listener.Policy.GetPlacement(), Topology: topology, HealthBind: netip.MustParseAddrPort("0.0.0.0:9643"),
	}
}

var members = []Member{
	{ID: "a1", Zone: "a", Source: "10.0.1.1"},
	{ID: "a2", Zone: "a", Host: "A.example", Source: "10.0.1.2"},
	{ID: "b1", Zone: "az2", Source: "10.0.2.1"},
	{ID: "b2", Zone: "b", Host: "b2.example", Source: "10.0.2.2"},
	{ID: "b3", Zone: "b", Host: "no host", Source: "10.0.2.3"},
	{ID: "impostor", Zone: "b", Host: "a.example"},
	{ID: "stray", Zone: "elsewhere", Source: "10.0.9.1"},
}

func TestAPlacementMatchesItsGoldenFile(t *testing.T) {
	resources, err := Translate(zonedGroup(), Options{Module: goldenHost.Module, Zone: "a"})
	testbed.Must(t, err)
	matchGolden(t, "zones", resources.Fragment)
}

func TestThePeersAreTheFilesGatewaysAndThoseThatJoin(t *testing.T) {
	var got []string
	for _, peer := range Peers(zonedGroup(), members).GetPeers() {
		got = append(got, fmt.Sprint(peer.GetZone(), " ", peer.GetHost(), " ", peer.GetId(), " ", peer.GetHidden()))
	}
	want := []string{"a 10.0.1.1 a1 true", "a a.example a2 false", "b 10.0.2.1 b1 false", "b b2.example b2 false", "default 10.0.9.1 stray false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestThePeerListIsBounded(t *testing.T) {
	var many []Member
	for i := range 10 * policy.MaxPeers {
		many = append(many, Member{Zone: "b", Host: fmt.Sprint("host-", i)})
	}
	if peers := Peers(zonedGroup(), many).GetPeers(); len(peers) != policy.MaxPeers || peers[0].GetHost() != "a.example" {
		t.Errorf("%d peers, of which the first is %v", len(peers), peers[0])
	}
}

func TestMembersChangeOnlyTheHealthChecksInWhateverOrderTheyJoined(t *testing.T) {
	group, reversed := zonedGroup(), slices.Clone(members)
	slices.Reverse(reversed)
	base, err := NewSnapshot(group, readName)
	testbed.Must(t, err)
	one, err := base.WithMembers(group, members)
	testbed.Must(t, err)
	other, err := base.WithMembers(group, reversed)
	testbed.Must(t, err)
	if one.version() != other.version() || one.Version != base.Version || len(one.Clusters) != len(base.Clusters)+4 {
		t.Errorf("the versions are %s and %s, with %d clusters", one.version(), other.version(), len(one.Clusters))
	}
	for name, cluster := range base.Clusters {
		if one.Clusters[name].Version != cluster.Version {
			t.Errorf("%s has changed", name)
		}
	}
	for name, listener := range one.Listeners {
		if !bytes.Contains(body(t, listener, goldenHost.Module), []byte(goldenHost.Module)) {
			t.Errorf("%s does not name its gateway's module", name)
		}
		checks := bytes.Contains(body(t, listener, goldenHost.Module), []byte("headgate.health"))
		if changed := listener.Version != base.Listeners[name].Version; changed != checks {
			t.Errorf("%s has changed: %v; it answers health checks: %v", name, changed, checks)
		}
	}
}
