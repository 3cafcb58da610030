package filter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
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

const batchBytes = 1000

func (w *world) limitRate(quota *api.Quota) *world {
	orders := w.spec.VirtualTopics["orders"]
	orders.Produce.Quota, orders.Consume.Quota = quota, quota
	w.publish()
	return w
}

func batchesASecond(n int64) *api.Quota { return &api.Quota{BytesPerSecond: new(n * batchBytes)} }

// eager is a client that asks again as soon as it may, against a broker that always has room and records.
type eager struct {
	*socket
	request      kmsg.Request
	obeys, asked bool
	restUntil    time.Time
	batches      int
	throttled    bool
}

func (c *eager) step() {
	if !c.asked && !c.now.Before(c.restUntil) {
		c.asked = true
		c.send(c.request)
	}
	if len(c.toBroker) > 0 {
		c.brokerAnswers(acknowledge, func(request kmsg.Request, response kmsg.Response) {
			whole := 1
			if asked, ok := request.(*kmsg.FetchRequest); ok {
				size := max(batchBytes, int(asked.MaxBytes))
				whole = size / batchBytes
				*response.(*kmsg.FetchResponse) = *fetched(bytes.Repeat(batch(batchBytes, 10), whole+1)[:size])
			}
			c.batches += whole
		})
	}
	if len(c.toClient) > 0 {
		throttle, _ := receive[kmsg.Response](c.socket, c.request).(kmsg.ThrottleResponse).Throttle()
		c.asked, c.throttled = false, c.throttled || throttle > 0
		if c.obeys {
			c.restUntil = c.now.Add(time.Duration(throttle) * time.Millisecond)
		}
	}
}

func TestAQuotaIsKeptWithinFivePercentAndIsSharedFairly(t *testing.T) {
	write := produce(1, batchBytes, "orders")
	write.Topics[0].Partitions[0].Records = batch(batchBytes, 10)
	for _, request := range []kmsg.Request{write, fetch()} {
		for _, rate := range []int64{2, 60} {
			for i := range 8 {
				connections, obeys, quota := []int{1, 12}[i%2], i&2 > 0, []*api.Quota{batchesASecond(rate), {MessagesPerSecond: new(10 * rate)}}[i/4]
				t.Run(fmt.Sprintf("%T %v on %d obeying %t", request, quota, connections, obeys), func(t *testing.T) {
					w := newWorld(t).limitRate(quota)
					var clients []*eager
					for range connections {
						clients = append(clients, &eager{socket: w.linked(), request: request, obeys: obeys})
					}
					for w.now.Sub(epoch) < 30*time.Second {
						w.pass(5 * time.Millisecond)
						for _, c := range clients {
							c.step()
						}
					}
					total, want := 0, float64(30*rate)
					for _, c := range clients {
						total += c.batches
						if float64(c.batches) < want/float64(connections)/2 || !c.throttled {
							t.Errorf("one connection got %d batches, and was told of a throttle: %t", c.batches, c.throttled)
						}
					}
					if math.Abs(float64(total)/want-1) > 0.05 {
						t.Errorf("%d batches, want %v", total, want)
					}
					if waited := time.Duration(w.limits.Account("acme").Buckets()[0].Throttled.Load()); waited < time.Duration(connections)*25*time.Second {
						t.Errorf("only %v of waiting was counted", waited)
					}
					if bucket := w.limits.Account("acme").Buckets()[0]; bucket.Bytes.Load() != int64(total*batchBytes) || bucket.Messages.Load() != int64(total*10) {
						t.Errorf("counted %d bytes and %d messages in %d batches", bucket.Bytes.Load(), bucket.Messages.Load(), total)
					}
				})
			}
		}
	}
}

// framesIn counts the client's requests that have reached the broker.
func framesIn(s *socket) (frames int) {
	for len(s.toBroker) > 0 {
		if request, _ := s.brokerReads(); request.Key() != kmsg.ApiVersions.Int16() {
			frames++
		}
	}
	return frames
}

func TestWritesWithNoAcksAreLimitedToTheRateAndAllArriveAfterTheClientHasLeft(t *testing.T) {
	s := newWorld(t).limitRate(batchesASecond(2)).linked()
	s.send(slices.Repeat([]kmsg.Request{produce(0, batchBytes, "orders")}, 200)...)
	s.pass(10 * time.Second)
	early := framesIn(s)
	if early != 21 || !s.paused {
		t.Fatalf("%d went in 10 s; paused: %t", early, s.paused)
	}
	s.call(input{ClientEnded: true})
	s.pass(100 * time.Second)
	if early+framesIn(s) != 200 {
		t.Error("writes were lost")
	}
}

