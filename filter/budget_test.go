package filter

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// loop sends a request as fast as the gateway passes it, and counts how many the broker gets in a second once any burst is spent.
func (s *socket) loop(request kmsg.Request, fill ...func(kmsg.Request, kmsg.Response)) (perSecond int) {
	const most = 100_000
	for passed, start := 0, s.now; passed < most && s.now.Sub(start) < 2*time.Second; passed++ {
		s.send(request)
		for len(s.toBroker) == 0 {
			s.expectOpen(true)
			s.pass(s.wakeAt.Sub(s.now))
		}
		s.brokerAnswers(fill...)
		s.toClient = nil
		if s.now.Sub(start) > time.Second {
			perSecond++
		}
	}
	if perSecond == 0 {
		return most
	}
	return perSecond
}

// modestWorld has a tenth of the default budget for a broker's time.
func modestWorld(t *testing.T) *world {
	return newWorld(t).restrict(&api.Security{Budget: &api.Budget{BrokerWorkMsPerSecond: new(int64(10))}})
}

func failWith(code int16) func(kmsg.Request, kmsg.Response) {
	return func(request kmsg.Request, response kmsg.Response) {
		acknowledge(request, response)
		response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode = code
	}
}

func fetching(records []byte) func(kmsg.Request, kmsg.Response) {
	return func(_ kmsg.Request, response kmsg.Response) { *response.(*kmsg.FetchResponse) = *fetched(records) }
}

func TestEveryFloodThatMovesNoRecordsIsLimitedToTheBudgetAndReported(t *testing.T) {
	repeating := fetch()
	repeating.Topics[0].Partitions = slices.Repeat(repeating.Topics[0].Partitions, 1000)
	padded := produce(1, 100, "orders")
	padded.UnknownTags.Set(9, make([]byte, 500_000))
	for name, c := range map[string]struct {
		request kmsg.Request
		fill    func(kmsg.Request, kmsg.Response)
		most    int
	}{
		"heartbeats": {heartbeat(), acknowledge, 100},
		"invalid records": {counted(1, 1000, 10_000), func(request kmsg.Request, response kmsg.Response) {
			acknowledge(request, response)
			response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode = kerr.InvalidRecord.Code
		}, 2},
		"long lists":                      {&kmsg.DeleteGroupsRequest{Groups: make([]string, 1000)}, acknowledge, 5},
		"empty fetches":                   {fetch(), fetching(nil), 100},
		"corrupt writes":                  {produce(1, 100, "orders"), failWith(kerr.CorruptMessage.Code), 25},
		"one record, a thousand times":    {repeating, fetching(batch(100, 1)), 4},
		"one record with half a megabyte": {padded, acknowledge, 5},
		"small requests with large answers": {&kmsg.OffsetFetchRequest{Version: 7, Group: "g"}, func(_ kmsg.Request, response kmsg.Response) {
			response.(*kmsg.OffsetFetchResponse).Topics = []kmsg.OffsetFetchResponseTopic{{Partitions: make([]kmsg.OffsetFetchResponseTopicPartition, 20_000)}}
		}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := modestWorld(t).linked()
			if rate := s.loop(c.request, c.fill); rate > c.most || s.eventsFor(policy.BrokerWork.String()) == 0 {
				t.Errorf("%d a second, and the last event is %+v", rate, s.events[len(s.events)-1])
			}
		})
	}
}

func TestRequestsThatMoveRecordsNeverWaitWhateverTheSubscriptionOwes(t *testing.T) {
	w := modestWorld(t)
	producer, consumer, flooder := w.linked(), w.linked(), w.linked()
	w.useUp(policy.BrokerWork)
	flooder.send(&kmsg.DeleteGroupsRequest{Groups: make([]string, 7500)})
	write := produce(1, 100, "orders")
	write.Topics[0].Partitions[0].Records = dated(w.now, w.now)
	for range 5000 {
		producer.send(write)
		producer.brokerAnswers(acknowledge)
		consumer.send(fetch())
		consumer.brokerAnswers(fetching(batch(100, 1)))
	}
	if len(flooder.toBroker) > 0 || receive[*kmsg.ProduceResponse](producer, produce(1, 100)).ThrottleMillis != 0 {
		t.Error("the flooder did not wait, or the producer was told to")
	}
}

