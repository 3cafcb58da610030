package apis

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

// recordedLimits is limits that remember what they are told.
type recordedLimits struct {
	unlimited
	carried   [2][2]int64 // messages and bytes, by direction
	producers map[int64]bool
}

func (l *recordedLimits) NoteProducer(id int64) { l.producers[id] = true }

func (l *recordedLimits) CountTraffic(r *exchange.Route, messages, bytes int64) {
	l.carried[r.Direction][0] += messages
	l.carried[r.Direction][1] += bytes
}

func TestEveryBatchAndProducerIsCountedOnceForAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		write, read := produceTo(rapid.Int16Range(3, 13).Draw(t, "produce"), 0, "orders"), fetchFrom(rapid.Int16Range(4, 18).Draw(t, "fetch"), "orders")
		answer := fetched(read.Version, 0, "orders")
		write.Topics[0].Partitions, answer.Topics[0].Partitions = nil, nil
		var want [2]int64
		r, producers := newRelay(t), map[int64]bool{}
		for range rapid.IntRange(1, 8).Draw(t, "partitions") {
			batch := recordstest.Of(make([][]byte, rapid.IntRange(1, 5).Draw(t, "records"))...)
			batch.Header.ProducerID = rapid.Int64Range(-1, 2).Draw(t, "producer")
			if batch.Header.ProducerID >= 0 {
				producers[r.Subscription.ProducerID(batch.Header.ProducerID)] = true
			}
			records := batch.Encode("none")
			want = [2]int64{want[0] + int64(len(batch.Records)), want[1] + int64(len(records))}
			write.Topics[0].Partitions = append(write.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Records: records})
			p := kmsg.NewFetchResponseTopicPartition()
			p.RecordBatches = slices.Concat(records, records[:rapid.IntRange(0, len(records)-1).Draw(t, "cut off")])
			answer.Topics[0].Partitions = append(answer.Topics[0].Partitions, p)
		}

		limits := &recordedLimits{producers: map[int64]bool{}}
		r.Limits, r.split = limits, func(frame []byte) []wiretest.Delivery { return wiretest.Split(t, frame) }
		r.send(write)
		r.send(read)
		r.answer(answer)
		if limits.carried != [2][2]int64{want, want} || !maps.Equal(limits.producers, producers) {
			t.Fatalf("counted %v and %v, not %v and %v", limits.carried, limits.producers, want, producers)
		}
	})
}

func TestAWriteThatFailsHalfWayIsChargedForTheRecordsThatWentOn(t *testing.T) {
	const arrived = 600
	r, limits := newRelay(t), &recordedLimits{}
	request := produceTo(13, 1000, "orders", "theirs")
	frame := wire.SetSize(append(frameOf(request), "past the end"...), 0)
	r.Limits = limits
	r.begin(frame)
	expectError(t, r.resume(wiretest.Delivery{frame[:arrived]}, wiretest.Delivery{frame[arrived:]}), wire.ErrMalformed)
	r.CountUnfinished()
	recordsAt := bytes.Index(frame, request.Topics[0].Partitions[0].Records)
	expect(t, "the bytes produced", limits.carried[policy.Produce][1], int64(arrived-recordsAt))
}
