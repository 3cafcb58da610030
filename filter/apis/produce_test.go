package apis

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

func produceTo(version int16, recordBytes int, names ...string) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: -1, Topics: each(each(names, virtual), func(t wiretest.Topic) kmsg.ProduceRequestTopic {
		return kmsg.ProduceRequestTopic{
			Topic: t.Name, TopicID: t.ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: wiretest.Records(recordBytes)}},
		}
	})}
}

// codeFor is the error that a broker's ACLs would give for a topic that the subscription is not granted.
func codeFor(name string, byID bool) int16 {
	if byID && sourceOf[name] == "" {
		return kerr.UnknownTopicID.Code
	}
	return kerr.TopicAuthorizationFailed.Code
}

// drawRelay splits frames anywhere. Half of the time no name of the subscription differs in length from its source.
func drawRelay(t *rapid.T, all []string) (r *relay, held, asked []string) {
	held = rapid.SampledFrom([][]string{all, {"same-length", "open"}}).Draw(t, "held")
	r = relayFor(t, held, held)
	r.split = func(frame []byte) []wiretest.Delivery { return wiretest.Split(t, frame) }
	names := slices.Concat(held, held, []string{"theirs", "nothing", "inbox", "prices"})
	return r, held, rapid.SliceOfN(rapid.SampledFrom(names), 0, 4).Draw(t, "asked")
}

func expectNoUnknownTag(t failer, frame []byte) {
	t.Helper()
	if bytes.Contains(frame, []byte(wiretest.Secret+wiretest.Secret)) {
		t.Fatalf("an unknown tag reached the broker: %q", frame)
	}
}

// A streaming request gives a refused topic a name or an id that no topic can have.
var (
	voidName = strings.Repeat("?", policy.MaxTopicName)
	voidID   = policy.TopicID(bytes.Repeat([]byte{0xff}, 16))
)

// takeVoid removes the refused topics that a streaming request could not leave out. A broker answers those too.
func takeVoid(sent *kmsg.ProduceRequest) (taken []wiretest.Topic) {
	sent.Topics = slices.DeleteFunc(sent.Topics, func(topic kmsg.ProduceRequestTopic) bool {
		void := topic.TopicID == voidID || sent.Version < 13 && topic.Topic == voidName[:len(topic.Topic)]
		if void {
			taken = append(taken, wiretest.Topic{Name: topic.Topic, ID: topic.TopicID})
		}
		return void
	})
	return taken
}

func TestProducePassesPermittedTopicsAndRefusesTheRestForAnySplit(t *testing.T) {
	atEachVersion(t, kmsg.Produce, func(t *testing.T, version int16) {
		rapid.Check(t, func(t *rapid.T) {
			r, held, names := drawRelay(t, producible)
			request := &kmsg.ProduceRequest{Version: version}
			wiretest.Draw(t, request, each(names, virtual))
			request.Acks = -1

			wantSent, want := *request, kmsg.ProduceResponse{Version: version}
			wantSent.Topics = nil
			if request.TransactionID != nil {
				wantSent.TransactionID = new("hg.acme." + *request.TransactionID)
			}
			var passed []string
			for _, topic := range request.Topics {
				if name := topic.Topic; slices.Contains(held, name) {
					topic.Topic, topic.TopicID = behind(name).Name, behind(name).ID
					wantSent.Topics, passed = append(wantSent.Topics, topic), append(passed, name)
					continue
				}
				refusal := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
				for _, p := range topic.Partitions {
					refusal.Partitions = append(refusal.Partitions, kmsg.ProduceResponseTopicPartition{
						Partition: p.Partition, ErrorCode: codeFor(topic.Topic, version >= 13), BaseOffset: -1, LogAppendTime: -1, LogStartOffset: -1,
						CurrentLeader: kmsg.NewProduceResponseTopicPartitionCurrentLeader(),
					})
				}
				want.Topics = append(want.Topics, refusal)
			}
			if len(passed) == 0 {
				expect(t, "the answer", r.refuse(request), kmsg.Response(asDecoded(&want)))
				return
			}

			sent := r.send(request).(*kmsg.ProduceRequest)
			answered := append(each(passed, behind), takeVoid(sent)...)
			sent.UnknownTags = kmsg.Tags{} // padding
			expect(t, "the request", sent, asDecoded(&wantSent))
			expectNoUnknownTag(t, r.toBroker.Sent)

			response := &kmsg.ProduceResponse{Version: version}
			wiretest.Draw(t, response, answered)
			response.Brokers = []kmsg.ProduceResponseBroker{
				{NodeID: 2, Host: realHost, Port: realPort, Rack: new("rack")}, {NodeID: unroutable, Host: realHost, Port: realPort},
			}
			got := r.answer(response)
			want.ThrottleMillis = response.ThrottleMillis
			want.Brokers = []kmsg.ProduceResponseBroker{{NodeID: 2, Host: publicHost, Port: firstPublicPort + 1, Rack: new("rack")}}
			for i, name := range passed {
				want.Topics = append(want.Topics, kmsg.ProduceResponseTopic{
					Topic: name, TopicID: virtual(name).ID, Partitions: each(response.Topics[i].Partitions, withoutErrorTexts),
				})
			}
			expect(t, "the answer", got, kmsg.Response(asDecoded(&want)))
		})
	})
}

