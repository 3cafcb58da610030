package datapath

import (
	"bytes"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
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
	// answers replace partitions, when each batch has its own.
	answers []producedPartition
	// acknowledged reports whether a ShareFetch also has acknowledgements for a partition.
	acknowledged func(partition int32) bool
}

// refuseTopic adds a refused topic, whose partitions refusePartitions then lists.
func (x *Transfer) refuseTopic(nameOrID []byte, code int16, partitions int) *refusedTopic {
	x.Kept += exchange.EntryWeight + len(nameOrID) + 8*partitions
	x.refused = append(x.refused, refusedTopic{nameOrID: bytes.Clone(nameOrID), code: code})
	return &x.refused[len(x.refused)-1]
}

// refusePartitions adds to the last refused topic the partitions that start in this window, of the plan's topic at position i.
func (x *Transfer) refusePartitions(plan *wire.Plan, i int) {
	refused := &x.refused[len(x.refused)-1]
	for _, p := range plan.Partitions(i) {
		if !plan.Continues(p.At) {
			refused.partitions = append(refused.partitions, p.Index)
		}
	}
}

// name gives the topic both ways. kmsg encodes the one that the version uses.
func (t refusedTopic) name() (name string, id policy.TopicID) {
	copy(id[:], t.nameOrID)
	return string(t.nameOrID), id
}

// refusals is the answer that holds the refused topics alone.
func (x *Transfer) refusals(refused []refusedTopic, throttle time.Duration) kmsg.Response {
	switch kmsg.Key(x.Header.Key) {
	case kmsg.Produce:
		return &kmsg.ProduceResponse{Version: x.Header.Version, Topics: each(refused, refuseProduce)}
	case kmsg.ShareFetch:
		return &kmsg.ShareFetchResponse{Version: x.Header.Version, Topics: each(refused, refuseShareFetch)}
	}
	return &kmsg.FetchResponse{Version: x.Header.Version, Topics: each(refused, refuseFetch), ThrottleMillis: int32((throttle + time.Millisecond - 1).Milliseconds())}
}

func (x *Transfer) answerRefusals(throttle time.Duration) {
	slices.SortStableFunc(x.refused, func(a, b refusedTopic) int { return finalFirst(a.code, b.code) })
	x.AnswerWith(x.refusals(x.refused, throttle))
}

// appendRefusals appends the refused topics as they are encoded inside an answer's array of topics.
func (x *Transfer) appendRefusals(dst []byte) []byte {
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

func refuseShareFetch(t refusedTopic) kmsg.ShareFetchResponseTopic {
	_, id := t.name()
	return kmsg.ShareFetchResponseTopic{TopicID: id, Partitions: each(t.partitions, func(p int32) kmsg.ShareFetchResponseTopicPartition {
		refused := kmsg.ShareFetchResponseTopicPartition{Partition: p, ErrorCode: t.code, Records: []byte{}}
		refused.CurrentLeader.LeaderID, refused.CurrentLeader.LeaderEpoch = -1, -1
		if t.acknowledged(p) {
			refused.AcknowledgeErrorCode = t.code
		}
		return refused
	})}
}

// each maps a slice.
func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}
