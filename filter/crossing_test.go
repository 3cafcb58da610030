package filter

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

const moveBack = time.Duration(api.Default_Placement_MoveBackMs) * time.Millisecond

// zoned is a gateway of zone b. Broker 1 is in a, and broker 2 in b.
type zoned struct {
	*world
	traffic placement.Traffic
}

func newZoned(t *testing.T, a placement.State) *zoned {
	z := &zoned{world: newWorld(t)}
	z.spec.Placement, z.spec.GetPorts().Host = &api.Placement{Zones: map[string]*api.Zone{"a": {}, "b": {}}}, policy.ZonePlaceholder
	z.cluster.Brokers[0].Rack, z.cluster.Brokers[1].Rack = "a", "b"
	z.publish()
	z.see(a)
	return z
}

func (z *zoned) see(a placement.State) {
	z.catalog = z.catalog.WithPaths(placement.View{Own: "b", Zones: map[string]placement.State{"a": a}}, true, &z.traffic)
	for _, s := range z.sockets {
		if s.closed == StayOpen {
			s.write(nil)
		}
	}
}

func TestDisplacedConnectionsCloseGraduallyOnceTheirZoneIsBack(t *testing.T) {
	z := newZoned(t, placement.Down)
	var displaced []*socket
	for range 100 {
		displaced = append(displaced, z.linked())
	}
	local := z.connect(firstPort + 1).authenticate().link()
	open := func() (count int) {
		for _, s := range displaced {
			if s.closed == StayOpen {
				count++
			}
		}
		return count
	}
	z.see(placement.Returning)
	z.pass(2 * moveBack)
	if open() != len(displaced) {
		t.Errorf("during the hold-down %d are left", open())
	}
	z.see(placement.Serving)
	z.pass(moveBack / 2)
	if open() < 25 || open() > 85 {
		t.Errorf("half way, %d are left", open())
	}
	z.pass(moveBack / 2)
	if open() > 0 || z.lastEvent(Ended).Reason != "displaced" {
		t.Errorf("at the end %d are left, after %+v", open(), z.lastEvent(Ended))
	}
	local.expectOpen(true)
}

func TestAZoneThatFailsAgainCallsOffTheMove(t *testing.T) {
	z := newZoned(t, placement.Down)
	s := z.linked()
	z.see(placement.Serving)
	z.see(placement.Down)
	z.pass(2 * moveBack)
	s.expectOpen(true)
}

func TestAMoveWaitsForTheCurrentRequestAndItsAnswer(t *testing.T) {
	z := newZoned(t, placement.Serving)
	s := z.linked()
	frame := s.frame(produce(1, 1<<20, "orders"))
	for third := range 3 {
		s.write(frame[third*100_000 : (third+1)*100_000])
		z.pass(moveBack / 2)
	}
	s.write(frame[300_000:])
	s.expectOpen(true)
	s.brokerAnswers(acknowledge)
	s.answerTo(produce(1, 100))
	s.expectOpen(false)
}

func TestAClientThatDialledTheAdvertisedNameIsServedWhereverItArrives(t *testing.T) {
	z := newZoned(t, placement.Serving)
	s := z.connect(firstPort)
	s.conn.Dialled.ServerName = "A"
	s.authenticate().link()
	z.pass(2 * moveBack)
	s.expectOpen(true)
}

func TestABootstrapConnectionTakesTheZonesOwnBrokerWheneverItCan(t *testing.T) {
	z := newZoned(t, placement.Serving)
	own := z.cluster.Brokers[1].Address
	for range 20 {
		if s := z.connect(bootstrapPort).authenticate().link(); s.dial.Address != own {
			t.Fatalf("it dials %v", s.dial.Address)
		}
	}
	z.cluster.Brokers[1].Address = policy.Broker{}.Address
	z.see(placement.Serving)
	s := z.connect(bootstrapPort).authenticate().link()
	z.pass(2 * moveBack)
	s.expectOpen(true)
	z.cluster.Brokers[1].Address = own
	z.see(placement.Serving)
	z.pass(moveBack)
	s.expectOpen(false)
}