func withoutErrorTexts(p kmsg.ProduceResponseTopicPartition) kmsg.ProduceResponseTopicPartition {
	p.ErrorMessage = nil
	for i := range p.ErrorRecords {
		p.ErrorRecords[i].ErrorMessage = nil
	}
	if p.UnknownTags.Len()+p.CurrentLeader.UnknownTags.Len() > 0 {
		p.CurrentLeader.Default() // the tags of a partition are all kept or all removed
	}
	return p
}

func TestAWriteWithoutAcksGetsNoAnswerEvenWhenRefused(t *testing.T) {
	for name, refused := range map[string]bool{"orders": false, "theirs": true} {
		r, request := newRelay(t), produceTo(9, 100, name)
		request.Acks = 0
		expect(t, "reached the broker", r.send(request) != nil, !refused)
		expect(t, "outcome, answer and refusal", []any{r.x.Outcome, len(r.x.Answer), r.x.Refused()}, []any{exchange.Silent, 0, refused})
	}
}

func TestARefusedWriteIsDiscardedAsItArrives(t *testing.T) {
	r, frame := newRelay(t), frameOf(produceTo(9, 1<<20, "theirs"))
	r.brokerDown = true
	r.begin(frame)
	for _, delivery := range wiretest.Every(16<<10, frame) {
		_ = r.resume(delivery)
		expect(t, "bytes held and sent", []int{r.toBroker.Backlog.Len(), len(r.toBroker.Sent)}, []int{0, 0})
	}
	expect(t, "errors", valuesOf[int16](r.answer(nil), "ErrorCode"), []int16{kerr.TopicAuthorizationFailed.Code})
}

func TestAWriteIsNeverFinishedIfANewPolicyChangesItsSizeHalfWay(t *testing.T) {
	r, frame := relayFor(t, []string{"open"}, nil), frameOf(produceTo(9, 100, "open", "orders"))
	r.begin(frame)
	expectError(t, r.resume(wiretest.Delivery{frame[:80]}), wire.ErrShort)
	wider := newSession(t, producible, nil)
	r.Catalog, r.Subscription = wider.Catalog, wider.Subscription
	expectError(t, r.resume(wiretest.Delivery{frame[80:]}), datapath.ErrSizeMispredicted)
	if _, err := r.forwarded(); err == nil {
		t.Error("the broker got a whole request")
	}
}

func TestAWriteWaitsHalfWayForATopicThatTheDirectoryLacks(t *testing.T) {
	r, frame := newRelay(t), frameOf(produceTo(13, 100, "orders", "feed.eu"))
	current := r.Catalog
	r.Catalog, r.mayRefresh = catalogWithout(current, "secret.feed.eu"), true
	r.begin(frame)
	expectError(t, r.resume(wiretest.Every(50, frame)...), waitingFor(wait.Directory))
	r.Catalog = current
	expectError(t, r.resume(nil), nil)
	sent, err := r.forwarded()
	expectError(t, err, nil)
	expect(t, "topics", valuesOf[[16]byte](sent, "TopicID"), [][16]byte{behind("orders").ID, behind("feed.eu").ID})
}

func TestAWriteUnderAShorterSourceNameHasNoBytesPastItsEnd(t *testing.T) {
	atEachVersion(t, kmsg.Produce, func(t *testing.T, version int16) {
		r := newRelay(t)
		sent := r.send(produceTo(version, 100, "payments-under-a-longer-name"))
		expect(t, "the frame", r.toBroker.Sent, frameOf(sent))
	})
}

// There are more topics and partitions than one window of a streaming request has, and more topics than are searched in order.
func TestAWideWriteIsAnsweredUnderItsOwnNamesInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		version := rapid.Int16Range(3, 13).Draw(t, "version")
		r, request := newRelay(t), produceTo(version, 10, producible...)
		r.split = inDeliveriesOf(rapid.IntRange(1000, 30_000).Draw(t, "delivery"))
		for i := range request.Topics {
			request.Topics[i].Partitions = slices.Repeat(request.Topics[i].Partitions, rapid.IntRange(1, 400).Draw(t, "partitions"))
		}
		for i, topic := range r.send(request).(*kmsg.ProduceRequest).Topics {
			expect(t, "the partitions", topic.Partitions, request.Topics[i].Partitions)
		}
		answered := rapid.Permutation(producible).Draw(t, "order")
		response := &kmsg.ProduceResponse{Version: version}
		for _, name := range append(answered, "theirs") {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: behind(name).Name, TopicID: behind(name).ID})
		}
		want := &kmsg.ProduceResponse{Version: version}
		for _, name := range answered {
			want.Topics = append(want.Topics, kmsg.ProduceResponseTopic{Topic: name, TopicID: virtual(name).ID})
		}
		expect(t, "the answer", r.answer(response), kmsg.Response(asDecoded(want)))
	})
}

func TestACachedRouteEndsWithItsGrant(t *testing.T) {
	atEachVersion(t, kmsg.Produce, func(t *testing.T, version int16) {
		r := newRelay(t)
		expect(t, "forwarded", r.send(produceTo(version, 10, "orders")) != nil, true)
		narrower := newSession(t, []string{"open"}, nil)
		r.Catalog, r.Subscription = narrower.Catalog, narrower.Subscription
		expect(t, "the answer", outcomes(r.refuse(produceTo(version, 10, "orders"))), map[string]int16{"orders": kerr.TopicAuthorizationFailed.Code})
	})
}
