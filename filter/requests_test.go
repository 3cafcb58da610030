package filter

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

func TestAnswersLeaveInTheOrderOfTheirRequestsHoweverTheBytesArrive(t *testing.T) {
	kinds := []kmsg.Request{
		heartbeat(), versions(), produce(1, 3000, "orders"), produce(0, 100, "orders"), produce(1, 100, "refused"),
		produce(1, 100, "refused", "orders"), produceByID(ordersID),
	}
	rapid.Check(t, func(t *rapid.T) {
		s := newWorld(t).connect(firstPort).authenticate()
		requests, firstID := rapid.SliceOfN(rapid.SampledFrom(kinds), 1, 12).Draw(t, "requests"), s.requests+1
		var stream []byte
		for _, request := range requests {
			stream = append(stream, s.frame(request)...)
		}
		for _, delivery := range wiretest.Split(t, stream) {
			s.call(input{FromClient: delivery})
		}
		for len(s.toBroker) > 0 {
			if request, id := s.brokerReads(); !silent(request) {
				response := request.ResponseKind()
				acknowledge(request, response)
				for _, delivery := range wiretest.Split(t, wire.ResponseFrame(id, response)) {
					s.call(input{FromBroker: delivery})
				}
			}
		}
		for i, request := range requests {
			if silent(request) {
				continue
			}
			if _, id := s.answerTo(request); id != firstID+int32(i) {
				t.Fatalf("request %d got the answer to %d", firstID+int32(i), id)
			}
		}
		s.expectOpen(true)
		if len(s.toClient) > 0 {
			t.Fatalf("%d bytes too many", len(s.toClient))
		}
	})
}

func silent(request kmsg.Request) bool {
	produced, ok := request.(*kmsg.ProduceRequest)
	return ok && produced.Acks == 0
}

func TestARefusedTopicAloneOpensNoBrokerConnection(t *testing.T) {
	s := newWorld(t).connect(firstPort).authenticate()
	answer := call[*kmsg.ProduceResponse](s, produce(1, 100, "internal.orders"))
	if code := answer.Topics[0].Partitions[0].ErrorCode; code != kerr.TopicAuthorizationFailed.Code || s.dial != nil {
		t.Errorf("code %d, dial %v", code, s.dial)
	}
}

func TestWhatIsNotOfferedNeverReachesTheBroker(t *testing.T) {
	for _, request := range []kmsg.Request{&kmsg.CreateTopicsRequest{}, &kmsg.FetchRequest{Version: 3}, &kmsg.HeartbeatRequest{Version: 50}} {
		s := newWorld(t).linked()
		s.send(request)
		s.lastEvent(ClientFault)
		if len(s.toBroker) > 0 {
			t.Errorf("%T reached the broker", request)
		}
	}
}

