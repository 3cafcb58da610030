package placement

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// scenario is a random group and cluster, with some gateways down.
type scenario struct {
	topology *Topology
	peers    []Peer
	brokers  []Broker
}

func drawScenario(t *rapid.T) scenario {
	w := scenario{topology: &Topology{MinZones: rapid.IntRange(1, 3).Draw(t, "minZones")}}
	racks := []string{"nowhere"}
	for z := range rapid.IntRange(1, 6).Draw(t, "zones") {
		name := fmt.Sprint("z", z)
		zone := Zone{Name: name, Region: fmt.Sprint("r", rapid.IntRange(0, 2).Draw(t, "region")), Racks: []string{"rack-" + name}}
		w.topology.Zones, racks = append(w.topology.Zones, zone), append(racks, zone.Racks...)
		for g := range rapid.IntRange(0, 4).Draw(t, "gateways") {
			state := rapid.SampledFrom([]State{Serving, Serving, Serving, Returning, Down}).Draw(t, "state")
			w.peers = append(w.peers, Peer{Zone: name, Host: fmt.Sprint(name, "-", g), State: state})
		}
	}
	for _, id := range rapid.SliceOfNDistinct(rapid.Int32Range(0, 2000), 1, 20, rapid.ID).Draw(t, "brokers") {
		w.brokers = append(w.brokers, Broker{ID: id, Rack: rapid.SampledFrom(racks).Draw(t, "rack"), Reached: true})
	}
	return w
}

func (w scenario) stateOf(zone string) State {
	state := Down
	for _, peer := range w.peers {
		if peer.Zone == zone {
			state = min(state, peer.State)
		}
	}
	return state
}

func (w scenario) seenFrom(own string) *Map {
	view := View{Own: own, Zones: map[string]State{}, Peers: w.peers}
	for _, zone := range w.topology.Zones {
		view.Zones[zone.Name] = w.stateOf(zone.Name)
	}
	return NewMap(w.topology, view, w.brokers)
}

func TestEveryGatewayGivesTheSamePaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawScenario(t)
		shuffled := scenario{w.topology, rapid.Permutation(w.peers).Draw(t, "order"), w.brokers}
		one, other := w.seenFrom(DefaultZone), shuffled.seenFrom(rapid.SampledFrom(w.topology.Zones).Draw(t, "own").Name)
		for _, b := range w.brokers {
			if one.Path(b.ID) != other.Path(b.ID) {
				t.Fatalf("broker %d has the paths %v and %v", b.ID, one.Path(b.ID), other.Path(b.ID))
			}
		}
	})
}

func TestABrokerTakesTheNearestZoneInTheBestStateAndALiveGatewayThere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawScenario(t)
		m := w.seenFrom("")
		for _, b := range w.brokers {
			path, home := m.Path(b.ID), w.topology.Zone(w.topology.ZoneOfRack(b.Rack))
			for _, zone := range w.topology.Zones {
				nearer := home != nil && (zone.Name == home.Name && path.Zone != home.Name ||
					zone.Region == home.Region && w.topology.Zone(path.Zone).Region != home.Region)
				if state, taken := w.stateOf(zone.Name), w.stateOf(path.Zone); state < taken || state == taken && nearer {
					t.Fatalf("broker %d takes %v, though %s is %v", b.ID, path, zone.Name, state)
				}
			}
			live := slices.ContainsFunc(w.peers, func(p Peer) bool { return p.Host == path.Gateway && p.Zone == path.Zone && p.State != Down })
			if !live && w.stateOf(path.Zone) != Down {
				t.Fatalf("broker %d takes %v", b.ID, path)
			}
		}
	})
}

