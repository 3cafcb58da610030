package filter

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/schema"
	"github.com/headgate/headgate/filter/schema/schematest"
	"github.com/headgate/headgate/filter/wire"
)

var (
	adaAvro, adaJSON = schematest.Value(1, "Ada", "ada@example.com"), []byte(`{"name":"Ada","email":"ada@example.com"}`)
	newerAvro        = schematest.Value(2, "Ada", "ada@example.com")
	freshID          = policy.TopicID{2}
)

// withSchema gives orders a schema on both sides, in the client's format, and returns its source.
func (w *world) withSchema(format string, redactions ...*api.Redaction) *schematest.Source {
	source, topic := &schematest.Source{}, w.spec.VirtualTopics["orders"]
	source.Register(1, schematest.Person)
	source.Look(w.now.Add(-time.Second))
	topic.Produce.Schema, topic.Consume.Schema, topic.Consume.Redact = &api.Schema{From: format}, &api.Schema{As: format}, redactions
	consuming, err := schema.ForConsuming(topic.Consume, source, nil)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	w.rules = [2]map[string]*schema.Rules{{"orders": schema.ForProducing(topic.Produce.Schema, source)}, {"orders": consuming}}
	w.cluster.Topics["fresh"] = freshID
	w.publish()
	return source
}

var hideEmail = &api.Redaction{Target: &api.Redaction_Path{Path: "$.email"}, Replacement: &api.Redaction_Replace{Replace: "*"}}

func batchOf(value []byte, count int) []byte {
	return recordstest.Of(slices.Repeat([][]byte{value}, count)...).Encode("none")
}

// produceBatches writes one batch to each partition of orders.
func produceBatches(version int16, batches ...[]byte) *kmsg.ProduceRequest {
	topic := kmsg.ProduceRequestTopic{Topic: "orders", TopicID: ordersID}
	for i, records := range batches {
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: records})
	}
	return &kmsg.ProduceRequest{Version: version, Acks: -1, Topics: []kmsg.ProduceRequestTopic{topic}}
}

func acknowledgeEach(request kmsg.Request, response kmsg.Response) {
	answer := response.(*kmsg.ProduceResponse)
	for _, topic := range request.(*kmsg.ProduceRequest).Topics {
		answered := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, p := range topic.Partitions {
			partition := kmsg.NewProduceResponseTopicPartition()
			partition.Partition = p.Partition
			answered.Partitions = append(answered.Partitions, partition)
		}
		answer.Topics = append(answer.Topics, answered)
	}
}

func (s *socket) codeOf(request *kmsg.ProduceRequest) int16 {
	s.t.Helper()
	return receive[*kmsg.ProduceResponse](s, request).Topics[0].Partitions[0].ErrorCode
}

func TestEachBatchOfARequestIsEncodedPassedOrRefusedByItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.withSchema("json").Look(w.now)
		s, request := w.linked(), &kmsg.ProduceRequest{Version: rapid.Int16Range(3, 13).Draw(t, "version"), Acks: -1}
		wantStored, wantCodes := map[string][]byte{}, map[string]int16{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"orders", "fresh"}), 1, 2, rapid.ID).Draw(t, "topics") {
			topic := kmsg.ProduceRequestTopic{Topic: name, TopicID: map[string]policy.TopicID{"orders": ordersID, "fresh": freshID}[name]}
			for p := range rapid.Int32Range(1, 3).Draw(t, "partitions") {
				key, count := fmt.Sprint(name, p), rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "records")
				records := batchOf(adaJSON, count)
				if wantCodes[key], wantStored[key] = 0, records; name == "orders" {
					if wantStored[key] = batchOf(adaAvro, count); rapid.Bool().Draw(t, "bad") {
						records, wantCodes[key] = batchOf([]byte("{}"), count), kerr.InvalidRecord.Code
						delete(wantStored, key)
					}
				}
				topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: p, Records: records})
			}
			request.Topics = append(request.Topics, topic)
		}
		frame := s.frame(request)
		split := rapid.IntRange(0, len(frame)).Draw(t, "split")
		s.write(frame[:split])
		s.write(frame[split:])

		nameOf := func(name string, id policy.TopicID) string {
			return map[bool]string{true: "fresh", false: "orders"}[name == "fresh" || id == freshID]
		}
		stored, codes, topics := map[string][]byte{}, map[string]int16{}, 0
		if len(wantStored) > 0 {
			for _, topic := range s.brokerAnswers(acknowledgeEach).(*kmsg.ProduceRequest).Topics {
				for _, p := range topic.Partitions {
					stored[fmt.Sprint(nameOf(topic.Topic, topic.TopicID), p.Partition)] = p.Records
				}
			}
		}
		for _, topic := range receive[*kmsg.ProduceResponse](s, request).Topics {
			topics++
			for _, p := range topic.Partitions {
				codes[fmt.Sprint(nameOf(topic.Topic, topic.TopicID), p.Partition)] = p.ErrorCode
			}
		}
		if !maps.EqualFunc(stored, wantStored, bytes.Equal) || !maps.Equal(codes, wantCodes) || topics != len(request.Topics) || len(s.toBroker) > 0 {
			t.Fatalf("stored %v; codes %v, not %v", slices.Collect(maps.Keys(stored)), codes, wantCodes)
		}
	})
}

