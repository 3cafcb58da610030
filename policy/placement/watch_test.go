package placement

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
)

const (
	holdDown = 16 * time.Second
	round    = 500 * time.Millisecond
)

// group simulates gateways that health-check each other. Each is named by its zone and a digit.
type group struct {
	topology *Topology
	members  []*member
	now      time.Time
	// partitioned says that no packet passes between two gateways.
	partitioned func(a, b string) bool
}

type member struct {
	name   string
	watch  *Watch // nil while it is dead
	view   View
	answer State
}

func newGroup(topology *Topology, names ...string) *group {
	g := &group{topology: topology, now: time.Unix(1e9, 0), partitioned: func(string, string) bool { return false }}
	for _, name := range names {
		g.members = append(g.members, &member{name: name})
	}
	g.start(names...)
	g.run(2 * startupHoldDown)
	return g
}

func sixGateways() *group { return newGroup(threeZones(), "a1", "a2", "b1", "b2", "c1", "c2") }

func (g *group) member(name string) *member {
	for _, m := range g.members {
		if m.name == name {
			return m
		}
	}
	panic(name)
}

func (g *group) start(names ...string) {
	for _, name := range names {
		*g.member(name) = member{name: name, watch: &Watch{}, answer: Down}
	}
}

func (g *group) kill(names ...string) {
	for _, name := range names {
		*g.member(name) = member{name: name, answer: Down}
	}
}

func (g *group) run(length time.Duration) {
	for end := g.now.Add(length); g.now.Before(end); g.now = g.now.Add(round) {
		checks := map[*member][]Check{}
		for _, m := range g.members {
			for _, peer := range g.members {
				check := Check{Peer: &api.Peer{Zone: peer.name[:1], Host: peer.name}, Done: true, Addresses: 1}
				switch {
				case m != peer && g.partitioned(m.name, peer.name):
				case peer.answer == Serving:
					check.Serving++
				case peer.answer == Returning:
					check.Returning++
				}
				checks[m] = append(checks[m], check)
			}
		}
		for _, m := range g.members {
			if m.watch != nil {
				m.view, m.answer = m.watch.Observe(g.topology, m.name[:1], true, checks[m], g.now)
			}
		}
	}
}

func (g *group) paths(name string) string {
	return zonesOf(NewMap(g.topology, g.member(name).view, threeBrokers()))
}

// want checks the paths that the named gateways compute, or those of all running gateways.
func (g *group) want(t interface{ Fatalf(string, ...any) }, paths string, names ...string) {
	if len(names) == 0 {
		for _, m := range g.members {
			if m.watch != nil {
				names = append(names, m.name)
			}
		}
	}
	for _, name := range names {
		if got := g.paths(name); got != paths {
			t.Fatalf("%s names the zones %s, want %s; it sees %+v", name, got, paths, g.member(name).view)
		}
	}
}

// withoutA returns the paths while zone a is down.
func withoutA() string { return threeZones().Order(1, "a")[1] + "bc" }

func TestAGroupThatStartsTogetherNeedsNoHoldDown(t *testing.T) {
	g := sixGateways()
	g.want(t, "abc")
	if grade := NewMap(g.topology, g.member("a1").view, threeBrokers()).Grade(); grade != Strict {
		t.Errorf("the grade is %s", grade)
	}
}

func TestARollingRestartMovesNoBroker(t *testing.T) {
	g := sixGateways()
	for _, m := range g.members {
		g.kill(m.name)
		g.run(2 * round)
		g.want(t, "abc")
		g.start(m.name)
		for range 3 {
			g.run(round)
			g.want(t, "abc")
		}
	}
}

func TestAZoneThatReturnsIsHeldDownByGatewaysThatNeverSawItGo(t *testing.T) {
	g := sixGateways()
	g.kill("a1", "a2")
	g.run(round)
	g.want(t, withoutA())

	g.start("a1")
	g.run(holdDown / 2)
	g.start("a2", "b1")
	for range holdDown/2/round - 1 {
		g.run(round)
		g.want(t, withoutA())
	}
	g.run(3 * round)
	g.want(t, "abc")
}

func TestAFlappingZoneGetsNoBrokerBack(t *testing.T) {
	g := sixGateways()
	for range 3 {
		g.kill("a1", "a2")
		g.run(round)
		g.start("a1", "a2")
		g.run(holdDown - 2*round)
		g.want(t, withoutA())
	}
}

