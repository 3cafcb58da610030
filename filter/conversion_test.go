package filter

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

var (
	adaAvro, adaJSON = payloadtest.Value(1, "Ada", "ada@example.com"), []byte(`{"name":"Ada","email":"ada@example.com"}`)
	newerAvro        = payloadtest.Value(2, "Ada", "ada@example.com")
	freshID          = policy.TopicID{2}
)

// withSchema gives orders a schema on both sides, in the client's format, and returns its source.
func (w *world) withSchema(format string, redactions ...*api.Redaction) *payloadtest.Source {
	source, topic := &payloadtest.Source{}, w.spec.VirtualTopics["orders"]
	source.Register(1, payloadtest.Person)
	source.FinishRefresh(w.now.Add(-time.Second))
	topic.Produce.Schema, topic.Consume.Schema, topic.Consume.Redact = &api.Schema{From: format}, &api.Schema{As: format}, redactions
	consuming, err := payload.ForConsuming(topic.Consume, source, source.ReadEnds, nil)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	w.rules = [2]map[string]*payload.Rules{{"orders": payload.ForProducing(topic.Produce.Schema, source)}, {"orders": consuming}}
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

func TestAWorkerConvertsLittleInOneCallAndLeavesTheRestToOthers(t *testing.T) {
	bomb := recordstest.Of(slices.Repeat([][]byte{adaAvro}, 5000)...).Encode("zstd")
	for name, c := range map[string]struct {
		batch            []byte
		requests, inline int
	}{"small": {batchOf(adaAvro, 1), 3, 3}, "many": {batchOf(adaAvro, 300), 5, 3}, "compressed": {bomb, 1, 0}} {
		w := newWorld(t)
		w.withSchema("avro")
		s, request := w.linked(), produceBatches(9, c.batch)
		s.call(input{FromClient: [][]byte{bytes.Repeat(s.frame(request), c.requests)}})
		if got := s.conn.queue.length; got != c.inline {
			t.Errorf("%s: the call itself sent %d", name, got)
		}
		w.pass(0)
		if s.conn.queue.length != c.requests {
			t.Errorf("%s: %d went in all", name, s.conn.queue.length)
		}
	}
}

func TestAConnectionClosesWhenItsRecordsCannotBeConverted(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	s := w.linked()
	w.busy = true
	s.send(produceBatches(9, batchOf(adaAvro, 5000)))
	if w.lastEvent(Overloaded).Reason != "conversion" || len(s.toBroker) > 0 {
		t.Error("the records went on")
	}
}

func TestRecordsAreCheckedAgainIfTheirRulesChangeMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.withSchema("avro")
	s, request := w.linked(), produceBatches(9, batchOf(adaAvro, 5000))
	s.call(input{FromClient: [][]byte{s.frame(request)}})
	w.withSchema("json")
	s.await()
	if s.codeOf(request) != kerr.InvalidRecord.Code {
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

func TestQuotasAndMetricsCountRecordsAsTheClientSeesThem(t *testing.T) {
	w := newWorld(t)
	w.withSchema("json").FinishRefresh(w.now)
	s := w.linked()
	s.send(produceBatches(9, batchOf(adaJSON, 3), batchOf(adaAvro, 5)))
	s.brokerAnswers(acknowledgeEach)
	s.fetchAnsweredWith(batchOf(adaAvro, 3))
	for _, direction := range []policy.Access{policy.Produce, policy.Consume} {
		if m := w.limits.Account("acme").Bucket("orders", direction); m.Messages.Load() != 3 || m.Bytes.Load() != int64(len(batchOf(adaJSON, 3))) {
			t.Errorf("%s: %d records in %d bytes", direction, m.Messages.Load(), m.Bytes.Load())
		}
	}
	s.fetchAnsweredWith(batchOf(adaJSON, 2))
	if diff := cmp.Diff([]payload.Counts{{Withheld: 2}}, w.tallies); diff != "" || w.lastEvent(Refused).Reason != exchange.RecordWithheld {
		t.Error(diff)
	}
}