func TestARefusalTellsTheClientAndTheOperatorWhichRecordAndField(t *testing.T) {
	w := newWorld(t)
	w.withSchema("json").Look(w.now)
	bad := recordstest.Of(adaJSON, []byte(`{"name":"Ada","email":7}`)).Encode("gzip")
	p := call[*kmsg.ProduceResponse](w.linked(), produceBatches(9, bad)).Topics[0].Partitions[0]
	if len(p.ErrorRecords) != 1 || p.ErrorRecords[0].RelativeOffset != 1 || !strings.HasPrefix(*p.ErrorMessage, "record 1: $.email") {
		t.Errorf("%+v: %s", p, *p.ErrorMessage)
	}
	if event := w.lastEvent(Refused); event.Reason != apis.InvalidRecord || event.Topic != "orders" || !strings.Contains(event.Err.Error(), "$.email") {
		t.Errorf("%+v", event)
	}
}

func TestAnOldIdempotentProducersRequestIsRefusedWhole(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	good, bad := recordstest.Of(adaAvro), recordstest.Of(adaJSON)
	good.Header.ProducerID, bad.Header.ProducerID = 5, 5
	s := w.linked()
	got := call[*kmsg.ProduceResponse](s, produceBatches(7, good.Encode("none"), bad.Encode("none"))).Topics[0].Partitions
	if got[0].Partition != 1 || got[0].ErrorCode != kerr.InvalidRecord.Code || !kerr.IsRetriable(kerr.ErrorForCode(got[1].ErrorCode)) || len(s.toBroker) > 0 {
		t.Errorf("%+v", got)
	}
}

func TestAnOldIdempotentProducersPlainTopicsAreRefusedTooAndListedLast(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	batch := recordstest.Of(adaJSON)
	batch.Header.ProducerID = 5
	s, request := w.linked(), produceBatches(7, batch.Encode("none"))
	request.Topics = slices.Insert(request.Topics, 0, kmsg.ProduceRequestTopic{Topic: "fresh", Partitions: request.Topics[0].Partitions})
	if s.send(request); len(s.toBroker) > 0 {
		t.Fatal("the other topic was written")
	}
	got := receive[*kmsg.ProduceResponse](s, request).Topics
	if got[0].Partitions[0].ErrorCode != kerr.InvalidRecord.Code || got[1].Topic != "fresh" || got[1].Partitions[0].ErrorCode != kerr.NotEnoughReplicas.Code {
		t.Errorf("%+v", got)
	}
}

func TestARefusedBatchWithoutAcksClosesAfterTheGoodOnesHaveGone(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	s, request := w.linked(), produceBatches(9, batchOf(adaAvro, 1), batchOf(adaJSON, 1))
	request.Acks = 0
	s.send(request)
	if sent, _ := s.brokerReads(); len(sent.(*kmsg.ProduceRequest).Topics[0].Partitions) != 1 || w.lastEvent(ClientFault).Reason != "refused_acks_0" {
		t.Errorf("%+v", sent)
	}
}

