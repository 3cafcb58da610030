package filter

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

func producedCode(s *socket, request *kmsg.ProduceRequest) int16 {
	s.await()
	return s.codeOf(request)
}

func TestAnOversizedWriteIsDiscardedAsItArrivesAndToldSo(t *testing.T) {
	request := produce(1, 1<<19, "orders", "fresh")
	s := newWorld(t).linked()
	frame := s.frame(request)
	s.restrict(&api.Security{Request: &api.RequestSecurity{MaxSizeBytes: new(int64(len(frame) - 5))}})
	for part := range slices.Chunk(frame, 16<<10) {
		s.write(part)
		if s.conn.client.backlog.Cap() > 1<<10 {
			t.Fatalf("%d bytes are held", s.conn.client.backlog.Cap())
		}
	}
	answer := receive[*kmsg.ProduceResponse](s, request)
	if code := answer.Topics[1].Partitions[0].ErrorCode; code != kerr.MessageTooLarge.Code || len(s.toBroker) > 0 || s.lastEvent(Refused).Topic != "orders" {
		t.Errorf("answered %+v, and forwarded %d bytes", answer, len(s.toBroker))
	}
	s.restrict(&api.Security{Request: &api.RequestSecurity{MaxSizeBytes: new(int64(len(frame) - 4))}})
	s.write(frame)
	s.brokerReads()
}

func TestAClientThatResendsAnOversizedWriteForEverIsMadeToStop(t *testing.T) {
	s, request := newWorld(t).restrict(&api.Security{Request: &api.RequestSecurity{MaxSizeBytes: new(int64(500))}}).linked(), produce(1, 1000, "orders")
	tries := 0
	for s.send(request); producedCode(s, request) == kerr.MessageTooLarge.Code && tries < 1000; s.send(request) {
		tries++
	}
	if tries != 64 {
		t.Errorf("%d tries", tries)
	}
}

func TestALoopOnRefusalsIsSlowedStepByStepAcrossConnectionsAndCostsNoBroker(t *testing.T) {
	for _, request := range []kmsg.Request{
		produce(1, 100, "refused"), &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: new("refused")}}},
		&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "mine"}}},
	} {
		w := newWorld(t)
		loopers, healthy := []*socket{w.connect(firstPort).authenticate(), w.connect(firstPort).authenticate()}, w.linked()
		var waits []time.Duration
		for i := range 100 {
			s := loopers[i%2]
			s.send(request)
			waits = append(waits, s.await())
			s.answerTo(request)
		}
		if waits[19] != 0 || waits[25] == 0 || !slices.IsSorted(waits) || waits[99] != time.Second || loopers[0].dial != nil {
			t.Errorf("%T waited %v", request, waits)
		}
		healthy.send(heartbeat())
		healthy.brokerReads()
	}
}

func TestWhatIsRememberedOfADiscardedWriteCountsAgainstTheBudget(t *testing.T) {
	s := newWorld(t).linked()
	frame := s.frame(produce(1, 61, slices.Repeat([]string{"orders"}, 5000)...))
	s.write(wire.SetSize(frame[:len(frame)-100], 200<<20))
	if s.held(policy.RequestMemory) < 5000*100 {
		t.Errorf("%d bytes are reserved", s.held(policy.RequestMemory))
	}
}

// slowDiscards has the gateway's budget pay for 2.5 MB of refused writes a second, after 75 MB at once.
var slowDiscards = &api.Security{Budget: &api.Budget{GatewayWorkMsPerSecond: new(int64(10))}}

func TestRefusedBytesAreReadNoFasterThanTheBudgetAllows(t *testing.T) {
	s := newWorld(t).restrict(slowDiscards).linked()
	const mebibytes = 160
	frame := wire.AppendInt32(bytes.TrimSuffix(s.frame(&kmsg.ProduceRequest{Version: 3, Acks: 1}), make([]byte, 4)), 1)
	frame = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(wire.AppendString(frame, "orders", false), 1), 0), mebibytes<<20)
	s.write(wire.SetSize(frame, mebibytes<<20))
	chunk := [][]byte{make([]byte, 1<<20)}
	for range mebibytes {
		for s.callConn(input{Now: s.now, FromClient: chunk}); s.out.Paused; s.callConn(input{Now: s.now}) {
			s.now = s.out.WakeAt
		}
	}
	if took := s.now.Sub(epoch); took.Round(time.Second) != 37*time.Second || s.lastEvent(Refused).Reason != exchange.RequestTooLarge {
		t.Errorf("it took %v", took)
	}
}

func TestARefusedTopicBehindAGrantedOneIsReadNoFasterThanARefusedWrite(t *testing.T) {
	s, request := newWorld(t).linked(), produceByID(ordersID)
	s.cluster.Topics["fresh"], s.spec.Subscriptions["acme"].Produce = freshID, []string{"orders"}
	s.publish()
	request.Topics = append(request.Topics, produceByID(freshID).Topics...)
	request.Topics[1].Partitions[0].Records = batch(1<<20, 1)
	s.useUp(policy.GatewayWork)
	s.write(s.frame(request)[:1<<19])
	s.write(make([]byte, 1<<18))
	if !s.paused || len(s.toBroker) == 0 {
		t.Errorf("the broker has %d bytes, and paused is %t", len(s.toBroker), s.paused)
	}
}