// Read backwards, this also shows that a gateway which joins moves brokers only to itself.
func TestAGatewayThatLeavesMovesOnlyItsOwnBrokers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawScenario(t)
		gone := Peer{Zone: rapid.SampledFrom(w.topology.Zones).Draw(t, "zone").Name, Host: "leaving", State: Serving}
		before, after := scenario{w.topology, append(slices.Clone(w.peers), gone), w.brokers}.seenFrom(""), w.seenFrom("")
		for _, b := range w.brokers {
			was, is := before.Path(b.ID), after.Path(b.ID)
			carried := was.Gateway == gone.Host || was.Zone == gone.Zone && w.stateOf(gone.Zone) != Serving
			if was != is && !carried || is.Gateway == gone.Host || was.Zone != is.Zone && w.stateOf(gone.Zone) == Serving {
				t.Fatalf("without %v, broker %d goes from %v to %v", gone, b.ID, was, is)
			}
		}
	})
}

func TestAnotherZoneLeavesTheOrderOfTheRestAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawScenario(t)
		larger := &Topology{Zones: append(slices.Clone(w.topology.Zones), Zone{Name: "new", Region: "r1"})}
		for _, b := range w.brokers {
			home := w.topology.ZoneOfRack(b.Rack)
			rest := slices.DeleteFunc(larger.Order(b.ID, home), func(zone string) bool { return zone == "new" })
			if want := w.topology.Order(b.ID, home); !slices.Equal(rest, want) || len(want) != len(w.topology.Zones) {
				t.Fatalf("broker %d goes from %v to %v", b.ID, want, rest)
			}
		}
	})
}

func TestTheForecastOfAZoneLossMatchesTheRealLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawScenario(t)
		now := w.seenFrom("")
		for _, loss := range now.Describe(nil, func(int32, Path) string { return "" }).GetLosses() {
			forecast := map[int32]string{}
			for _, move := range loss.GetMoves() {
				forecast[move.GetId()] = move.GetThrough()
			}
			left := slices.DeleteFunc(slices.Clone(w.peers), func(p Peer) bool { return p.Zone == loss.GetZone() })
			then := scenario{w.topology, left, w.brokers}.seenFrom("")
			for _, b := range w.brokers {
				if moved := then.Path(b.ID).Zone; moved != now.Path(b.ID).Zone && moved != forecast[b.ID] {
					t.Fatalf("without %s broker %d takes %s, and the forecast is %v", loss.GetZone(), b.ID, moved, forecast)
				}
			}
		}
	})
}

func threeZones() *Topology {
	t := &Topology{MinZones: 2, HoldDown: holdDown}
	for _, name := range []string{"a", "b", "c"} {
		t.Zones = append(t.Zones, Zone{Name: name, Region: "west", Location: "/west/" + name, Racks: []string{"rack-" + name}})
	}
	return t
}

func threeBrokers() []Broker {
	return []Broker{{ID: 1, Rack: "rack-a", Reached: true}, {ID: 2, Rack: "rack-b", Reached: true}, {ID: 3, Rack: "rack-c", Reached: true}}
}

// zonesOf concatenates the zones through which brokers 1 to 3 are advertised.
func zonesOf(m *Map) string { return m.Path(1).Zone + m.Path(2).Zone + m.Path(3).Zone }

// Gateways of two releases run side by side during an upgrade.
func TestTheOrderOfStandbysNeverChanges(t *testing.T) {
	var got string
	for id := range int32(8) {
		got += fmt.Sprint(threeZones().Order(id, DefaultZone))
	}
	if want := "[b c a][b a c][c a b][b a c][b a c][c a b][b c a][b a c]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALostZonesBrokersAreSharedAmongItsStandbys(t *testing.T) {
	const brokers = 1000
	taken := map[string]int{}
	for id := range int32(brokers) {
		taken[threeZones().Order(id, "a")[1]]++
	}
	if taken["b"] < brokers*45/100 || taken["c"] < brokers*45/100 {
		t.Errorf("the standbys take %v", taken)
	}
}