func TestAnUnknownIDIsRefusedOnlyByALookThatBeganAfterItCame(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*world, *schematest.Source)
		want      *kerr.Error
	}{
		"registered": {func(w *world, s *schematest.Source) { s.Register(2, schematest.Person); s.Look(w.now) }, nil},
		"foreign":    {func(w *world, s *schematest.Source) { s.Look(w.now) }, kerr.InvalidRecord},
		"down":       {func(w *world, s *schematest.Source) { s.Down = errors.New("down"); s.Look(w.now) }, kerr.NotEnoughReplicas},
		"silent":     {func(w *world, _ *schematest.Source) { w.pass(RegistryPatience) }, kerr.NotEnoughReplicas},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			source := w.withSchema("avro")
			s, unknown, known := w.linked(), produceBatches(9, batchOf(newerAvro, 1)), produceBatches(9, batchOf(adaAvro, 1))
			if s.send(unknown, known); len(s.toBroker)+len(s.toClient) > 0 || len(source.Asked) != 1 {
				t.Fatal("the requests did not wait for one look")
			}
			c.meanwhile(w, source)
			w.pass(0)
			for len(s.toBroker) > 0 {
				s.brokerAnswers(acknowledgeEach)
			}
			if first, second := kerr.TypedErrorForCode(s.codeOf(unknown)), s.codeOf(known); first != c.want || second != 0 {
				t.Errorf("%v, then %d", first, second)
			}
		})
	}
}

func TestAWorkerConvertsLittleInATurnAndLeavesTheRestToOthers(t *testing.T) {
	bomb := recordstest.Of(slices.Repeat([][]byte{adaAvro}, 5000)...).Encode("zstd")
	for name, c := range map[string]struct {
		batch            []byte
		requests, inline int
	}{"small": {batchOf(adaAvro, 1), 3, 3}, "many": {batchOf(adaAvro, 300), 5, 3}, "compressed": {bomb, 1, 0}} {
		w := newWorld(t)
		w.withSchema("avro")
		s, request := w.linked(), produceBatches(9, c.batch)
		s.turn(Input{FromClient: [][]byte{bytes.Repeat(s.frame(request), c.requests)}})
		if got := s.conn.queue.length; got != c.inline {
			t.Errorf("%s: the turn itself sent %d", name, got)
		}
		if w.pass(0); s.conn.queue.length != c.requests {
			t.Errorf("%s: %d went in all", name, s.conn.queue.length)
		}
	}
}

func TestAConnectionClosesWhenItsRecordsCannotBeConverted(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	s := w.linked()
	w.busy = true
	if s.send(produceBatches(9, batchOf(adaAvro, 5000))); w.lastEvent(Overloaded).Reason != "conversion" || len(s.toBroker) > 0 {
		t.Error("the records went on")
	}
}

func TestRecordsAreJudgedAgainIfTheirRulesChangeMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	s, request := w.linked(), produceBatches(9, batchOf(adaAvro, 5000))
	s.turn(Input{FromClient: [][]byte{s.frame(request)}})
	w.withSchema("json")
	if s.await(); s.codeOf(request) != kerr.InvalidRecord.Code {
		t.Error("Avro passed as JSON")
	}
}

func TestAStreamingFrameEndsWhenItsTopicGainsASchema(t *testing.T) {
	w := newWorld(t)
	writer, reader := w.linked(), w.linked()
	write := writer.frame(produceBatches(13, batchOf(adaJSON, 100)))
	writer.write(write[:1000])
	reader.send(fetch())
	_, id := reader.brokerReads()
	answer := wire.ResponseFrame(id, fetched(batchOf(adaAvro, 100)))
	reader.brokerWrites(answer[:100])

	w.withSchema("json", hideEmail)
	writer.write(write[1000:])
	reader.brokerWrites(answer[100:])
	if len(writer.toBroker) > 1100 || len(reader.toClient) > 100 {
		t.Errorf("%d bytes were written and %d read", len(writer.toBroker), len(reader.toClient))
	}
}

