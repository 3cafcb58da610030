package filter

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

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
			p.Partition, p.RecordBatches = int32(i), []byte{}
			if count > 0 {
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
		if !slices.EqualFunc(got, want, bytes.Equal) || sent.(*kmsg.FetchRequest).MaxBytes != datapath.MaxConvertedFetch {
			t.Fatalf("%d partitions differ, or the broker was asked for %d bytes", len(got), sent.(*kmsg.FetchRequest).MaxBytes)
		}
	})
}

func (s *socket) fetchAnsweredWith(records []byte) {
	s.send(fetch())
	_, id := s.brokerReads()
	s.brokerWrites(wire.ResponseFrame(id, fetched(records)))
}

// shareFetchAnsweredWith acquires the records up to an offset.
func (s *socket) shareFetchAnsweredWith(records []byte, last int64) *kmsg.ShareFetchRequest {
	request := &kmsg.ShareFetchRequest{Version: 1, GroupID: new("g"), MemberID: new("m"), MaxBytes: 1 << 20, Topics: []kmsg.ShareFetchRequestTopic{
		{TopicID: ordersID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}},
	}}
	s.send(request)
	s.brokerAnswers(func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.ShareFetchResponse).Topics = []kmsg.ShareFetchResponseTopic{{TopicID: sourceID, Partitions: []kmsg.ShareFetchResponseTopicPartition{{
			Records: records, AcquiredRecords: []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{{LastOffset: last}},
		}}}}
	})
	return request
}

func batchAt(offset int64, value []byte) []byte {
	batch := recordstest.Of(value)
	batch.Header.FirstOffset = offset
	return batch.Encode("none")
}

func TestDuringAnOutageAPartitionWaitsWithoutSpinningAndKnownSchemasWork(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	source.Down = errors.New("down")
	s := w.linked()
	s.fetchAnsweredWith(batchOf(newerAvro, 1))
	if len(s.toClient) > 0 {
		t.Fatal("the empty answer left at once")
	}
	w.pass(stuckPause)
	if p := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0]; p.RecordBatches == nil || len(p.RecordBatches) > 0 || p.ErrorCode != 0 {
		t.Errorf("%+v", p)
	}
	if reason := w.lastEvent(Refused).Reason; reason != exchange.SchemaUnavailable {
		t.Error(reason)
	}
	s.fetchAnsweredWith(append(batchOf(adaAvro, 1), batchOf(newerAvro, 1)...))
	if got := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0].RecordBatches; !bytes.Equal(got, batchOf(adaJSON, 1)) {
		t.Errorf("%q", got)
	}
}

func TestPartitionsThatWaitLeaveTheFetchsRoomToOthersUntilTheNextRefresh(t *testing.T) {
	for _, outage := range []error{errors.New("down"), nil} {
		w := newWorld(t)
		source := w.withSchema("json")
		source.Down = outage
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
		source.FinishRefresh(w.now)
		if diff := cmp.Diff([][2]int32{{1 << 20, 500}, {1, 500}, {1, 500}, {1 << 20, 500}}, append(got, asksFor(nil))); diff != "" {
			t.Errorf("with the outage %v: %s", outage, diff)
		}
	}
}

func TestAForeignRecordIsPassedThoughEveryRefreshTakesLongerThanAFetchWaits(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	s, began := w.linked(), w.now
	s.fetchAnsweredWith(batchOf(newerAvro, 1))
	w.pass(RegistryTimeout + stuckPause)
	s.answerTo(fetch())
	s.send(fetch())
	_, id := s.brokerReads()
	source.FinishRefresh(began)
	s.brokerWrites(wire.ResponseFrame(id, fetched(batchOf(newerAvro, 1))))
	if got := receive[*kmsg.FetchResponse](s, fetch()).Topics[0].Partitions[0].RecordBatches; !bytes.Contains(got, []byte("unknown_schema")) {
		t.Errorf("%q", got)
	}
}

func TestAnswersThatAClientDoesNotReadCountAgainstItsMemory(t *testing.T) {
	w := newWorld(t)
	w.restrict(&api.Security{Budget: &api.Budget{AnswerMemoryBytes: new(int64(3 << 20))}})
	w.withSchema("json")
	slow, other := w.linked(), w.linked()
	slow.send(fetch())
	_, id := slow.brokerReads()
	slow.congested = true
	slow.brokerWrites(wire.ResponseFrame(id, fetched(batchOf(adaAvro, 40_000))))
	other.send(fetch())
	if len(other.toBroker) > 0 {
		t.Fatal("another fetch went on")
	}
	slow.congested = false
	slow.call(input{})
	w.pass(memoryRetry)
	other.brokerAnswers()
	if w.held(policy.AnswerMemory) > 0 {
		t.Error("the memory is still reserved")
	}
}

func TestConvertedRecordsCountAgainstMemoryWhileTheirAnswerWaitsForTheRegistry(t *testing.T) {
	w := newWorld(t)
	w.restrict(&api.Security{Budget: &api.Budget{AnswerMemoryBytes: new(int64(8 << 20))}})
	w.withSchema("json")
	w.linked().shareFetchAnsweredWith(append(batchOf(adaAvro, 40_000), batchAt(40_000, newerAvro)...), 40_000)
	if used, least := w.held(policy.AnswerMemory), len(batchOf(adaJSON, 40_000)); used < least {
		t.Errorf("%d bytes are reserved for %d", used, least)
	}
}

func TestAShareGroupAcquiresNothingThatItCannotBeSentUntilTheRegistryIsBack(t *testing.T) {
	w := newWorld(t)
	source := w.withSchema("json")
	source.Down = errors.New("down")
	s := w.linked()
	request := s.shareFetchAnsweredWith(append(batchOf(adaAvro, 2), batchAt(2, newerAvro)...), 2)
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
	source.FinishRefresh(w.now)
	if len(next().Topics) != 1 {
		t.Error("the partition did not return")
	}
}
