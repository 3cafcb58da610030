package apis

import (
	"reflect"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

func describeShareGroupOffsets(x *Exchange, request *kmsg.DescribeShareGroupOffsetsRequest) plan[*kmsg.DescribeShareGroupOffsetsResponse] {
	type (
		asked     = kmsg.DescribeShareGroupOffsetsRequestGroupTopic
		group     = kmsg.DescribeShareGroupOffsetsResponseGroup
		answered  = kmsg.DescribeShareGroupOffsetsResponseGroupTopic
		partition = kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition
	)
	// A share group that is listed twice is answered once. It has no entry here if all its topics are asked for.
	listed, named := map[string]bool{}, map[string]topicSplit[asked]{}
	needed := len(request.Groups) == 0
	request.Groups = keep(request.Groups, func(g *kmsg.DescribeShareGroupOffsetsRequestGroup) bool {
		shared := x.Charges.Size(keyOf(groupState, g.GroupID)) / sharedSize
		x.store(&g.GroupID)
		if listed[g.GroupID] {
			return false
		}
		x.Attempt.Declared.Work += fanOutCost.Request
		if g.Topics == nil {
			x.Attempt.Declared.Work += exchange.Times(fanOutCost.Entry, shared)
		}
		var topics topicSplit[asked]
		if g.Topics != nil {
			topics = splitByGrant(x, policy.Describe, g.Topics, func(t *asked) topicField { return byName(&t.Topic) })
			g.Topics, named[g.GroupID] = topics.permitted, topics
			x.declareMissingShares(x.chosenTopics(reflect.ValueOf(g.Topics)))
		}
		listed[g.GroupID], needed = true, needed || topics.needsBroker()
		return true
	})

	return forwardIf(needed, func(response *kmsg.DescribeShareGroupOffsetsResponse) {
		if !needed {
			response.Groups = each(request.Groups, func(g kmsg.DescribeShareGroupOffsetsRequestGroup) group { return group{GroupID: g.GroupID} })
		}
		response.Groups = keep(response.Groups, func(g *group) bool {
			g.ErrorMessage = nil
			for _, t := range g.Topics {
				for i := range t.Partitions {
					t.Partitions[i].ErrorMessage = nil
				}
			}
			if topics, ok := named[g.GroupID]; ok && g.ErrorCode == 0 {
				g.Topics = merge(topics, g.Topics, func(t *answered) topicField { return byNameWithID(&t.Topic, &t.TopicID) },
					func(t asked, code int16) answered {
						return answered{Topic: t.Topic, Partitions: each(t.Partitions, func(p int32) partition {
							return partition{Partition: p, StartOffset: -1, Lag: -1, ErrorCode: code}
						})}
					})
			} else {
				g.Topics = keep(g.Topics, func(t *answered) bool { return x.consumedToClient(&t.Topic, &t.TopicID) })
			}
			return x.unstore(&g.GroupID)
		})
	})
}

// declareMissingShares is for partitions that do not exist. A broker asks its share coordinator for each several times, with
// a backoff, and logs every failure.
func (x *Exchange) declareMissingShares(count int) {
	const work, waits = 5 * time.Millisecond, 40 * time.Second
	if count > 0 {
		x.Attempt.Declared.Work, x.Attempt.Declared.MaxBrokerWait = x.Attempt.Declared.Work+exchange.Times(work, count), waits
	}
}

func alterShareGroupOffsets(x *Exchange, request *kmsg.AlterShareGroupOffsetsRequest) plan[*kmsg.AlterShareGroupOffsetsResponse] {
	type (
		asked     = kmsg.AlterShareGroupOffsetsRequestTopic
		answered  = kmsg.AlterShareGroupOffsetsResponseTopic
		partition = kmsg.AlterShareGroupOffsetsResponseTopicPartition
	)
	refuse := func(err *kerr.Error) plan[*kmsg.AlterShareGroupOffsetsResponse] {
		return answer(func(response *kmsg.AlterShareGroupOffsetsResponse) { response.ErrorCode = err.Code })
	}
	if request.GroupID == "" { // the broker would not see that the id is empty once it has a prefix
		return refuse(kerr.InvalidGroupID)
	}
	topics := splitByGrant(x, policy.Consume, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	needed := topics.needsBroker()
	if needed && (!x.mayUse(budget.ConsumerGroup, request.GroupID) || !x.mayShare(request.GroupID, topics.routes)) { // the broker creates the share group
		return refuse(kerr.GroupAuthorizationFailed)
	}
	for _, t := range topics.permitted {
		x.Attempt.Declared.Written += len(t.Partitions) * (2*recordSize + len(request.GroupID))
	}
	request.Topics = topics.permitted
	x.store(&request.GroupID)

	return forwardIf(needed, func(response *kmsg.AlterShareGroupOffsetsResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, an answer with an error for the share group lists no topics
		}
		for _, t := range response.Topics {
			for i := range t.Partitions {
				t.Partitions[i].ErrorMessage = nil
			}
		}
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byNameWithID(&t.Topic, &t.TopicID) },
			func(t asked, code int16) answered {
				return answered{Topic: t.Topic, Partitions: each(t.Partitions, func(p kmsg.AlterShareGroupOffsetsRequestTopicPartition) partition {
					return partition{Partition: p.Partition, ErrorCode: code}
				})}
			})
	})
}

func deleteShareGroupOffsets(x *Exchange, request *kmsg.DeleteShareGroupOffsetsRequest) plan[*kmsg.DeleteShareGroupOffsetsResponse] {
	type (
		asked    = kmsg.DeleteShareGroupOffsetsRequestTopic
		answered = kmsg.DeleteShareGroupOffsetsResponseTopic
	)
	topics := splitByGrant(x, policy.Consume, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.Topics = topics.permitted
	for _, t := range topics.routes {
		x.Attempt.Declared.Work += exchange.Times(fanOutCost.Entry, x.Catalog.Cluster.Partitions[t.Source])
	}
	x.store(&request.GroupID)

	return forwardIf(topics.needsBroker(), func(response *kmsg.DeleteShareGroupOffsetsResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, an answer with an error for the share group lists no topics
		}
		for i := range response.Topics {
			response.Topics[i].ErrorMessage = nil
		}
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byNameWithID(&t.Topic, &t.TopicID) },
			func(t asked, code int16) answered { return answered{Topic: t.Topic, ErrorCode: code} })
	})
}
