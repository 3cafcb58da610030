package apis

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/policy"
)

// brokersRetention lets the broker decide how long offsets are kept. Only versions 2 to 4 of OffsetCommit can choose.
const brokersRetention = -1

// commit is the offsets that one request stores.
type commit struct {
	items []budget.Item
	// written is the size of their records in __consumer_offsets, but for the group's name.
	written int
}

func (c *commit) add(topic topicField, partition int32, metadata *string) {
	source := topic.get()
	key := budget.KeyOf(partitionOf{budget.KeyOfBytes(source), partition})
	c.items = append(c.items, budget.Item{Key: key, Size: offsetSize + 2*len(nameIn(metadata))})
	c.written += recordSize + len(source) + len(nameIn(metadata))
}

// admitCommit removes from a commit the topics that may not be forwarded. A commit makes the broker remember its group and its offsets,
// so all are removed if the subscription's budget is full. A transaction keeps its own copy of them until it ends.
func admitCommit[Entry any](x *Exchange, group string, transactionalID *string, entries *[]Entry, field func(*Entry) topicField, add func(*commit, *Entry)) topicSplit[Entry] {
	topics := splitByGrant(x, policy.Consume, *entries, field)
	var offsets commit
	for i := range topics.permitted {
		add(&offsets, &topics.permitted[i])
	}
	x.Attempt.Declared.Written = offsets.written + len(offsets.items)*len(group)
	fits := !topics.any() || x.mayUse(budget.ConsumerGroup, group) && x.mayStore(group, groupOwner(group), append(offsets.items, itself(group))...)
	if fits && transactionalID != nil {
		pending := budget.Owner{Key: budget.KeyOf([2]string{*transactionalID, group}), Lifetime: x.Catalog.Policy.Security.MaxTransactionTimeout}
		fits = x.mayStore(group, pending, offsets.items...)
	}
	if !fits {
		topics.refuseAll(kerr.GroupAuthorizationFailed.Code)
	}
	*entries = topics.permitted
	return topics
}

func offsetCommit(x *Exchange, request *kmsg.OffsetCommitRequest) plan[*kmsg.OffsetCommitResponse] {
	type (
		asked    = kmsg.OffsetCommitRequestTopic
		answered = kmsg.OffsetCommitResponseTopic
	)
	if request.RetentionTimeMillis > offsetsRetention.Milliseconds() { // the offsets would be kept for longer than the budget counts them
		request.RetentionTimeMillis = brokersRetention
	}
	byID := request.Version >= 10
	field := func(t *asked) topicField { return byNameOrID(byID, &t.Topic, &t.TopicID) }
	topics := admitCommit(x, request.Group, nil, &request.Topics, field, func(c *commit, t *asked) {
		for _, p := range t.Partitions {
			c.add(field(t), p.Partition, p.Metadata)
		}
	})
	x.touchClassicMember(request.Group, request.MemberID, request.InstanceID)
	x.store(&request.Group)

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

func txnOffsetCommit(x *Exchange, request *kmsg.TxnOffsetCommitRequest) plan[*kmsg.TxnOffsetCommitResponse] {
	type (
		asked    = kmsg.TxnOffsetCommitRequestTopic
		answered = kmsg.TxnOffsetCommitResponseTopic
	)
	byID := request.Version >= 6
	field := func(t *asked) topicField { return byNameOrID(byID, &t.Topic, &t.TopicID) }
	topics := admitCommit(x, request.Group, &request.TransactionalID, &request.Topics, field, func(c *commit, t *asked) {
		for _, p := range t.Partitions {
			c.add(field(t), p.Partition, p.Metadata)
		}
	})
	x.touchClassicMember(request.Group, request.MemberID, request.InstanceID)
	x.store(&request.Group)
	x.store(&request.TransactionalID)
	if topics.any() && !x.Attempt.IDTooLong {
		code, w := x.checkCommitter(request.TransactionalID, request.ProducerID)
		if w.Pending() {
			return plan[*kmsg.TxnOffsetCommitResponse]{wait: w}
		}
		if code != 0 {
			topics.refuseAll(code)
		}
	}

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

func offsetDelete(x *Exchange, request *kmsg.OffsetDeleteRequest) plan[*kmsg.OffsetDeleteResponse] {
	type (
		asked    = kmsg.OffsetDeleteRequestTopic
		answered = kmsg.OffsetDeleteResponseTopic
	)
	topics := splitByGrant(x, policy.Consume, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.Topics = topics.permitted
	x.store(&request.Group)

	return forwardIf(topics.needsBroker(), func(response *kmsg.OffsetDeleteResponse) {
		if response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, an answer with an error for the consumer group lists no topics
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
