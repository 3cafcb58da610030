package gateway

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy/placement"
)

// zonedGateway is in zone b, of two. Its cluster's one broker is in a, whose health the test sets.
type zonedGateway struct {
	*Gateway
	listener *Listener
	aServes  atomic.Bool
	release  func()
}

func startZoned(t *testing.T, fake *testbed.Fake) *zonedGateway {
	z := &zonedGateway{Gateway: start(t)}
	z.aServes.Store(true)
	z.release = z.LoadPeers(&api.Roster{Zone: "b", Peers: []*api.Peer{{Zone: "a", Cluster: "a"}, {Zone: "b", Cluster: "b"}}})
	z.listener = loadReady(t, z.Gateway, edited(listenerSpec("g/l", fake), func(spec *api.Policy) {
		spec.GetPorts().Host = "{zone}"
		spec.Placement = &api.Placement{Zones: map[string]*api.Zone{"a": {Racks: []string{"krack"}}, "b": {}}}
	}))
	eventually(t, "it serves", func() bool { return z.check() == placement.Serving })
	return z
}

func (z *zonedGateway) check() placement.State {
	return z.AnswerHealthCheck(func(cluster string) (addresses, healthy, degraded int, ok bool) {
		if cluster == "b" || z.aServes.Load() {
			healthy = 1
		}
		return 1, healthy, 0, true
	})
}

func (z *zonedGateway) advertises(zone string) bool {
	z.check()
	host, _, _ := z.listener.Catalog().Advertise(0, "")
	return host == zone
}

func TestTheLossOfAZoneMovesItsBrokerWakesConnectionsAndShowsInTheMetrics(t *testing.T) {
	t.Parallel()
	z := startZoned(t, testbed.StartFake(t, 1))
	woken := connectTo(z.Gateway, "g/l")
	if !z.advertises("a") {
		t.Fatal("the broker is not at home")
	}
	z.aServes.Store(false)
	eventually(t, "the broker moves", func() bool { return z.advertises("b") })
	<-woken
	response := httptest.NewRecorder()
	z.metrics.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`zone_state{state="down",zone="a"} 1`, `placement_grade{grade="fail",listener="g/l"} 1`,
		`zone_bytes_total{broker_zone="a",direction="to_broker",gateway_zone="b"} 0`,
	} {
		if !strings.Contains(response.Body.String(), want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	z.release()
	if !z.advertises("a") {
		t.Error("with no health checks left, the broker has not gone home")
	}
}

func TestWithoutItsLedgerAGatewayCountsThoseThatPassItsChecks(t *testing.T) {
	t.Parallel()
	z := startZoned(t, testbed.StartFake(t, 1))
	access, err := ledger.NewAccess("g", &api.Ledger{Valkey: []string{testbed.Loopback(testbed.FreePorts(t, 1))}}, nil)
	testbed.Must(t, err)
	eventually(t, "it counts two", func() bool {
		z.ledger.SetAccess(access)
		gateways, _ := z.limits.Ledger.Status()
		return gateways == 2
	})
}

func TestAGatewayThatSeesNoOtherZoneMovesNothingUntilItHasReachedTheCluster(t *testing.T) {
	t.Parallel()
	fake := testbed.StartFake(t, 1)
	z := startZoned(t, fake)
	fake.Close()
	z.aServes.Store(false)
	eventually(t, "the zone is missed", func() bool { z.check(); return z.placementMetrics().View.Trust == placement.Alone })
	refreshAndWait(z.listener)
	if !z.advertises("a") {
		t.Error("the broker has moved")
	}
	fake.Start()
	eventually(t, "the broker moves", func() bool { return z.advertises("b") })
}

func TestADrainingGatewayFailsItsNextHealthCheck(t *testing.T) {
	z := startZoned(t, testbed.StartFake(t, 1))
	z.Drain()
	if z.check() != placement.Down {
		t.Errorf("it answers %v", z.check())
	}
}

func TestAGatewaysPoliciesShareOnePlacement(t *testing.T) {
	fake := testbed.StartFake(t, 1)
	_, err := startZoned(t, fake).Load(listenerSpec("g/unplaced", fake))
	testbed.WantError(t, err, "ledger or placement")
}
