package apis

import (
	"bytes"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// refusedTopic is a topic of a Produce or a fetch that the gateway answers for. Its code is zero if it only waits
// for its quota.
type refusedTopic struct {
	nameOrID   []byte
	code       int16
	partitions []int32
	// offsets is set for a topic of a Fetch that waits for its quota, if any are known.
	offsets *topicOffsets
	// answers stand in place of partitions, when each batch has its own.
	answers []producedPartition
	// acknowledged holds the partitions for which a ShareFetch also has acknowledgements.
	acknowledged acknowledgements
}

// name gives the topic both ways. kmsg encodes the one that the version uses.
func (t refusedTopic) name() (name string, id policy.TopicID) {
	copy(id[:], t.nameOrID)
	return string(t.nameOrID), id
}

// refusals is the answer that holds the refused topics alone.
func (x *Exchange) refusals(refused []refusedTopic, throttle time.Duration) kmsg.Response {
	switch kmsg.Key(x.Header.Key) {
	case kmsg.Produce:
		return &kmsg.ProduceResponse{Version: x.Header.Version, Topics: each(refused, refuseProduce)}
	case kmsg.ShareFetch:
		return &kmsg.ShareFetchResponse{Version: x.Header.Version, Topics: each(refused, refuseShareFetch)}
	}
	return &kmsg.FetchResponse{Version: x.Header.Version, Topics: each(refused, refuseFetch), ThrottleMillis: int32((throttle + time.Millisecond - 1).Milliseconds())}
}

func (x *Exchange) answerRefusals(throttle time.Duration) {
	slices.SortStableFunc(x.refused, func(a, b refusedTopic) int { return finalFirst(a.code, b.code) })
	x.AnswerWith(x.refusals(x.refused, throttle))
}

// appendRefusals appends the refused topics as they stand inside an answer's array of topics.
func (x *Exchange) appendRefusals(dst []byte) []byte {
	if len(x.refused) == 0 {
		return dst
	}
	full := x.refusals(x.refused, 0)
	return append(dst, entriesOf(full, x.refusals(nil, 0), len(x.refused))...)
}

// entriesOf encodes the count entries that one list of an answer has, and that the same list of another lacks.
func entriesOf(full, empty kmsg.Response, count int) []byte {
	with, without := full.AppendTo(nil), empty.AppendTo(nil)
	some, none := wire.AppendLength(nil, count, full.IsFlexible()), wire.AppendLength(nil, 0, full.IsFlexible())
	start := 0 // of the count
	for !bytes.HasPrefix(with[start:], some) || !bytes.HasPrefix(without[start:], none) {
		start++
	}
	return with[start+len(some) : len(with)-len(without)+start+len(none)]
}

func refuseProduce(t refusedTopic) kmsg.ProduceResponseTopic {
	name, id := t.name()
	answers := each(t.partitions, func(partition int32) producedPartition { return refusedPartition(partition, t.code) })
	return kmsg.ProduceResponseTopic{Topic: name, TopicID: id, Partitions: append(answers, t.answers...)}
}

func refusedPartition(partition int32, code int16) producedPartition {
	p := kmsg.NewProduceResponseTopicPartition()
	p.Partition, p.ErrorCode, p.BaseOffset = partition, code, -1
	return p
}

func refuseFetch(t refusedTopic) kmsg.FetchResponseTopic {
	name, id := t.name()
	return kmsg.FetchResponseTopic{Topic: name, TopicID: id, Partitions: each(t.partitions,
		func(partition int32) kmsg.FetchResponseTopicPartition {
			p := kmsg.NewFetchResponseTopicPartition()
			// librdkafka cannot read null records.
			p.Partition, p.ErrorCode, p.RecordBatches = partition, t.code, []byte{}
			offsets := t.offsets.of(partition)
			p.HighWatermark, p.LastStableOffset, p.LogStartOffset = offsets.HighWatermark, offsets.LastStable, offsets.LogStart
			return p
		})}
}