func TestAFetchIsConvertedAtEveryVersionHoweverItArrives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.withSchema("json", hideEmail)
		s, request := w.linked(), fetch()
		request.Version, request.Topics[0].Topic, request.MaxBytes = rapid.Int16Range(4, 18).Draw(t, "version"), "orders", 50<<20
		s.send(request, heartbeat())
		sent, id := s.brokerReads()
		_, heartbeatID := s.brokerReads()

		answer := fetched(nil)
		answer.Version, answer.Topics[0].Topic, answer.Topics[0].Partitions = request.Version, "internal.orders", nil
		var want [][]byte
		for i, count := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 2000}), 1, 3).Draw(t, "counts") {
			p, shown := kmsg.NewFetchResponseTopicPartition(), []byte{}
			if p.Partition, p.RecordBatches = int32(i), []byte{}; count > 0 {
				p.RecordBatches, shown = batchOf(adaAvro, count), batchOf([]byte(`{"name":"Ada","email":"*"}`), count)
			}
			p.AbortedTransactions = make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, rapid.IntRange(0, 2).Draw(t, "aborted"))
			answer.Topics[0].Partitions, want = append(answer.Topics[0].Partitions, p), append(want, shown)
		}
		frames := append(wire.ResponseFrame(id, answer), wire.ResponseFrame(heartbeatID, heartbeat().ResponseKind())...)
		split := rapid.IntRange(0, len(frames)).Draw(t, "split")
		s.brokerWrites(frames[:split])
		s.brokerWrites(frames[split:])

		var got [][]byte
		for _, p := range receive[*kmsg.FetchResponse](s, request).Topics[0].Partitions {
			got = append(got, p.RecordBatches)
		}
		s.answerTo(heartbeat())
		if !slices.EqualFunc(got, want, bytes.Equal) || sent.(*kmsg.FetchRequest).MaxBytes != apis.MaxConvertedFetch {
			t.Fatalf("%d partitions differ, or the broker was asked for %d bytes", len(got), sent.(*kmsg.FetchRequest).MaxBytes)
		}
	})
}

func (s *socket) fetchAnsweredWith(records []byte) {
	s.send(fetch())
	_, id := s.brokerReads()
	s.brokerWrites(wire.ResponseFrame(id, fetched(records)))
}

func TestDuringAnOutageAPartitionWaitsWithoutSpinningAndKnownSchemasWork(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	source.Down = errors.New("down")
	s := w.linked()
	if s.fetchAnsweredWith(batchOf(newerAvro, 1)); len(s.toClient) > 0 {
		t.Fatal("the empty answer left at once")
	}
	w.pass(stuckPause)
	if p := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0]; p.RecordBatches == nil || len(p.RecordBatches) > 0 || p.ErrorCode != 0 {
		t.Errorf("%+v", p)
	}
	if reason := w.lastEvent(Refused).Reason; reason != apis.SchemaUnavailable {
		t.Error(reason)
	}
	s.fetchAnsweredWith(append(batchOf(adaAvro, 1), batchOf(newerAvro, 1)...))
	if got := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0].RecordBatches; !bytes.Equal(got, batchOf(adaJSON, 1)) {
		t.Errorf("%q", got)
	}
}

func TestPartitionsThatWaitLeaveTheFetchsRoomToOthersUntilTheRegistryIsBack(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	source.Down = errors.New("down")
	s, request := w.linked(), fetch()
	request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.FetchRequestTopicPartition{Partition: 1, PartitionMaxBytes: 500})
	asksFor := func(stored []byte) [2]int32 {
		s.send(request)
		sent, id := s.brokerReads()
		s.brokerWrites(wire.ResponseFrame(id, fetched(stored)))
		w.pass(stuckPause)
		partitions := sent.(*kmsg.FetchRequest).Topics[0].Partitions
		return [2]int32{partitions[0].PartitionMaxBytes, partitions[1].PartitionMaxBytes}
	}
	got := [][2]int32{asksFor(batchOf(newerAvro, 1)), asksFor(nil), asksFor(nil)}
	source.Down = nil
	source.Look(w.now)
	if diff := cmp.Diff([][2]int32{{1 << 20, 500}, {1, 500}, {1, 500}, {1 << 20, 500}}, append(got, asksFor(nil))); diff != "" {
		t.Error(diff)
	}
}

