package apis

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

// admitCommit rewrites a commit's consumer group, and leaves it the topics that may go on. A commit makes the broker
// remember its group, so none may if the subscription has no room for that.
func admitCommit[Entry any](s *Session, group *string, entries *[]Entry, field func(*Entry) topicField) sifted[Entry] {
	topics := sift(s, policy.Consume, *entries, field)
	if topics.any() && !s.mayUse(limit.ConsumerGroup, *group) {
		topics.refuseAll(kerr.GroupAuthorizationFailed.Code)
	}
	*entries = topics.permitted
	s.store(group)
	return topics
}

func offsetCommit(s *Session, request *kmsg.OffsetCommitRequest) plan[*kmsg.OffsetCommitResponse] {
	type (
		asked    = kmsg.OffsetCommitRequestTopic
		answered = kmsg.OffsetCommitResponseTopic
	)
	byID := request.Version >= 10
	topics := admitCommit(s, &request.Group, &request.Topics, func(t *asked) topicField { return byNameOrID(byID, &t.Topic, &t.TopicID) })

	return forwardIf(topics.any(), func(response *kmsg.OffsetCommitResponse) {
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byNameOrID(byID, &t.Topic, &t.TopicID) },
			func(t asked, code int16) answered {
				return answered{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
					func(p kmsg.OffsetCommitRequestTopicPartition) kmsg.OffsetCommitResponseTopicPartition {
						return kmsg.OffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code}
					})}
			})
	})
}

func txnOffsetCommit(s *Session, request *kmsg.TxnOffsetCommitRequest) plan[*kmsg.TxnOffsetCommitResponse] {
	type (
		asked    = kmsg.TxnOffsetCommitRequestTopic
		answered = kmsg.TxnOffsetCommitResponseTopic
	)
	byID := request.Version >= 6
	topics := admitCommit(s, &request.Group, &request.Topics, func(t *asked) topicField { return byNameOrID(byID, &t.Topic, &t.TopicID) })
	s.store(&request.TransactionalID)

	return forwardIf(topics.any(), func(response *kmsg.TxnOffsetCommitResponse) {
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byNameOrID(byID, &t.Topic, &t.TopicID) },
			func(t asked, code int16) answered {
				return answered{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
					func(p kmsg.TxnOffsetCommitRequestTopicPartition) kmsg.TxnOffsetCommitResponseTopicPartition {
						return kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code}
					})}
			})
	})
}

func offsetDelete(s *Session, request *kmsg.OffsetDeleteRequest) plan[*kmsg.OffsetDeleteResponse] {
	type (
		asked    = kmsg.OffsetDeleteRequestTopic
		answered = kmsg.OffsetDeleteResponseTopic
	)
	topics := sift(s, policy.Consume, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.Topics = topics.permitted
	s.store(&request.Group)

	return forwardIf(topics.needsBroker(), func(response *kmsg.OffsetDeleteResponse) {
		if response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, the consumer group's error stands alone
		}
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byName(&t.Topic) },
			func(t asked, code int16) answered {
				return answered{Topic: t.Topic, Partitions: each(t.Partitions,
					func(p kmsg.OffsetDeleteRequestTopicPartition) kmsg.OffsetDeleteResponseTopicPartition {
						return kmsg.OffsetDeleteResponseTopicPartition{Partition: p.Partition, ErrorCode: code}
					})}
			})
	})
}
