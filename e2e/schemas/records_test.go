//go:build e2e

package schemas

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestAllButTheValueIsPreservedUnderEveryCodec(t *testing.T) {
	type facts struct {
		Key, Value []byte
		Headers    []kgo.RecordHeader
		Time       int64
		Codec      uint8
	}
	s := newScenario(t)
	id := s.startTranscoding(nil)
	name := strings.Repeat("compressible ", 200)
	var seen, stored []facts
	for number, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		then := time.Now().Add(-time.Hour)
		batch := []*kgo.Record{
			{Key: []byte("k"), Value: []byte(asJSON(name)), Timestamp: then, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "h"}}},
			{Key: []byte("tombstone"), Timestamp: then.Add(-time.Second)},
			{Key: []byte{}, Value: []byte(asJSON(name)), Timestamp: then.Add(time.Minute)},
		}
		client := s.client(kgo.ProducerBatchCompression(codec), kgo.ProducerLinger(time.Second))
		testbed.Must(t, client.ProduceSync(testbed.Context(t), batch...).FirstErr())
		for _, record := range batch {
			f := facts{record.Key, record.Value, record.Headers, record.Timestamp.UnixMilli(), uint8(number)}
			seen = append(seen, f)
			if f.Value != nil {
				f.Value = []byte(asAvro(id, name))
			}
			stored = append(stored, f)
		}
	}
	check := func(where string, want []facts, records []*kgo.Record) {
		var got []facts
		for _, r := range records {
			got = append(got, facts{r.Key, r.Value, append([]kgo.RecordHeader(nil), r.Headers...), r.Timestamp.UnixMilli(), r.Attrs.CompressionType()})
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", where, diff)
		}
	}
	check("in Kafka", stored, s.stored(people, len(stored)))
	check("through the gateway", seen, s.read(s.reader(), len(seen)))
}

func TestABadRecordRefusesItsBatchAndTheProducerGoesOn(t *testing.T) {
	s := newScenario(t)
	s.startTranscoding(nil)
	producer := s.client(kgo.ProducerLinger(time.Second))
	testbed.Must(t, s.send(producer, asJSON("first")))
	if err := s.send(producer, asJSON("innocent"), `{"name":7}`); !errors.Is(err, kerr.InvalidRecord) {
		t.Fatalf("got %v, want the batch refused", err)
	}
	// franz-go does not pass on the response's error message.
	request := testbed.ProduceRequest(12, testbed.Topic{Name: people}, 0, testbed.Batch([]byte(asJSON("innocent")), []byte(`{"name":7}`)))
	metadata, err := testbed.MetadataRequest(12, people).RequestWith(testbed.Context(t), producer)
	testbed.Must(t, err)
	request.Topics[0].TopicID = metadata.Topics[0].TopicID
	answer, err := request.RequestWith(testbed.Context(t), producer.Broker(1))
	testbed.Must(t, err)
	if rejected := answer.Topics[0].Partitions[0].ErrorRecords; len(rejected) != 1 || rejected[0].RelativeOffset != 1 || !strings.HasPrefix(*rejected[0].ErrorMessage, "$.name") {
		t.Errorf("got %+v, want the second record and its field named", rejected)
	}
	testbed.Must(t, s.send(producer, asJSON("next")))
	s.want(s.read(s.reader(), 2), "0 "+asJSON("first"), "1 "+asJSON("next"))
}

func TestOnlyCompleteValuesOfTheSubjectsSchemasAreValid(t *testing.T) {
	s := newScenario(t)
	id := s.register(s.subject, person)
	foreign := s.register(s.subject+"-other", `"string"`)
	s.publish(people, s.schema(nil), nil, nil)
	s.start()
	producer := s.client()
	good := asAvro(id, "ada")
	for _, bad := range []string{asJSON("ada"), asAvro(foreign, "ada"), good[:len(good)-1], good + "x", asAvro(id, "\xff")} {
		if err := s.send(producer, bad); !errors.Is(err, kerr.InvalidRecord) {
			t.Errorf("%q: got %v, want it refused", bad, err)
		}
	}
	later := asAvro(s.register(s.subject, agedPerson), "bob") + "\x02"
	testbed.Must(t, s.send(producer, good, later))
	s.want(s.stored(people, 2), "0 "+good, "1 "+later)
}