func TestANewConnectionInheritsTheDebt(t *testing.T) {
	w := newWorld(t).limitRate(batchesASecond(1))
	first := w.linked()
	first.send(produce(0, 60*batchBytes, "orders"))
	first.conn.Closed("", w.now)
	second := w.linked()
	second.send(produce(1, batchBytes, "orders"))
	w.pass(59 * time.Second)
	if framesIn(second) != 0 {
		t.Error("it went early")
	}
	w.pass(time.Second)
	if framesIn(second) != 1 {
		t.Error("it did not go")
	}
}

func TestAThrottledWriteWhoseClientGaveUpIsNotWritten(t *testing.T) {
	s := newWorld(t).limitRate(batchesASecond(1)).linked()
	s.send(produce(0, 60*batchBytes, "orders"), produce(1, batchBytes, "orders"))
	s.call(input{ClientEnded: true})
	s.pass(time.Hour)
	if framesIn(s) != 1 {
		t.Error("the client's retry would be a duplicate")
	}
}

func TestANewQuotaAppliesToARequestThatIsAlreadyWaiting(t *testing.T) {
	w := newWorld(t).limitRate(batchesASecond(1))
	s := w.linked()
	s.send(produce(0, 600*batchBytes, "orders"), produce(0, batchBytes, "orders"))
	w.limitRate(batchesASecond(1000))
	s.write(nil)
	if framesIn(s) != 2 {
		t.Error("it still waits at the old rate")
	}
}

func inDebt(w *world) *socket {
	s := w.linked()
	s.send(fetch())
	_, id := s.brokerReads()
	s.brokerWrites(wire.ResponseFrame(id, fetched(batch(600*batchBytes, 1))))
	s.answerTo(fetch())
	return s
}

func TestAThrottledFetchIsAnsweredInItsOwnTimeWithItsPartitionsAndNoRecords(t *testing.T) {
	s := inDebt(newWorld(t).limitRate(batchesASecond(1)))
	s.send(fetch())
	wait, answer := s.await(), receive[*kmsg.FetchResponse](s, fetch())
	partition := answer.Topics[0].Partitions[0]
	if wait != 500*time.Millisecond || answer.ThrottleMillis != 1000 || partition.ErrorCode != 0 || len(partition.RecordBatches) > 0 || len(s.toBroker) > 0 {
		t.Errorf("after %v: %+v", wait, answer)
	}
	if len(s.events) != 1 {
		t.Errorf("events: %+v", s.events)
	}
}

func TestAThrottledFetchRepeatsTheOffsetsThatTheBrokerLastGave(t *testing.T) {
	const asked = 1100
	request, given := fetch(), fetched(batch(600*batchBytes, 1))
	template := given.Topics[0].Partitions[0]
	request.Topics[0].Partitions, given.Topics[0].Partitions = make([]kmsg.FetchRequestTopicPartition, asked), nil
	for i := range int32(asked) {
		p := template
		p.Partition, p.HighWatermark, p.LastStableOffset, p.LogStartOffset = i, 300+int64(i), 200+int64(i), 100+int64(i)
		request.Topics[0].Partitions[i].Partition, given.Topics[0].Partitions = i, append(given.Topics[0].Partitions, p)
		template.RecordBatches = []byte{}
	}
	given.Topics[0].Partitions[1].ErrorCode = kerr.NotLeaderForPartition.Code

	for _, piece := range []int{math.MaxInt, 31} { // whole, and with no partition whole
		s := newWorld(t).limitRate(batchesASecond(1)).linked()
		s.send(request)
		_, id := s.brokerReads()
		frame := wire.ResponseFrame(id, given)
		for part := range slices.Chunk(frame, min(piece, len(frame))) {
			s.brokerWrites(part)
		}
		s.answerTo(request)
		s.send(request)
		s.await()
		for i, p := range receive[*kmsg.FetchResponse](s, request).Topics[0].Partitions {
			want := [3]int64{300 + int64(i), 200 + int64(i), 100 + int64(i)}
			if i == 1 || i > 1024 { // an error's offsets are not kept, nor more than so many
				want = [3]int64{-1, -1, -1}
			}
			if got := [3]int64{p.HighWatermark, p.LastStableOffset, p.LogStartOffset}; got != want {
				t.Fatalf("partition %d has %d, want %d", i, got, want)
			}
		}
	}
}