func TestAForeignRecordIsPassedThoughEveryLookTakesLongerThanAFetchWaits(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	s, began := w.linked(), w.now
	s.fetchAnsweredWith(batchOf(newerAvro, 1))
	w.pass(RegistryPatience + stuckPause)
	s.answerTo(fetch())
	s.send(fetch())
	sent, id := s.brokerReads()
	if size := sent.(*kmsg.FetchRequest).Topics[0].Partitions[0].PartitionMaxBytes; size != 1<<20 {
		t.Errorf("with no outage, the partition asks for %d bytes", size)
	}
	source.Look(began)
	s.brokerWrites(wire.ResponseFrame(id, fetched(batchOf(newerAvro, 1))))
	if got := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0].RecordBatches; !bytes.Contains(got, []byte("unknown_schema")) {
		t.Errorf("%q", got)
	}
}

func TestQuotasAndMetricsCountRecordsAsTheClientSeesThem(t *testing.T) {
	w := newWorld(t)
	w.withSchema("json").Look(w.now)
	s := w.linked()
	s.send(produceBatches(9, batchOf(adaJSON, 3), batchOf(adaAvro, 5)))
	s.brokerAnswers(acknowledgeEach)
	s.fetchAnsweredWith(batchOf(adaAvro, 3))
	for _, direction := range []policy.Access{policy.Produce, policy.Consume} {
		if m := w.limits.Account("acme").Meter("orders", direction); m.Messages.Load() != 3 || m.Bytes.Load() != int64(len(batchOf(adaJSON, 3))) {
			t.Errorf("%s: %d records in %d bytes", direction, m.Messages.Load(), m.Bytes.Load())
		}
	}
	s.fetchAnsweredWith(batchOf(adaJSON, 2))
	if diff := cmp.Diff([]schema.Counts{{Withheld: 2}}, w.tallies); diff != "" || w.lastEvent(Refused).Reason != apis.RecordWithheld {
		t.Error(diff)
	}
}

func TestAnswersThatAClientDoesNotReadCountAgainstItsMemory(t *testing.T) {
	w := newWorld(t)
	w.limits.AnswerMemory = limit.NewMemory(16<<20, 3<<20)
	w.withSchema("json")
	slow, other := w.linked(), w.linked()
	slow.send(fetch())
	_, id := slow.brokerReads()
	slow.congested = true
	slow.brokerWrites(wire.ResponseFrame(id, fetched(batchOf(adaAvro, 40_000))))
	if other.send(fetch()); len(other.toBroker) > 0 {
		t.Fatal("another fetch went on")
	}
	slow.congested = false
	slow.turn(Input{})
	w.pass(memoryRetry)
	if other.brokerReads(); w.limits.AnswerMemory.Used() > 0 {
		t.Error("the memory is still reserved")
	}
}

func TestConvertedRecordsCountAgainstMemoryWhileTheirAnswerWaitsForTheRegistry(t *testing.T) {
	w := newWorld(t)
	w.limits.AnswerMemory = limit.NewMemory(16<<20, 8<<20)
	w.withSchema("json")
	w.linked().fetchAnsweredWith(append(batchOf(adaAvro, 40_000), batchOf(newerAvro, 1)...))
	if used, least := w.limits.AnswerMemory.Used(), len(batchOf(adaJSON, 40_000)); used < least {
		t.Errorf("%d bytes are reserved for %d", used, least)
	}
}