func TestAZoneThatWasCutOffHoldsItselfDown(t *testing.T) {
	g := sixGateways()
	g.partitioned = func(x, y string) bool { return (x[0] == 'a') != (y[0] == 'a') }
	g.run(3 * round)
	g.want(t, withoutA(), "b1", "c2")
	if trust := g.member("a1").view.Trust; trust != Alone {
		t.Errorf("its trust is %v", trust)
	}
	g.partitioned = func(string, string) bool { return false }
	g.run(holdDown - round)
	g.want(t, withoutA())
	g.run(3 * round)
	g.want(t, "abc")
}

func TestAGatewayThatIsItselfCutOffMovesNoBroker(t *testing.T) {
	for name, partitioned := range map[string]func(x, y string) bool{
		"from everyone":    func(x, y string) bool { return x == "a1" || y == "a1" },
		"from other zones": func(x, y string) bool { return (x == "a1" || y == "a1") && x[0] != y[0] },
	} {
		t.Run(name, func(t *testing.T) {
			g := sixGateways()
			g.partitioned = partitioned
			for range 10 {
				g.run(round)
				g.want(t, "abc")
			}
		})
	}
}

func TestAGatewayWhoseChecksHaveNeverWorkedMovesNoBroker(t *testing.T) {
	checks := []Check{{Peer: &api.Peer{Zone: "a"}, Done: true}, {Peer: &api.Peer{Zone: "b"}, Done: true}}
	view, _ := new(Watch).Observe(threeZones(), "a", true, checks, time.Unix(1e9, 0))
	if got := zonesOf(NewMap(threeZones(), view, threeBrokers())); got != "abc" {
		t.Errorf("it names %s", got)
	}
}

func TestTheLastZoneCarriesEveryBrokerThatItReaches(t *testing.T) {
	g := sixGateways()
	g.kill("b1", "b2", "c1", "c2")
	g.run(3 * round)
	g.want(t, "aaa")

	pair := newGroup(threeZones(), "a1", "b1")
	pair.kill("b1")
	pair.run(round)
	pair.want(t, "aaa")
	pair.start("b1")
	pair.run(holdDown - round)
	pair.want(t, "aaa")
}

func TestAGatewayThatIsNotReadyAnswersThatItIsDown(t *testing.T) {
	if _, answer := new(Watch).Observe(threeZones(), "a", false, nil, time.Unix(1e9, 0)); answer != Down {
		t.Errorf("it answers %v", answer)
	}
}

func TestAHostThatHasYetToBeCheckedChangesNoZone(t *testing.T) {
	var w Watch
	checks := []Check{{Peer: &api.Peer{Zone: "b"}, Done: true, Addresses: 1, Serving: 1}}
	w.Observe(threeZones(), "b", true, checks, time.Unix(1e9, 0))
	view, _ := w.Observe(threeZones(), "b", true, append(checks, Check{Peer: &api.Peer{Zone: "a"}}), time.Unix(1e9, 0))
	if view.Zones["a"] != Down {
		t.Errorf("the zones are %v", view.Zones)
	}
}

func TestAfterAnyKillsAndStartsTheGatewaysAgreeAndBrokersReturnToTheirZones(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := sixGateways()
		// One zone stays up, so that no gateway concludes that it is cut off itself.
		for range rapid.IntRange(1, 8).Draw(t, "events") {
			m := rapid.SampledFrom(g.members[:4]).Draw(t, "gateway")
			if m.watch == nil {
				g.start(m.name)
			} else {
				g.kill(m.name)
			}
			// A change takes a round to be answered, and a round for each gateway that passes it on.
			disagreeing := 0
			for range rapid.IntRange(4, 40).Draw(t, "rounds") {
				g.run(round)
				agreed := true
				for _, other := range g.members {
					agreed = agreed && (other.watch == nil || g.paths(other.name) == g.paths("c1"))
				}
				disagreeing++
				if agreed {
					disagreeing = 0
				} else if disagreeing > 3 {
					g.want(t, g.paths("c1"))
				}
			}
		}
		for _, m := range g.members {
			if m.watch == nil {
				g.start(m.name)
			}
		}
		g.run(holdDown + 4*round)
		g.want(t, "abc")
	})
}