// alsoConsumingFresh grants a second topic, under a quota that may be nil. It takes effect with the next limitRate.
func (w *world) alsoConsumingFresh(quota *api.Quota) *world {
	w.cluster.Topics["fresh"] = freshID
	w.spec.VirtualTopics["fresh"].Consume = &api.ConsumeControls{Quota: quota}
	w.spec.Subscriptions["acme"].Consume = []string{"orders", "fresh"}
	return w
}

func fetchWithFresh() *kmsg.FetchRequest {
	both := fetch()
	both.Topics = append(both.Topics, kmsg.FetchRequestTopic{TopicID: freshID, Partitions: both.Topics[0].Partitions})
	return both
}

func TestOneTopicsQuotaDoesNotDelayAnotherInTheSameFetch(t *testing.T) {
	w := newWorld(t).alsoConsumingFresh(nil)
	s, both := inDebt(w.limitRate(batchesASecond(1))), fetchWithFresh()
	s.send(both)
	sent := s.brokerAnswers(func(_ kmsg.Request, r kmsg.Response) {
		answer := r.(*kmsg.FetchResponse)
		*answer = *fetched(batch(batchBytes, 1))
		answer.Topics[0].TopicID = freshID
	}).(*kmsg.FetchRequest)
	if answer := receive[*kmsg.FetchResponse](s, both); len(sent.Topics) != 1 || sent.MaxBytes != both.MaxBytes || len(answer.Topics) != 2 || answer.ThrottleMillis != 0 {
		t.Errorf("sent %+v, answered %+v", sent, answer)
	}
}

func TestPipelinedFetchesCannotRunAheadOfTheQuota(t *testing.T) {
	s := newWorld(t).limitRate(batchesASecond(1)).linked()
	s.send(fetch(), fetch(), fetch())
	s.pass(time.Minute)
	if framesIn(s) != 1 {
		t.Error("more than one went")
	}
}

func TestAQuotaCapsItsOwnTopicsPartitionsAndNotTheRestOfAFetch(t *testing.T) {
	w := newWorld(t).alsoConsumingFresh(nil)
	s, both := w.limitRate(batchesASecond(1)).linked(), fetchWithFresh()
	s.send(both)
	sent := s.brokerAnswers().(*kmsg.FetchRequest)
	if sent.MaxBytes != 1<<20 || sent.Topics[0].Partitions[0].PartitionMaxBytes != batchBytes/10 || sent.Topics[1].Partitions[0].PartitionMaxBytes != 1<<20 {
		t.Errorf("sent %+v", sent)
	}
}

func TestAFetchOfSeveralTopicsAsksForTheSumOfTheirSharesInAnyOrder(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		w := newWorld(t).alsoConsumingFresh(&api.Quota{MessagesPerSecond: new(int64(500))})
		s, both := w.limitRate(&api.Quota{BytesPerSecond: new(int64(100_000))}).linked(), fetchWithFresh()
		both.Topics = []kmsg.FetchRequestTopic{both.Topics[order[0]], both.Topics[order[1]]}
		s.send(both)
		if sent := s.brokerAnswers().(*kmsg.FetchRequest); sent.MaxBytes != 10_000+50 {
			t.Errorf("in the order %v it asked for %d bytes", order, sent.MaxBytes)
		}
	}
}

func TestSourcesUnderOneQuotaSplitOneShareOfAFetch(t *testing.T) {
	const share, whole = 10_000, 1 << 20
	for name, c := range map[string]struct {
		ids                 []byte
		total, perPartition int32
	}{
		"several sources":      {[]byte{2, 3, 4, 5}, share, whole},
		"one source, repeated": {[]byte{2, 2, 2, 2}, share, whole},
		"beside a free topic":  {[]byte{2, 3, 4, 5, 6}, whole, share / 4},
	} {
		w, request := newWorld(t), fetch()
		for i, source := range []string{"team.a", "team.b", "team.c", "team.d", "fresh"} {
			w.cluster.Topics[source] = policy.TopicID{byte(2 + i)}
		}
		w.spec.VirtualTopics["team.*"] = &api.PolicyTopic{Source: "team.*", Consume: &api.ConsumeControls{Quota: batchesASecond(100)}}
		w.spec.VirtualTopics["fresh"].Consume, w.spec.Subscriptions["acme"].Consume = &api.ConsumeControls{}, []string{"team.*", "fresh"}
		w.publish()
		partitions := request.Topics[0].Partitions
		request.Topics = nil
		for _, id := range c.ids {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{TopicID: policy.TopicID{id}, Partitions: partitions})
		}
		s := w.linked()
		s.send(request)
		sent := s.brokerAnswers().(*kmsg.FetchRequest)
		for _, topic := range sent.Topics[:4] {
			if got := topic.Partitions[0].PartitionMaxBytes; sent.MaxBytes != c.total || got != c.perPartition {
				t.Errorf("%s: it asked for %d bytes, and %d of one partition", name, sent.MaxBytes, got)
			}
		}
	}
}

