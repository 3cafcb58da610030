package filter

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
)

const replicationLag = 3 * time.Second

// withLaggingRegistry is withSchema, for a registry with replicas.
func (w *world) withLaggingRegistry(format string) *payloadtest.Source {
	source := w.withSchema(format)
	source.Lag = replicationLag
	source.FinishRefresh(w.now.Add(-time.Second))
	return source
}

// answerFor lets time pass with a registry that answers at once, until the client has an answer.
func (s *socket) answerFor(w *world, source *payloadtest.Source) {
	for len(s.toClient) == 0 && len(s.toBroker) == 0 {
		if len(source.Asked) > 0 {
			source.FinishRefresh(w.now)
		}
		w.pass(50 * time.Millisecond)
	}
}

func TestMadeUpIDsDelayAConsumerByTheLagAndDoNotSlowItFurther(t *testing.T) {
	const batches = 400
	for name, writtenBy := range map[string]func(time.Duration) int64{
		"catching up":           func(time.Duration) int64 { return batches },
		"at the end of the log": func(since time.Duration) int64 { return min(1+int64(since/(20*time.Millisecond)), batches) },
	} {
		w := newWorld(t)
		source, began := w.withLaggingRegistry("json"), w.now
		s, behind := w.linked(), replicationLag+time.Second
		for offset := int64(0); offset < batches; {
			if due := writtenBy(w.now.Sub(began) - behind); w.now.Sub(began) > behind && offset < due {
				t.Fatalf("%s: after %v the consumer is at %d, and not at %d", name, w.now.Sub(began), offset, due)
			}
			source.Ends = map[payload.Partition]payload.End{
				{Topic: "internal.orders", TopicID: sourceID}: {At: w.now, Offset: writtenBy(w.now.Sub(began))},
			}
			s.fetchAnsweredWith(batchAt(offset, payloadtest.Value(int32(100+offset), "", "")))
			s.answerFor(w, source)
			if got := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0].RecordBatches; bytes.Contains(got, []byte("unknown_schema")) {
				offset++
			}
		}
		if took := w.now.Sub(began); took < replicationLag {
			t.Errorf("%s: all were withheld after only %v", name, took)
		}
	}
}

func TestAFetchThatHasSomethingToShowDoesNotWaitForTheRegistry(t *testing.T) {
	w := newWorld(t)
	source := w.withLaggingRegistry("json")
	s := w.linked()
	s.fetchAnsweredWith(slices.Concat(batchAt(0, adaAvro), batchAt(1, newerAvro)))
	if got := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0].RecordBatches; !bytes.Equal(got, batchAt(0, adaJSON)) || len(source.Asked) != 1 {
		t.Errorf("%q, and %d refreshes were asked for", got, len(source.Asked))
	}
}

func TestAProducerAndAShareGroupWaitForALaggingReplica(t *testing.T) {
	for _, registered := range []bool{true, false} {
		w := newWorld(t)
		source := w.withLaggingRegistry("avro")
		producer, write := w.linked(), produceBatches(9, batchOf(newerAvro, 1))
		producer.send(write)
		source.FinishRefresh(w.now)
		w.pass(replicationLag - time.Millisecond)
		if registered {
			source.Register(2, payloadtest.Person)
		}
		producer.answerFor(w, source)
		if registered {
			producer.brokerAnswers(acknowledgeEach)
		}
		if code := producer.codeOf(write); registered && code != 0 || !registered && code != kerr.InvalidRecord.Code {
			t.Errorf("registered %t: the producer gets %d", registered, code)
		}

		w = newWorld(t)
		source = w.withLaggingRegistry("json")
		worker := w.linked()
		read := worker.shareFetchAnsweredWith(batchOf(newerAvro, 1), 0)
		source.FinishRefresh(w.now)
		w.pass(replicationLag - time.Millisecond)
		if registered {
			source.Register(2, payloadtest.Person)
		}
		worker.answerFor(w, source)
		got := receive[*kmsg.ShareFetchResponse](worker, read).Topics[0].Partitions[0].Records
		if bytes.Contains(got, adaJSON) != registered || bytes.Contains(got, []byte("unknown_schema")) == registered {
			t.Errorf("registered %t: the share group gets %q", registered, got)
		}
	}
}