func TestGrades(t *testing.T) {
	unmapped := append(threeBrokers(), Broker{ID: 4, Reached: true})
	for name, c := range map[string]struct {
		states  map[string]State
		brokers []Broker
		want    Grade
	}{
		"all at home":             {nil, threeBrokers(), Strict},
		"a broker displaced":      {map[string]State{"a": Down}, threeBrokers(), Soft},
		"a zone lost altogether":  {map[string]State{"c": Down}, threeBrokers()[:2], Strict},
		"a broker with no zone":   {nil, unmapped, Soft},
		"one zone left":           {map[string]State{"a": Down, "b": Down}, threeBrokers(), Fail},
		"one back, and held down": {map[string]State{"a": Down, "b": Returning}, threeBrokers(), Fail},
	} {
		if got := NewMap(threeZones(), View{Zones: c.states}, c.brokers).Grade(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if got := NewMap(threeZones(), View{}, unmapped).Unmapped(); !slices.Equal(got, []int32{4}) {
		t.Errorf("unmapped: %v", got)
	}
}

func TestADrainedZoneIsTheLastResort(t *testing.T) {
	topology := threeZones()
	topology.Zones[0].Drained = true
	m := NewMap(topology, View{Own: "a"}, threeBrokers())
	if m.Path(1).Zone == "a" || !m.ShouldMove(1, false) {
		t.Errorf("the paths are %s, and its connections stay: %v", zonesOf(m), !m.ShouldMove(1, false))
	}
	if m := NewMap(topology, View{Zones: map[string]State{"b": Down, "c": Down}}, threeBrokers()); zonesOf(m) != "aaa" {
		t.Errorf("with the others down the paths are %s", zonesOf(m))
	}
}

func TestAGatewayIsNeverAStandbyForABrokerThatItCannotReach(t *testing.T) {
	brokers := threeBrokers()
	brokers[1].Reached = false
	if m := NewMap(threeZones(), View{Own: "a", Zones: map[string]State{"b": Down, "c": Down}}, brokers); zonesOf(m) != "aba" {
		t.Errorf("the paths are %s", zonesOf(m))
	}
}

func TestAHiddenHostIsNeverAdvertised(t *testing.T) {
	view := View{Peers: []Peer{{Zone: "a", Host: "10.0.0.1", Hidden: true}, {Zone: "a", Host: "a.example", State: Down}}}
	if got := NewMap(threeZones(), view, threeBrokers()).Path(1).Gateway; got != "a.example" {
		t.Errorf("got %q", got)
	}
}

func TestAZoneLossListsTheOfflineAndUnwritablePartitions(t *testing.T) {
	m := NewMap(threeZones(), View{}, append(threeBrokers(), Broker{ID: 4, Rack: "rack-a"}, Broker{ID: 5}))
	for name, c := range map[string]struct {
		minInSync        int
		replicas, inSync []int32
		want             string
	}{
		"spread":                    {2, []int32{1, 2, 3}, []int32{1, 2, 3}, "[] [] false"},
		"elsewhere":                 {2, []int32{2}, []int32{2}, "[] [] false"},
		"two replicas in the zone":  {2, []int32{1, 4, 2}, []int32{1, 4, 2}, "[] [7] false"},
		"all in the zone":           {1, []int32{1, 4}, []int32{1, 4}, "[7] [] false"},
		"every replica needed":      {3, []int32{1, 2, 3}, []int32{1, 2, 3}, "[] [7] false"},
		"a follower behind":         {2, []int32{1, 2, 3}, []int32{1, 2}, "[] [7] true"},
		"only the leader in sync":   {2, []int32{1, 2, 3}, []int32{1}, "[7] [] true"},
		"a broker with no rack":     {1, []int32{1, 5}, []int32{1, 5}, "[7] [] false"},
		"a minimum that is unknown": {0, []int32{1}, []int32{1}, "[7] [] false"},
	} {
		loss := m.lossOf(Topic{MinInSync: c.minInSync, Partitions: []Partition{{ID: 7, Replicas: c.replicas, InSync: c.inSync}}}, "a")
		if got := fmt.Sprint(loss.GetOffline(), loss.GetUnwritable(), loss.GetLagging()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
