package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// declareSearch declares the cost of finding an offset by time, for which a broker reads and expands one batch at a time.
func (x *Exchange) declareSearch(timestamp int64) {
	const latest, earliest, search = -1, -2, 30 * time.Microsecond
	if timestamp != latest && timestamp != earliest {
		x.Attempt.Declared.Work += search
		x.Attempt.Declared.Memory = min(x.Catalog.Policy.Security.MaxExpanded, payload.MaxExpanded)
		x.Attempt.Declared.Timed = true
	}
}

func listOffsets(x *Exchange, request *kmsg.ListOffsetsRequest) plan[*kmsg.ListOffsetsResponse] {
	type (
		asked    = kmsg.ListOffsetsRequestTopic
		answered = kmsg.ListOffsetsResponseTopic
	)
	topics := splitByGrant(x, policy.Describe, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.ReplicaID, request.Topics = datapath.ConsumerReplicaID, topics.permitted
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			x.declareSearch(p.Timestamp)
		}
	}

	return forwardIf(topics.any(), func(response *kmsg.ListOffsetsResponse) {
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byName(&t.Topic) },
			func(t asked, code int16) answered {
				return answered{Topic: t.Topic, Partitions: each(t.Partitions,
					func(p kmsg.ListOffsetsRequestTopicPartition) kmsg.ListOffsetsResponseTopicPartition {
						return kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, ErrorCode: code, Timestamp: -1, Offset: -1, LeaderEpoch: -1}
					})}
			})
	})
}

func offsetForLeaderEpoch(x *Exchange, request *kmsg.OffsetForLeaderEpochRequest) plan[*kmsg.OffsetForLeaderEpochResponse] {
	type (
		asked    = kmsg.OffsetForLeaderEpochRequestTopic
		answered = kmsg.OffsetForLeaderEpochResponseTopic
	)
	topics := splitByGrant(x, policy.Describe, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.ReplicaID, request.Topics = datapath.ConsumerReplicaID, topics.permitted

	return forwardIf(topics.any(), func(response *kmsg.OffsetForLeaderEpochResponse) {
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byName(&t.Topic) },
			func(t asked, code int16) answered {
				return answered{Topic: t.Topic, Partitions: each(t.Partitions,
					func(p kmsg.OffsetForLeaderEpochRequestTopicPartition) kmsg.OffsetForLeaderEpochResponseTopicPartition {
						return kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, ErrorCode: code, LeaderEpoch: -1, EndOffset: -1}
					})}
			})
	})
}