func TestAShareGroupAcquiresNothingThatItCannotBeSentUntilTheRegistryIsBack(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	source.Down = errors.New("down")
	s := w.linked()
	request := &kmsg.ShareFetchRequest{Version: 1, GroupID: new("g"), MemberID: new("m"), MaxBytes: 1 << 20, Topics: []kmsg.ShareFetchRequestTopic{
		{TopicID: ordersID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}},
	}}
	newer := recordstest.Of(newerAvro)
	newer.Header.FirstOffset = 2
	s.send(request)
	s.brokerAnswers(func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.ShareFetchResponse).Topics = []kmsg.ShareFetchResponseTopic{{TopicID: sourceID, Partitions: []kmsg.ShareFetchResponseTopicPartition{{
			Records:         append(batchOf(adaAvro, 2), newer.Encode("none")...),
			AcquiredRecords: []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{{FirstOffset: 0, LastOffset: 2}},
		}}}}
	})
	if p := receive[*kmsg.ShareFetchResponse](s, request).Topics[0].Partitions[0]; !bytes.Equal(p.Records, batchOf(adaJSON, 2)) || p.AcquiredRecords[0].LastOffset != 1 {
		t.Errorf("%+v", p)
	}

	next := func() *kmsg.ShareFetchRequest {
		request.ShareSessionEpoch++
		s.send(request)
		w.pass(time.Second)
		return s.brokerAnswers().(*kmsg.ShareFetchRequest)
	}
	if sent := next(); len(sent.Topics) > 0 || len(sent.ForgottenTopicsData) != 1 {
		t.Errorf("during the outage: %+v", sent)
	}
	source.Down = nil
	if source.Look(w.now); len(next().Topics) != 1 {
		t.Error("the partition did not return")
	}
}

func TestOnlyTheProducerIsToldWhatARefusedRecordHolds(t *testing.T) {
	const tagged = `{"type":"record","name":"Tagged","fields":[
		{"name":"tags","type":{"type":"map","values":"int"},"default":{}},
		{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["A"]},"default":"A"}]}`
	for _, c := range []struct{ format, value, producer, operator string }{
		{"json", `{"tags":{"secret":"secret"}}`, `$.tags["secret"]`, "$.tags.*"},
		{"json", `{"tags":{"secret":1,"secret":2}}`, `$.tags["secret"]`, "$.tags.*"},
		{"json", `{"tags":{"secret":4711471147114711}}`, `$.tags["secret"]`, "$.tags.*"},
		{"json", `{"secret":1}`, `$["secret"]`, "$.*"},
		{"json", `{"secret":{"secret":secret}}`, `$["secret"]["secret"]`, "$.*.*"},
		{"json", `{"kind":"secret"}`, "$.kind", "$.kind"},
		{"avro", "\x00\x00\x00\x00\x02\x02\x0csecret\xff\xff\xff\xff\xff\x01", `$.tags["secret"]`, "$.tags.*"},
	} {
		w := newWorld(t)
		source := w.withSchema(c.format)
		source.Register(2, tagged)
		source.Look(w.now)
		w.rules[policy.Produce]["orders"] = schema.ForProducing(&api.Schema{From: c.format, Validate: true}, source)
		told := call[*kmsg.ProduceResponse](w.linked(), produceBatches(9, batchOf([]byte(c.value), 1))).Topics[0].Partitions[0].ErrorMessage
		noted := w.lastEvent(Refused).Err.Error()
		if !strings.Contains(*told, c.producer+": ") || !strings.Contains(noted, c.operator+": ") || strings.Contains(noted, "secret") || strings.Contains(noted, "4711") {
			t.Errorf("of %q the producer was told %q, and the operator %q", c.value, *told, noted)
		}
	}
}

func TestJSONIsRefusedByTheLatestVersionOnlyAfterALookForANewerOne(t *testing.T) {
	const anonymous = `{"type":"record","name":"Person","fields":[{"name":"name","type":["null","string"]}]}`
	for name, c := range map[string]struct {
		meanwhile func(*world, *schematest.Source)
		want      *kerr.Error
	}{
		"registered": {func(w *world, s *schematest.Source) { s.Register(2, anonymous); s.Look(w.now) }, nil},
		"unchanged":  {func(w *world, s *schematest.Source) { s.Look(w.now) }, kerr.InvalidRecord},
		"down":       {func(w *world, s *schematest.Source) { s.Down = errors.New("down"); s.Look(w.now) }, kerr.InvalidRecord},
		"silent":     {func(w *world, _ *schematest.Source) { w.pass(RegistryPatience) }, kerr.InvalidRecord},
	} {
		w := newWorld(t)
		source := w.withSchema("json")
		s, request := w.linked(), produceBatches(9, batchOf([]byte(`{"name":null}`), 1))
		s.send(request)
		c.meanwhile(w, source)
		if w.pass(0); len(s.toBroker) > 0 {
			s.brokerAnswers(acknowledgeEach)
		}
		if got := kerr.TypedErrorForCode(s.codeOf(request)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
