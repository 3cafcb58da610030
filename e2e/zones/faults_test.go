//go:build e2e

package zones

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headgate/headgate/internal/testbed"
)

// The bounds that docs/guides/zones.md promises.
const failOverWithin, recoverFromKillWithin = 5 * time.Second, 10 * time.Second

// extent says how much of a zone is lost.
type extent string

const (
	oneGateway  extent = "one gateway"
	itsGateways extent = "a zone's gateways"
	wholeZone   extent = "a whole zone"
)

type fault struct {
	extent extent
	zone   string
	// dropped has packets vanish where otherwise processes are killed.
	dropped bool
	// noControlPlane has every control plane stopped first.
	noControlPlane bool
	soakOnly       bool
}

// Those that are always tried have every extent, and both kill and dropped packets.
var faults = []fault{
	{extent: oneGateway, zone: "a"},
	{extent: oneGateway, zone: "b", dropped: true, soakOnly: true},
	{extent: itsGateways, zone: "c", soakOnly: true},
	{extent: itsGateways, zone: "b", noControlPlane: true},
	{extent: itsGateways, zone: "a", dropped: true, soakOnly: true},
	{extent: wholeZone, zone: "a", soakOnly: true},
	{extent: wholeZone, zone: "c", dropped: true},
}

func (f fault) String() string {
	name := string(f.extent) + map[bool]string{false: " killed", true: " cut off"}[f.dropped]
	if f.noControlPlane {
		name += " with no control plane"
	}
	return name
}

func TestNoRecordIsLostOrDuplicatedAndTrafficStaysInItsZone(t *testing.T) {
	before := measure(t)
	l := startLoad(t)
	l.recovery(t, time.Now())()
	testbed.Must(t, measure(t).staysLocal(before))
	for _, f := range faults {
		if (*soak || !f.soakOnly) && !t.Run(f.String(), func(t *testing.T) { f.try(t, l) }) {
			t.FailNow()
		}
	}
	l.finish(t)
}

func (f fault) try(t *testing.T, l *load) {
	victims := f.victims(t)
	observers := map[*gateway]*testbed.Conn{}
	for _, g := range gatewaysOutside(f.zone) {
		observers[g] = g.bootstrap(t, namesPort)
	}
	if f.noControlPlane {
		for _, plane := range fleet.ControlPlanes {
			plane.Kill()
		}
	}
	before := measure(t)
	start := time.Now()
	f.inject(victims)
	recovered := l.recovery(t, start)
	wantSoon := func(what string, check func() error) {
		took := timeUntil(t, start, check)
		t.Logf("every gateway %s after %v", what, took)
		if took > failOverWithin {
			t.Errorf("that is over %v", failOverWithin)
		}
	}
	switch f.extent {
	case itsGateways:
		wantSoon("names the same standby", func() error { return agreeOnStandby(observers, f.zone) })
	case wholeZone:
		wantSoon("sees the zone down", func() (err error) {
			for g := range observers {
				err = errors.Join(err, wantStates(g.Member, statesWith(f.zone, "down")...))
			}
			return err
		})
	}
	took := recovered()
	t.Log(slowest(took))
	if longest := slices.Max(slices.Collect(maps.Values(took))); f.extent == itsGateways && !f.dropped && longest > recoverFromKillWithin {
		t.Errorf("recovery took over %v: %v", recoverFromKillWithin, took)
	}
	if f.extent == itsGateways {
		wantCrossing(t, f.zone, before)
	}

	f.repair(victims)
	if f.extent != oneGateway {
		wantHoldDown(t, f.zone, observers)
	}
	awaitHealthy(t)
	if f.extent == wholeZone {
		restoreLeaders(t)
	}
	testbed.Eventually(t, func() error {
		before := measure(t)
		l.recovery(t, time.Now())()
		time.Sleep(moveBack)
		return measure(t).staysLocal(before)
	})
}

// victims returns the gateways that the fault hits. A single one is the gateway that is advertised for the zone's broker.
func (f fault) victims(t *testing.T) []*gateway {
	t.Helper()
	own := gateways[f.zone]
	if f.extent != oneGateway {
		return own
	}
	hosts, err := advertised(own[0].bootstrap(t, hostsPort))
	testbed.Must(t, err)
	i := slices.IndexFunc(own, func(g *gateway) bool { return g.IP == hosts[brokerOf(f.zone)] })
	if i < 0 {
		t.Fatalf("the broker of zone %s is at none of its gateways: %v", f.zone, hosts)
	}
	return own[i : i+1]
}

func (f fault) inject(victims []*gateway) {
	if f.extent == wholeZone && f.dropped {
		network.Uplink(f.zone).Disconnect()
		return
	}
	if f.extent == wholeZone {
		cluster.KillBroker(brokerOf(f.zone))
	}
	for _, g := range victims {
		if f.dropped {
			g.Disconnect()
		} else {
			g.Kill()
		}
	}
}