func TestARequestPastItsSizeLimitIsRefusedByItsHeader(t *testing.T) {
	s := newWorld(t).linked()
	s.write(wire.SetSize(s.frame(heartbeat())[:wire.RequestHeaderBytes], exchange.MaxRequestSize))
	if err := s.lastEvent(ClientFault).Err; !errors.Is(err, exchange.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestANewTopicsIDWaitsForTheDirectory(t *testing.T) {
	w := newWorld(t)
	s, id := w.linked(), policy.TopicID{9}
	s.send(produceByID(id))
	w.cluster = newCluster()
	w.cluster.Topics["fresh"] = id
	w.publish()
	if request, _ := s.brokerReads(); request.(*kmsg.ProduceRequest).Topics[0].TopicID != id {
		t.Errorf("the broker got %+v", request)
	}
}

func TestRepeatingAnUnknownTopicIDDoesNotKeepTheDirectoryBusy(t *testing.T) {
	w := newWorld(t)
	s, request := w.linked(), produceByID(policy.TopicID{9})
	s.send(request)
	w.publish()
	s.send(request)
	for range 2 {
		if code := receive[*kmsg.ProduceResponse](s, request).Topics[0].Partitions[0].ErrorCode; code != kerr.UnknownTopicID.Code {
			t.Errorf("got code %d", code)
		}
	}
	if len(w.refreshes) > 0 {
		t.Errorf("%d more refreshes", len(w.refreshes))
	}
}

func TestAPipelineIsCappedAndThenTheClientIsLeftUnread(t *testing.T) {
	s := newWorld(t).linked()
	const total = MaxPipelined + 100
	s.send(slices.Repeat([]kmsg.Request{produce(1, 1000, "orders")}, total)...)
	first := s.toBroker
	if forwarded := len(first) / len(s.cut(&s.toBroker)); forwarded != MaxPipelined || !s.paused {
		t.Fatalf("%d forwarded, paused %t", forwarded, s.paused)
	}
	s.toBroker = first
	for range total {
		s.brokerAnswers(acknowledge)
	}
	if s.paused || s.conn.client.backlog.Len() > 0 {
		t.Error("the client is still held")
	}
}

func TestAClientThatDoesNotReadIsNotAnsweredFurther(t *testing.T) {
	s := newWorld(t).linked()
	s.congested = true
	const total = 20
	s.send(slices.Repeat([]kmsg.Request{produce(1, budget.UnreservedBytes/10, "refused")}, total)...)
	if len(s.toClient) > 0 || !s.paused {
		t.Fatalf("%d bytes sent, paused %t", len(s.toClient), s.paused)
	}
	s.congested = false
	s.write(nil)
	for range total {
		s.cut(&s.toClient)
	}
}

func TestAHalfSentRequestMustKeepArriving(t *testing.T) {
	s := newWorld(t).linked()
	frame := s.frame(produce(1, 1<<20, "orders"))
	for part := range slices.Chunk(frame[:5*MinProgress], MinProgress) {
		s.write(part)
		s.pass(ProgressTimeout - time.Second)
	}
	s.expectOpen(true)
	s.write(frame[:100])
	s.pass(time.Second)
	if err := s.lastEvent(ClientFault).Err; !errors.Is(err, errStalled) {
		t.Errorf("got %v", err)
	}
}

func TestASlowBrokerIsNotBlamedOnTheClient(t *testing.T) {
	s := newWorld(t).linked()
	s.write(s.frame(produce(1, 1<<20, "orders"))[:1<<19])
	s.unread = true
	s.pass(10 * ProgressTimeout)
	if len(s.events) != 1 {
		t.Errorf("events: %+v", s.events)
	}
}

func TestMemoryIsReleasedWithTheRequestThatNeededIt(t *testing.T) {
	s := newWorld(t).linked()
	frame := s.frame(produce(1, 1<<20, "orders", "orders"))
	s.write(frame[:100])
	s.congested = true
	s.write(frame[100:])
	if s.held(policy.RequestMemory) != 0 {
		t.Errorf("%d bytes are still reserved", s.held(policy.RequestMemory))
	}
}

func TestBufferedRequestsShareTheirSubscriptionsMemory(t *testing.T) {
	w := newWorld(t)
	first, second := w.linked(), w.linked()
	request := produce(1, 3<<19, "orders", "orders")
	request.Version = 8 // which has no padding, so its size under source names cannot be foreseen
	frame := first.frame(request)
	first.write(frame[:1<<20])
	second.write(frame[:1<<20])
	if first.paused || !second.paused || w.held(policy.RequestMemory) != len(frame) {
		t.Fatalf("paused: %t, %t; %d bytes reserved", first.paused, second.paused, w.held(policy.RequestMemory))
	}
	first.write(frame[1<<20:])
	w.pass(memoryRetry)
	if second.paused {
		t.Fatal("the second is still paused")
	}
	second.conn.Closed("", epoch)
	first.brokerReads()
	if w.held(policy.RequestMemory) != 0 {
		t.Errorf("%d bytes are still reserved", w.held(policy.RequestMemory))
	}
}

func TestAConnectionThatNeverNeedsABrokerIsClosedWhenIdle(t *testing.T) {
	s := newWorld(t).connect(firstPort).authenticate()
	s.pass(IdleTimeout - 1)
	s.expectOpen(true)
	s.pass(1)
	s.expectOpen(false)
}

func TestTheSteadyPathAllocatesNothingAndLeavesRecordsInPlace(t *testing.T) {
	s := newWorld(t).linked()
	write, written := produceByID(ordersID), &kmsg.ProduceResponse{Version: 13}
	acknowledge(produceByID(sourceID), written)
	write.Topics[0].Partitions[0].Records = batch(100<<10, 100)
	frames := [][]byte{
		wire.RequestFrame(1, nil, write), wire.ResponseFrame(1, written),
		wire.RequestFrame(2, nil, fetch()), wire.ResponseFrame(2, fetched(batch(100<<10, 100))),
	}
	chunks, room := make([][]byte, 1), make([]byte, 0, 1<<20)
	allocations := testing.AllocsPerRun(100, func() {
		for i, frame := range frames {
			chunks[0] = append(room, frame...)
			in, edit := input{Now: s.now, FromClient: chunks}, &s.out.ToBroker
			if i%2 == 1 {
				in, edit = input{Now: s.now, FromBroker: chunks}, &s.out.ToClient
			}
			s.callConn(in)
			if edit.InPlace != len(frame) {
				t.Fatalf("frame %d: %d of %d bytes stayed in place", i, edit.InPlace, len(frame))
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzAnyBytesEndInAnAnswerOrACloseAndLeakNothing(f *testing.F) {
	for _, request := range []kmsg.Request{versions(), handshake(0, policy.ScramSHA256), heartbeat(), fetch(), produce(0, 100, "orders", "x")} {
		f.Add(false, wire.RequestFrame(1, nil, request))
		f.Add(true, wire.RequestFrame(1, nil, request))
	}
	f.Fuzz(func(t *testing.T, authenticated bool, data []byte) {
		w := newWorld(t)
		s := w.connect(firstPort)
		if authenticated {
			s = w.linked()
		}
		s.write(data)
		s.call(input{ClientEnded: true})
		w.pass(time.Hour)
		s.expectOpen(false)
		if w.held(policy.RequestMemory) != 0 || !authenticated && s.dial != nil {
			t.Errorf("%d bytes reserved, dial %v", w.held(policy.RequestMemory), s.dial)
		}
	})
}