func TestWhatIsNotAvroIsMarkedOrWithheldAtItsOffset(t *testing.T) {
	s := newScenario(t)
	id := s.register(s.subject, person)
	s.publish(people, s.schema(object{"from": "json", "formatAsJsonWhenEncodeFailed": true}), s.schema(object{"as": "json"}), nil)
	s.start()
	testbed.Must(t, s.send(s.client(), `{"name":7}`))
	s.store("a secret", asAvro(id, "a secret")+"x", asAvro(1<<30, "a secret"), asAvro(id, "ada"))
	read := s.read(s.reader(), 5)
	s.want(read, `0 {"name":7} headgate-unencoded=json`,
		"1  headgate-withheld=not_avro", "2  headgate-withheld=invalid_avro", "3  headgate-withheld=unknown_schema", "4 "+asJSON("ada"))
	if read[1].Value == nil {
		t.Error("a withheld record has become a tombstone")
	}
}

func TestTransactionsCommitAndAbort(t *testing.T) {
	s := newScenario(t)
	s.startTranscoding(nil)
	producer := s.client(kgo.TransactionalID("writer"))
	for i, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		testbed.Must(t, producer.BeginTransaction())
		testbed.Must(t, s.send(producer, asJSON(fmt.Sprint(i))))
		testbed.Must(t, producer.EndTransaction(testbed.Context(t), end))
	}
	s.want(s.read(s.reader(kgo.FetchIsolationLevel(kgo.ReadCommitted())), 2), "0 "+asJSON("0"), "4 "+asJSON("2"))
	s.want(s.read(s.reader(), 3), "0 "+asJSON("0"), "2 "+asJSON("1"), "4 "+asJSON("2"))
}

func TestCompactionsGapsArePreserved(t *testing.T) {
	s := newScenario(t)
	s.startTranscoding(map[string]*string{"cleanup.policy": new("compact"), "min.cleanable.dirty.ratio": new("0"), "segment.ms": new("1000")})
	producer := s.client(kgo.ProducerLinger(time.Second))
	// Each batch is a minute younger than the one before, so it starts a new segment and leaves that one to the cleaner.
	for age, keys := range []string{"abcb", "c", "ac", "z"} {
		var batch []*kgo.Record
		for key := range strings.SplitSeq(keys, "") {
			batch = append(batch, &kgo.Record{Key: []byte(key), Value: []byte(asJSON(key)), Timestamp: time.Now().Add(time.Duration(age-10) * time.Minute)})
		}
		testbed.Must(t, producer.ProduceSync(testbed.Context(t), batch...).FirstErr())
	}
	testbed.Eventually(t, func() error {
		direct := cluster.Client(t, kgo.ConsumeTopics(s.source(people)))
		defer direct.Close()
		if records := s.read(direct, 2); records[0].Offset != 3 || records[1].Offset != 5 {
			time.Sleep(time.Second)
			return errors.New("the log is not compacted")
		}
		return nil
	})
	s.want(s.read(s.reader(), 4), "3 "+asJSON("b"), "5 "+asJSON("a"), "6 "+asJSON("c"), "7 "+asJSON("z"))
	if got := s.python(s.throughGateway(), object{"topic": people, "count": 4}); got != asJSON("b")+"\n"+asJSON("a")+"\n"+asJSON("c")+"\n"+asJSON("z")+"\n" {
		t.Errorf("librdkafka reads:\n%s", got)
	}
}

// worker is a member of a share group of its own, which starts at the first record of people.
func (s *scenario) worker() *kgo.Client {
	response, err := (&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "hg." + user + "." + s.subject,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
			{Name: "share.auto.offset.reset", Value: new("earliest")}, {Name: "share.record.lock.duration.ms", Value: new("15000")},
		},
	}}}).RequestWith(testbed.Context(s), cluster.Client(s))
	testbed.Must(s, err)
	testbed.Must(s, kerr.ErrorForCode(response.Resources[0].ErrorCode))
	return s.reader(kgo.ShareGroup(s.subject))
}

func TestAShareConsumerGetsRedactedJSON(t *testing.T) {
	s := newScenario(t)
	id := s.register(s.subject, person)
	hidden := object{"redact": []object{{"path": "$.name", "replace": "someone"}, {"key": true, "replace": "-"}, {"header": "email", "replace": "?"}}}
	s.publish(people, nil, testbed.With(s.schema(object{"as": "json"}), hidden), nil)
	s.start()
	secret := &kgo.Record{Key: []byte("ada"), Value: []byte(asAvro(id, "ada")), Headers: []kgo.RecordHeader{{Key: "email", Value: []byte("ada@example.com")}}}
	testbed.Must(t, s.client().ProduceSync(testbed.Context(t), secret, kgo.StringRecord("ada")).FirstErr())
	read := s.read(s.worker(), 2)
	s.want(read, "0 "+asJSON("someone")+" email=?", "1  headgate-withheld=not_avro")
	if string(read[0].Key) != "-" {
		t.Errorf("the key is %q", read[0].Key)
	}
}