func TestAClientThatHasWaitedIsToldAThrottleTime(t *testing.T) {
	s := modestWorld(t).linked()
	s.useUp(policy.BrokerWork)
	s.send(heartbeat())
	s.pass(time.Second)
	s.brokerAnswers()
	if told := receive[*kmsg.HeartbeatResponse](s, heartbeat()).ThrottleMillis; told != 10 {
		t.Errorf("%d ms", told)
	}
}

func TestTaggedFieldsAreChargedBeforeTheyAreDecodedOnAnyNumberOfConnections(t *testing.T) {
	w, tagged, decoded := newWorld(t), heartbeat(), 0
	for tag := range uint32(60_000) {
		tagged.UnknownTags.Set(tag, nil)
	}
	for range 60 {
		s := w.connect(firstPort).authenticate()
		s.send(tagged)
		if s.dial != nil {
			decoded++
		}
	}
	if decoded < 30 || decoded > 50 {
		t.Errorf("%d were decoded at once", decoded)
	}
}

func TestARequestWhoseClientLeavesIsRefunded(t *testing.T) {
	w := modestWorld(t)
	first, second := w.linked(), w.linked()
	w.useUp(policy.BrokerWork)
	first.send(&kmsg.DeleteGroupsRequest{Groups: make([]string, 7500)})
	first.call(input{ClientEnded: true})
	second.send(heartbeat())
	w.pass(20 * time.Millisecond)
	second.brokerReads()
	if len(first.toBroker) > 0 {
		t.Error("the request of the client that left has gone on")
	}
}

func TestLongPollsAreCountedAndNotChargedAsWork(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{BrokerWorkMsPerSecond: new(int64(1)), IdleFetchesPerSecond: new(int64(1))}})
	s := w.linked()
	rate := s.loop(fetch(), func(request kmsg.Request, response kmsg.Response) {
		w.now = w.now.Add(60 * time.Millisecond)
		fetching(nil)(request, response)
	})
	if rate < 10 || w.eventsFor(policy.BrokerWork.String()) > 0 {
		t.Errorf("%d a second, with the events %+v", rate, w.events)
	}
	s.loop(fetch(), func(kmsg.Request, kmsg.Response) { w.now = w.now.Add(60 * time.Millisecond) })
	if w.eventsFor(policy.IdleFetches.String()) == 0 {
		t.Error("they are not counted")
	}
}

// announce sends the start of a Produce of that size.
func (s *socket) announce(size int) { s.write(s.frame(produce(1, size, "orders"))[:150]) }

func TestABrokerHearsOfNoMoreAnnouncedBytesThanTheBudget(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{InFlightBytes: new(int64(8 << 20))}})
	var sockets []*socket
	for range 16 {
		s := w.linked()
		s.announce(2 << 20)
		sockets = append(sockets, s)
	}
	heard := func() int {
		return len(slices.DeleteFunc(slices.Clone(sockets), func(s *socket) bool { return len(s.toBroker) == 0 }))
	}
	if heard() != 3 {
		t.Fatalf("the broker has heard of %d", heard())
	}
	sockets[0].conn.Closed("", w.now)
	w.pass(0)
	if heard() != 4 {
		t.Fatalf("after a close, of %d", heard())
	}
	w.pass(2 * time.Second)
	if w.eventsFor(policy.InFlightBytes.String()) != 12 {
		t.Errorf("%d waits were reported", w.eventsFor(policy.InFlightBytes.String()))
	}
}

func TestWritesWithNoAcksStayReservedUntilALaterAnswer(t *testing.T) {
	s := newWorld(t).linked()
	s.send(produce(0, 1<<20, "orders"), produce(0, 1<<20, "orders"))
	for _, want := range []int{2 << 20, 1 << 20} {
		if held := s.held(policy.InFlightBytes); held < want || held > want+4096 {
			t.Fatalf("%d bytes are reserved, not %d", held, want)
		}
		s.brokerReads()
		s.brokerAnswers()
	}
	if s.held(policy.InFlightBytes) != 0 || len(s.toClient) > 0 {
		t.Errorf("%d bytes are reserved, and the client was sent %d", s.held(policy.InFlightBytes), len(s.toClient))
	}
}

