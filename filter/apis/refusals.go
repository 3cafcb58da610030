package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

// refusedTopic is a topic of a Produce or a Fetch that the gateway answers for. Its code is zero if it only waits
// for its quota.
type refusedTopic struct {
	nameOrID   []byte
	code       int16
	partitions []int32
	// answers stand in place of partitions, when each batch has its own.
	answers []producedPartition
}

// name gives the topic both ways. kmsg encodes the one that the version uses.
func (t refusedTopic) name() (name string, id policy.TopicID) {
	copy(id[:], t.nameOrID)
	return string(t.nameOrID), id
}

// refusals is the answer that holds the refused topics alone.
func (x *Exchange) refusals(refused []refusedTopic, throttle time.Duration) kmsg.Response {
	if x.Header.Key == kmsg.Produce.Int16() {
		return &kmsg.ProduceResponse{Version: x.Header.Version, Topics: each(refused, refuseProduce)}
	}
	return &kmsg.FetchResponse{Version: x.Header.Version, Topics: each(refused, refuseFetch), ThrottleMillis: int32((throttle + time.Millisecond - 1).Milliseconds())}
}

func (x *Exchange) answerRefusals(throttle time.Duration) {
	x.AnswerWith(x.refusals(x.refused, throttle))
}

// appendRefusals appends the refused topics as they stand inside an answer's array of topics.
func (x *Exchange) appendRefusals(dst []byte) []byte {
	if len(x.refused) == 0 {
		return dst
	}
	response := x.refusals(x.refused, 0)
	body, empty := response.AppendTo(nil), x.refusals(nil, 0).AppendTo(nil)
	before := 0
	if x.Header.Key == kmsg.Fetch.Int16() {
		before = fetchResponseFields(x.Header.Version)
	}
	after := len(empty) - before - len(wire.AppendLength(nil, 0, response.IsFlexible()))
	count := len(wire.AppendLength(nil, len(x.refused), response.IsFlexible()))
	return append(dst, body[before+count:len(body)-after]...)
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
			p.Partition, p.ErrorCode, p.HighWatermark, p.RecordBatches = partition, t.code, -1, []byte{}
			return p
		})}
}