// meddled changes the buckets after each question, as another goroutine may.
type meddled struct {
	exchange.Limits

	meddle func()
}

func (m meddled) Wait(r *exchange.Route) time.Duration {
	defer m.meddle()
	return m.Limits.Wait(r)
}

func TestAWaitThatEndsWhileAFetchIsBeingEditedDoesNotChangeItsSize(t *testing.T) {
	w := newWorld(t).alsoConsumingFresh(nil)
	s, both := inDebt(w.limitRate(batchesASecond(1))), fetchWithFresh()
	s.conn.session.Limits = meddled{s.conn.session.Limits, func() { w.limits.Forget(func(_, _ string) bool { return false }, w.now) }}
	s.send(both)
	if size := 4 + int(binary.BigEndian.Uint32(s.toBroker)); size != len(s.toBroker) {
		t.Fatalf("the broker was sent %d bytes as a frame of %d", len(s.toBroker), size)
	}
	if sent, _ := s.brokerReads(); len(sent.(*kmsg.FetchRequest).Topics) != 1 {
		t.Errorf("sent %+v", sent)
	}
}

func TestAProducerOfUnevenBatchesThatSleepsAsItIsToldGetsItsWholeRate(t *testing.T) {
	s := newWorld(t).limitRate(batchesASecond(100)).linked()
	rounds := 0
	for ; s.now.Sub(epoch) < 30*time.Second; rounds++ {
		s.send(produce(1, 47*batchBytes, "orders"), produce(1, 47*batchBytes, "orders"), produce(1, 6*batchBytes, "orders"))
		var awake time.Time
		for range 3 {
			for len(s.toBroker) == 0 {
				s.pass(time.Millisecond)
			}
			s.brokerAnswers(acknowledge)
			if until := s.now.Add(time.Duration(receive[*kmsg.ProduceResponse](s, produce(1, 100)).ThrottleMillis) * time.Millisecond); until.After(awake) {
				awake = until
			}
		}
		s.pass(awake.Sub(s.now))
	}
	if rounds != 30 && rounds != 31 {
		t.Errorf("%d seconds' worth went", rounds)
	}
}

func TestWhatHasPassedOfAFrameIsChargedHoweverItsConnectionEnds(t *testing.T) {
	// Thirty whole batches pass, and half of one that is sixty times as large.
	records := append(bytes.Repeat(batch(batchBytes, 10), 30), batch(60*batchBytes, 600)...)
	half := func(frame []byte) []byte { return frame[:bytes.Index(frame, records)+60*batchBytes] }
	for ending, end := range map[string]func(*socket){
		"reset":      func(*socket) {},
		"half-close": func(s *socket) { s.call(input{ClientEnded: true}) },
		"by broker":  func(s *socket) { s.call(input{BrokerEnded: true}) },
	} {
		for direction, begin := range map[string]func(*socket){
			"produce": func(s *socket) { s.write(half(s.frame(produceBatches(9, records)))) },
			"fetch": func(s *socket) {
				s.send(fetch())
				_, id := s.brokerReads()
				s.brokerWrites(half(wire.ResponseFrame(id, fetched(records))))
			},
		} {
			for _, quota := range []*api.Quota{batchesASecond(1), {MessagesPerSecond: new(int64(10))}} {
				w := newWorld(t).limitRate(quota)
				s := w.linked()
				begin(s)
				end(s)
				s.conn.Closed("", w.now)
				bucket := w.limits.Account("acme").Buckets()[0]
				if debt := bucket.NewThrottle().ThrottleTime(w.now); debt.Round(time.Second) != time.Minute || bucket.Bytes.Load() != 60*batchBytes {
					t.Errorf("%s, %s, %v: %d bytes have left a debt of %v", direction, ending, quota, bucket.Bytes.Load(), debt)
				}
			}
		}
	}
}