func TestALongPollIsCappedAndItsSocketCountsUntilItEnds(t *testing.T) {
	w, endless := newWorld(t).restrict(&api.Security{Budget: &api.Budget{BrokerConnections: new(int64(1))}}), fetch()
	endless.MaxWaitMillis = 1<<31 - 1
	first := w.linked()
	first.send(endless)
	if sent, _ := first.brokerReads(); sent.(*kmsg.FetchRequest).MaxWaitMillis != 10_000 {
		t.Errorf("the broker waits %d ms", sent.(*kmsg.FetchRequest).MaxWaitMillis)
	}
	first.conn.Closed("", w.now)
	second := w.connect(firstPort).authenticate()
	second.send(heartbeat())
	w.pass(9 * time.Second)
	if second.dial != nil {
		t.Fatal("a second socket was opened beside the first")
	}
	w.pass(time.Second + reservationRetry)
	if second.dial == nil {
		t.Error("no socket was opened after the first had ended")
	}
}

// leaveUnread has the client fetch so much, and not read it.
func (s *socket) leaveUnread(size int) {
	s.unreadAnswers = true
	s.send(fetch())
	_, id := s.brokerReads()
	s.brokerWrites(wire.ResponseFrame(id, fetched(batch(size, 1))))
}

func TestAnswersLeftUnreadAreCountedAndTheOldestClientsClosedPastTheBudget(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{AnswerMemoryBytes: new(int64(4 << 20))}})
	var sockets []*socket
	for range 10 {
		s := w.linked()
		s.leaveUnread(900 << 10)
		w.pass(time.Millisecond)
		sockets = append(sockets, s)
	}
	w.pass(slowAfter + RevokeTimeout)
	for i, s := range sockets {
		s.expectOpen(i >= 6)
		if s.closed == Abort {
			s.conn.Closed("", w.now)
		}
	}
	if held := w.held(policy.AnswerMemory); held < 4*900<<10 || held > 4<<20 || w.eventsFor(policy.AnswerMemory.String()) != 6 {
		t.Errorf("%d bytes are counted, after %d closes", held, w.eventsFor(policy.AnswerMemory.String()))
	}
	last := sockets[9]
	last.send(fetch())
	if sent, _ := last.brokerReads(); sent.(*kmsg.FetchRequest).MaxBytes != budget.UnreservedBytes {
		t.Errorf("a slow reader still asks for %d bytes", sent.(*kmsg.FetchRequest).MaxBytes)
	}
}

func TestClientsThatReadTheirAnswersAreNeverClosedForThem(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{AnswerMemoryBytes: new(int64(1 << 20))}})
	for range 10 {
		s := w.linked()
		s.leaveUnread(900 << 10)
		s.unreadAnswers = false
	}
	w.pass(time.Second)
	if w.open() != 10 || w.held(policy.AnswerMemory) != 0 {
		t.Errorf("%d are open, and %d bytes counted", w.open(), w.held(policy.AnswerMemory))
	}
}

func TestAConnectionReadsLittleAtATimeUntilItsRequestsHaveGoneWithoutWaiting(t *testing.T) {
	s := newWorld(t).linked()
	limits := []int{s.bufferLimit}
	frame := s.frame(produce(1, 300<<10, "orders"))
	s.write(frame[:100<<10])
	limits = append(limits, s.bufferLimit)
	s.write(frame[100<<10:])
	for range promptRequests {
		s.send(heartbeat())
	}
	limits = append(limits, s.bufferLimit)
	if !slices.Equal(limits, []int{SmallBuffer, len(frame) - 100<<10, 0}) {
		t.Error(limits)
	}
}

func TestWhatHasBeenReadOfWaitingRequestsIsBounded(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{WaitingRequestBytes: new(int64(4 << 20))}}).limitRate(batchesASecond(1))
	w.linked().send(produce(1, 60*batchBytes, "orders"))
	for range 10 {
		w.linked().send(produce(1, 900<<10, "orders"))
	}
	if held := w.held(policy.WaitingRequests); held > 4<<20 || w.eventsFor(policy.WaitingRequests.String()) != 6 {
		t.Errorf("%d bytes are counted, after %d closes", held, w.eventsFor(policy.WaitingRequests.String()))
	}
}

func TestAWaveOfFetchesFromNewConnectionsIsMadeSmallBeforeAnyIsAnswered(t *testing.T) {
	w, large := newWorld(t), 0
	for range 100 {
		s := w.linked()
		s.send(fetch())
		if sent, _ := s.brokerReads(); sent.(*kmsg.FetchRequest).MaxBytes > budget.UnreservedBytes {
			large++
		}
	}
	if large != 16 || w.open() != 100 {
		t.Errorf("%d are large, and %d open", large, w.open())
	}
}
