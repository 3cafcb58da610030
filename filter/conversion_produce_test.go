package filter

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

func TestEachBatchOfARequestIsEncodedPassedOrRefusedByItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.withSchema("json").FinishRefresh(w.now)
		s, request := w.linked(), &kmsg.ProduceRequest{Version: rapid.Int16Range(3, 13).Draw(t, "version"), Acks: -1}
		wantStored, wantCodes := map[string][]byte{}, map[string]int16{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"orders", "fresh"}), 1, 2, rapid.ID).Draw(t, "topics") {
			topic := kmsg.ProduceRequestTopic{Topic: name, TopicID: map[string]policy.TopicID{"orders": ordersID, "fresh": freshID}[name]}
			for p := range rapid.Int32Range(1, 3).Draw(t, "partitions") {
				key, count := fmt.Sprint(name, p), rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "records")
				records := batchOf(adaJSON, count)
				wantCodes[key], wantStored[key] = 0, records
				if name == "orders" {
					wantStored[key] = batchOf(adaAvro, count)
					if rapid.Bool().Draw(t, "bad") {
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
	w.withSchema("json").FinishRefresh(w.now)
	bad := recordstest.Of(adaJSON, []byte(`{"name":"Ada","email":7}`)).Encode("gzip")
	p := call[*kmsg.ProduceResponse](w.linked(), produceBatches(9, bad)).Topics[0].Partitions[0]
	if len(p.ErrorRecords) != 1 || p.ErrorRecords[0].RelativeOffset != 1 || !strings.HasPrefix(*p.ErrorMessage, "record 1: $.email") {
		t.Errorf("%+v: %s", p, *p.ErrorMessage)
	}
	if event := w.lastEvent(Refused); event.Reason != exchange.InvalidRecord || event.Topic != "orders" || !strings.Contains(event.Err.Error(), "$.email") {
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
	s.send(request)
	if len(s.toBroker) > 0 {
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

func TestAnUnknownIDIsRefusedOnlyAfterARefreshThatBeganAfterItCame(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*world, *payloadtest.Source)
		want      *kerr.Error
	}{
		"registered": {func(w *world, s *payloadtest.Source) { s.Register(2, payloadtest.Person); s.FinishRefresh(w.now) }, nil},
		"foreign":    {func(w *world, s *payloadtest.Source) { s.FinishRefresh(w.now) }, kerr.InvalidRecord},
		"down":       {func(w *world, s *payloadtest.Source) { s.Down = errors.New("down"); s.FinishRefresh(w.now) }, kerr.NotEnoughReplicas},
		"silent":     {func(w *world, _ *payloadtest.Source) { w.pass(RegistryTimeout) }, kerr.NotEnoughReplicas},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			source := w.withSchema("avro")
			s, unknown, known := w.linked(), produceBatches(9, batchOf(newerAvro, 1)), produceBatches(9, batchOf(adaAvro, 1))
			s.send(unknown, known)
			if len(s.toBroker)+len(s.toClient) > 0 || len(source.Asked) != 1 {
				t.Fatal("the requests did not wait for one refresh")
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
		source.FinishRefresh(w.now)
		w.rules[policy.Produce]["orders"] = payload.ForProducing(&api.Schema{From: c.format, Validate: new(true)}, source)
		told := call[*kmsg.ProduceResponse](w.linked(), produceBatches(9, batchOf([]byte(c.value), 1))).Topics[0].Partitions[0].ErrorMessage
		noted := w.lastEvent(Refused).Err.Error()
		if !strings.Contains(*told, c.producer+": ") || !strings.Contains(noted, c.operator+": ") || strings.Contains(noted, "secret") || strings.Contains(noted, "4711") {
			t.Errorf("of %q the producer was told %q, and the operator %q", c.value, *told, noted)
		}
	}
}

func TestJSONIsRefusedByTheLatestVersionOnlyAfterARefreshForANewerOne(t *testing.T) {
	const anonymous = `{"type":"record","name":"Person","fields":[{"name":"name","type":["null","string"]}]}`
	for name, c := range map[string]struct {
		meanwhile func(*world, *payloadtest.Source)
		want      *kerr.Error
	}{
		"registered": {func(w *world, s *payloadtest.Source) { s.Register(2, anonymous); s.FinishRefresh(w.now) }, nil},
		"unchanged":  {func(w *world, s *payloadtest.Source) { s.FinishRefresh(w.now) }, kerr.InvalidRecord},
		"down":       {func(w *world, s *payloadtest.Source) { s.Down = errors.New("down"); s.FinishRefresh(w.now) }, kerr.InvalidRecord},
		"silent":     {func(w *world, _ *payloadtest.Source) { w.pass(RegistryTimeout) }, kerr.InvalidRecord},
	} {
		w := newWorld(t)
		source := w.withSchema("json")
		s, request := w.linked(), produceBatches(9, batchOf([]byte(`{"name":null}`), 1))
		s.send(request)
		c.meanwhile(w, source)
		w.pass(0)
		if len(s.toBroker) > 0 {
			s.brokerAnswers(acknowledgeEach)
		}
		if got := kerr.TypedErrorForCode(s.codeOf(request)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