func (f fault) repair(victims []*gateway) {
	if f.noControlPlane {
		for _, plane := range fleet.ControlPlanes {
			plane.StartAgain()
		}
	}
	if f.extent == wholeZone && f.dropped {
		network.Uplink(f.zone).Reconnect()
		return
	}
	if f.extent == wholeZone {
		cluster.StartBroker(brokerOf(f.zone))
	}
	for _, g := range victims {
		if f.dropped {
			g.Reconnect()
		} else {
			g.StartAgain()
		}
	}
}

// agreeOnStandby wants only the lost zone's broker moved, and to the same zone everywhere.
func agreeOnStandby(observers map[*gateway]*testbed.Conn, lost string) error {
	standbys := map[string]bool{}
	for g, conn := range observers {
		hosts, err := advertised(conn)
		if err != nil {
			return err
		}
		for _, zone := range zones {
			if (zoneInHost(hosts[brokerOf(zone)]) == zone) == (zone == lost) {
				return fmt.Errorf("%s names %v", g.ID, hosts)
			}
		}
		standbys[zoneInHost(hosts[brokerOf(lost)])] = true
	}
	if len(standbys) != 1 {
		return fmt.Errorf("the gateways name the standbys %v", standbys)
	}
	return nil
}

// wantCrossing shows that the count of bytes does see a crossing where there is one.
func wantCrossing(t *testing.T, lost string, before traffic) {
	t.Helper()
	carried := measureOn(t, gatewaysOutside(lost))
	if !slices.ContainsFunc(zones, func(zone string) bool { return carried[route{zone, lost}] > before[route{zone, lost}] }) {
		t.Errorf("no standby has counted a byte for the broker of %s: %v", lost, carried)
	}
}

// statesWith has all zones serving but one.
func statesWith(zone, state string) []string {
	states := slices.Repeat([]string{"serving"}, len(zones))
	states[slices.Index(zones, zone)] = state
	return states
}

// wantHoldDown wants a zone that answers again to get no broker yet.
func wantHoldDown(t *testing.T, zone string, observers map[*gateway]*testbed.Conn) {
	t.Helper()
	g := gatewaysOutside(zone)[0]
	states := statesWith(zone, "returning")
	testbed.Eventually(t, func() error { return wantStates(g.Member, states...) })
	hosts, err := advertised(observers[g])
	testbed.Must(t, err)
	if zoneInHost(hosts[brokerOf(zone)]) == zone && wantStates(g.Member, states...) == nil {
		t.Errorf("%s names %v during the hold-down", g.ID, hosts)
	}
}

// restoreLeaders gives each broker a partition to lead again, once it is in sync.
func restoreLeaders(t *testing.T) {
	t.Helper()
	ctx := testbed.Context(t)
	testbed.Eventually(t, func() error {
		_, refusal := cluster.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		topics, err := cluster.Admin.ListTopics(ctx)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader != p.Replicas[0] || len(p.ISR) < len(p.Replicas) {
				err = errors.Join(refusal, fmt.Errorf("partition %d of %s is led by %d, with %v in sync", p.Partition, p.Topic, p.Leader, p.ISR))
			}
		})
		return err
	})
}

func TestAGatewayThatReachesBrokersButNoPeerKeepsEachBrokerInItsZone(t *testing.T) {
	isolated := gateways["a"][0]
	route := func(verb string) {
		for _, g := range allGateways()[1:] {
			testbed.Output(t, isolated.Run("ip", "route", verb, "blackhole", g.IP)...)
		}
	}
	conn := isolated.bootstrap(t, namesPort)
	route("add")
	testbed.Eventually(t, func() error { return wantStates(isolated.Member, "returning", "down", "down") })
	// Long enough for it to have found that every broker answers.
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); time.Sleep(pace) {
		hosts, err := advertised(conn)
		testbed.Must(t, err)
		if named := zoneInHost(hosts[1]) + zoneInHost(hosts[2]) + zoneInHost(hosts[3]); named != "abc" {
			t.Errorf("it names the zones %s", named)
		}
	}
	testbed.Must(t, wantStates(gateways["b"][0].Member, "serving", "serving", "serving"))
	route("delete")
	awaitHealthy(t)
}

func TestAClientIsDisconnectedSoonWhenItsBrokerStopsResponding(t *testing.T) {
	g := gateways["c"][0]
	machine := brokerMachine("c")
	conn := g.bootstrap(t, namesPort)
	_, err := advertised(conn)
	testbed.Must(t, err)
	machine.Disconnect()
	defer machine.Reconnect()
	start := time.Now()
	testbed.Must(t, conn.Send(testbed.MetadataRequest(12, "orders")))
	conn.AwaitClose(t)
	if took := time.Since(start); took < brokerSilence || took > 2*brokerSilence {
		t.Errorf("the connection closed after %v, with brokerSilenceMs at %v", took, brokerSilence)
	}
}