func TestEveryByteToAndFromABrokerIsCountedUnderItsZone(t *testing.T) {
	z := newZoned(t, placement.Down)
	s, flow := z.linked(), z.traffic.Flow("a")
	sent, received := flow.ToBroker.Load(), flow.FromBroker.Load()
	s.send(produce(1, 5000, "orders"))
	if grown := flow.ToBroker.Load() - sent; grown != int64(len(s.toBroker)) {
		t.Errorf("%d bytes went, and %d are counted", len(s.toBroker), grown)
	}
	s.brokerWrites([]byte{0, 0, 1})
	if grown := flow.FromBroker.Load() - received; grown != 3 || sent == 0 || z.traffic.Flow("b").ToBroker.Load() != 0 {
		t.Errorf("3 bytes came, and %d are counted; the gateway's own requests counted %d", grown, sent)
	}
}

// A request and its answer take one call each, and every worker adds to the same count.
func BenchmarkCountingARequestsBytes(b *testing.B) {
	x, answer := crossing{flow: &placement.Flow{}}, [][]byte{make([]byte, 60)}
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			x.count(wire.Edit{InPlace: 200}, nil)
			x.count(wire.Edit{}, answer)
		}
	})
}

func TestOnlyLibrdkafkaIsMadeToForgetACoordinatorThatItKeepsAskingFor(t *testing.T) {
	answers := func(w *world, software string, gap time.Duration, groups ...string) (codes []int16) {
		s := w.using(software)
		for _, group := range groups {
			codes = append(codes, s.findCoordinator(0, group).ErrorCode)
			w.pass(gap)
		}
		return codes
	}
	zoned, none := func() *world { return newZoned(t, placement.Down).world }, kerr.CoordinatorNotAvailable.Code
	for name, c := range map[string]struct{ got, want []int16 }{
		"librdkafka":          {answers(zoned(), "librdkafka", 6*time.Second, "g", "g", "g", "g", "g", "g"), []int16{0, 0, none, 0, 0, none}},
		"while it connects":   {answers(zoned(), "librdkafka", time.Second, "g", "g", "g", "g"), []int16{0, 0, 0, 0}},
		"a wrapper":           {answers(zoned(), "confluent-kafka-python", time.Minute, "g", "g"), []int16{0, none}},
		"its routine check":   {answers(zoned(), "librdkafka", 10*time.Minute, "g", "g"), []int16{0, 0}},
		"another group":       {answers(zoned(), "librdkafka", time.Minute, "g", "h"), []int16{0, 0}},
		"another library":     {answers(zoned(), "kgo", time.Minute, "g", "g"), []int16{0, 0}},
		"without a placement": {answers(newWorld(t), "librdkafka", time.Minute, "g", "g"), []int16{0, 0}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got codes %v, want %v", name, c.got, c.want)
		}
	}
}

func TestLibrdkafkasStuckTransactionIsSentToMetadataByAnUnlistedBroker(t *testing.T) {
	z := newZoned(t, placement.Down)
	s := z.using("librdkafka")
	for _, want := range []int32{1, math.MaxInt32, 1} {
		if got := s.findCoordinator(1, "tx"); got.NodeID != want || got.ErrorCode != 0 {
			t.Errorf("got broker %d and code %d, want broker %d", got.NodeID, got.ErrorCode, want)
		}
		z.pass(time.Minute)
	}
}

func (w *world) using(software string) *socket {
	s := w.connect(firstPort)
	call[*kmsg.ApiVersionsResponse](s, &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: software, ClientSoftwareVersion: "1"})
	return s.authenticate().link()
}

// findCoordinator has Kafka name broker 1.
func (s *socket) findCoordinator(kind int8, key string) *kmsg.FindCoordinatorResponse {
	request := &kmsg.FindCoordinatorRequest{Version: 2, CoordinatorType: kind, CoordinatorKey: key}
	s.send(request)
	s.brokerAnswers(func(_ kmsg.Request, response kmsg.Response) { response.(*kmsg.FindCoordinatorResponse).NodeID = 1 })
	return receive[*kmsg.FindCoordinatorResponse](s, request)
}
