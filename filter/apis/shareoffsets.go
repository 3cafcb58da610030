package apis

import (
	"reflect"
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

func describeShareGroupOffsets(s *Session, request *kmsg.DescribeShareGroupOffsetsRequest) plan[*kmsg.DescribeShareGroupOffsetsResponse] {
	type (
		asked     = kmsg.DescribeShareGroupOffsetsRequestGroupTopic
		group     = kmsg.DescribeShareGroupOffsetsResponseGroup
		answered  = kmsg.DescribeShareGroupOffsetsResponseGroupTopic
		partition = kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition
	)
	// A share group that is listed twice is answered once. It has no entry here if all its topics are asked for.
	listed, named := map[string]bool{}, map[string]sifted[asked]{}
	needed := len(request.Groups) == 0
	request.Groups = keep(request.Groups, func(g *kmsg.DescribeShareGroupOffsetsRequestGroup) bool {
		shared := s.Charges.Size(keyOf(groupState, g.GroupID)) / sharedSize
		s.store(&g.GroupID)
		if listed[g.GroupID] {
			return false
		}
		s.declared.work += fannedOut.request
		if g.Topics == nil {
			s.declared.work += times(fannedOut.entry, shared)
		}
		var topics sifted[asked]
		if g.Topics != nil {
			topics = sift(s, policy.Describe, g.Topics, func(t *asked) topicField { return byName(&t.Topic) })
			g.Topics, named[g.GroupID] = topics.permitted, topics
			s.declareMissingShares(s.chosenTopics(reflect.ValueOf(g.Topics)))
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
				g.Topics = keep(g.Topics, func(t *answered) bool { return s.consumedToClient(&t.Topic, &t.TopicID) })
			}
			return s.unstore(&g.GroupID)
		})
	})
}

// declareMissingShares is for partitions that do not exist. A broker asks its share coordinator for each several times, with
// a backoff, and logs every failure.
func (s *Session) declareMissingShares(count int) {
	const work, waits = 5 * time.Millisecond, 40 * time.Second
	if count > 0 {
		s.declared.work, s.declared.waits = s.declared.work+times(work, count), waits
	}
}

func alterShareGroupOffsets(s *Session, request *kmsg.AlterShareGroupOffsetsRequest) plan[*kmsg.AlterShareGroupOffsetsResponse] {
	type (
		asked     = kmsg.AlterShareGroupOffsetsRequestTopic
		answered  = kmsg.AlterShareGroupOffsetsResponseTopic
		partition = kmsg.AlterShareGroupOffsetsResponseTopicPartition
	)
	refuse := func(err *kerr.Error) plan[*kmsg.AlterShareGroupOffsetsResponse] {
		return answer(func(response *kmsg.AlterShareGroupOffsetsResponse) { response.ErrorCode = err.Code })
	}
	if request.GroupID == "" { // a prefix would hide this from the broker
		return refuse(kerr.InvalidGroupID)
	}
	topics := sift(s, policy.Consume, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	needed := topics.needsBroker()
	if needed && (!s.mayUse(budget.ConsumerGroup, request.GroupID) || !s.mayShare(request.GroupID, topics.routes)) { // the broker creates the share group
		return refuse(kerr.GroupAuthorizationFailed)
	}
	for _, t := range topics.permitted {
		s.declared.written += len(t.Partitions) * (2*recordSize + len(request.GroupID))
	}
	request.Topics = topics.permitted
	s.store(&request.GroupID)

	return forwardIf(needed, func(response *kmsg.AlterShareGroupOffsetsResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, the share group's error stands alone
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

func deleteShareGroupOffsets(s *Session, request *kmsg.DeleteShareGroupOffsetsRequest) plan[*kmsg.DeleteShareGroupOffsetsResponse] {
	type (
		asked    = kmsg.DeleteShareGroupOffsetsRequestTopic
		answered = kmsg.DeleteShareGroupOffsetsResponseTopic
	)
	topics := sift(s, policy.Consume, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.Topics = topics.permitted
	for _, t := range topics.routes {
		s.declared.work += times(fannedOut.entry, s.Catalog.Cluster.Partitions[t.Source])
	}
	s.store(&request.GroupID)

	return forwardIf(topics.needsBroker(), func(response *kmsg.DeleteShareGroupOffsetsResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, the share group's error stands alone
		}
		for i := range response.Topics {
			response.Topics[i].ErrorMessage = nil
		}
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return byNameWithID(&t.Topic, &t.TopicID) },
			func(t asked, code int16) answered { return answered{Topic: t.Topic, ErrorCode: code} })
	})
}
