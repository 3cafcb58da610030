package apis

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

type (
	offsetsAsked    = kmsg.OffsetFetchRequestGroupTopic
	offsetsAnswered = kmsg.OffsetFetchResponseGroupTopic
)

// offsetQuery is one consumer group's part of an OffsetFetch.
type offsetQuery struct {
	group  string
	all    bool
	byID   bool
	topics topicSplit[offsetsAsked]
}

func offsetFetch(x *Exchange, request *kmsg.OffsetFetchRequest) plan[*kmsg.OffsetFetchResponse] {
	batched := request.Version >= 8
	if !batched {
		request.Groups = []kmsg.OffsetFetchRequestGroup{asBatchedRequest(request)}
	}
	request.Groups = x.askOnce(request.Groups)
	var queries []offsetQuery
	needed := false
	for i := range request.Groups {
		g := &request.Groups[i]
		x.store(&g.Group)
		q := offsetQuery{group: g.Group, all: g.Topics == nil, byID: request.Version >= 10}
		if !q.all {
			q.topics = splitByGrant(x, policy.Consume, g.Topics, func(t *offsetsAsked) topicField { return byNameOrID(q.byID, &t.Topic, &t.TopicID) })
			g.Topics = q.topics.permitted
		}
		needed = needed || q.topics.needsBroker()
		queries = append(queries, q)
	}
	if !batched {
		unbatchRequest(request)
	}

	return forwardIf(needed, func(response *kmsg.OffsetFetchResponse) {
		if !needed {
			response.Groups = each(queries, func(q offsetQuery) kmsg.OffsetFetchResponseGroup {
				return kmsg.OffsetFetchResponseGroup{Group: q.group}
			})
		} else if !batched {
			response.Groups = []kmsg.OffsetFetchResponseGroup{asBatchedResponse(request.Group, response)}
		}
		waiting := map[string][]offsetQuery{} // a consumer group may be listed twice
		for _, q := range queries {
			waiting[q.group] = append(waiting[q.group], q)
		}
		response.Groups = keep(response.Groups, func(g *kmsg.OffsetFetchResponseGroup) bool {
			next := waiting[g.Group]
			if len(next) == 0 {
				return false
			}
			waiting[g.Group] = next[1:]
			x.finishOffsets(next[0], g)
			return x.unstore(&g.Group)
		})
		if !batched {
			unbatchResponse(response)
		}
	})
}

// askOnce drops the partitions that are listed again, and a second request for all of a group's. It declares the answer
// to the rest, which the size of the group's offsets bounds.
func (x *Exchange) askOnce(groups []kmsg.OffsetFetchRequestGroup) []kmsg.OffsetFetchRequestGroup {
	const maxMetadata, perGroup = 4096, 8 * time.Microsecond
	type offset struct {
		group, topic string
		id           policy.TopicID
		partition    int32
	}
	firstWhole, firstOffset := firstTime[string](), firstTime[offset]()
	return keep(groups, func(g *kmsg.OffsetFetchRequestGroup) bool {
		if g.Topics == nil && !firstWhole(g.Group) {
			return false
		}
		answer, asked := x.Charges.Size(keyOf(groupState, g.Group))/2, 0
		for i := range g.Topics {
			t := &g.Topics[i]
			t.Partitions = keep(t.Partitions, func(p *int32) bool { return firstOffset(offset{g.Group, t.Topic, t.TopicID, *p}) })
			asked += len(t.Partitions)
		}
		if g.Topics != nil {
			answer = min(answer, asked*maxMetadata)
		}
		x.Attempt.Declared.Answer += answer
		x.Attempt.Declared.Work += perGroup
		return true
	})
}

func (x *Exchange) finishOffsets(q offsetQuery, g *kmsg.OffsetFetchResponseGroup) {
	field := func(t *offsetsAnswered) topicField { return byNameOrID(q.byID, &t.Topic, &t.TopicID) }
	if q.all {
		g.Topics = keep(g.Topics, func(entry *offsetsAnswered) bool {
			t := x.Catalog.BySource(x.Subscription, policy.Consume, entry.Topic)
			if q.byID {
				t = x.Catalog.BySourceID(x.Subscription, policy.Consume, entry.TopicID)
			}
			if t != nil {
				field(entry).set(t.Name, t.ID)
			}
			return t != nil
		})
		return
	}
	if g.ErrorCode != 0 {
		q.topics.refused = nil // as on a broker, an answer with an error for the consumer group lists no topics
	}
	g.Topics = merge(q.topics, g.Topics, field, func(t offsetsAsked, code int16) offsetsAnswered {
		if code == kerr.TopicAuthorizationFailed.Code {
			// A broker asks only for Describe. Nothing can have been committed under a name that is only produced to.
			_, code = x.Resolve(policy.Describe, q.byID, byNameOrID(q.byID, &t.Topic, &t.TopicID).get())
		}
		return offsetsAnswered{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
			func(partition int32) kmsg.OffsetFetchResponseGroupTopicPartition {
				return kmsg.OffsetFetchResponseGroupTopicPartition{Partition: partition, Offset: -1, LeaderEpoch: -1, Metadata: new(""), ErrorCode: code}
			})}
	})
}

// Before version 8 an OffsetFetch holds one consumer group, in fields of other types. These four convert to and from the
// batched form, and keep a null list of topics null.

func asBatchedRequest(request *kmsg.OffsetFetchRequest) kmsg.OffsetFetchRequestGroup {
	g := kmsg.OffsetFetchRequestGroup{Group: request.Group}
	if request.Topics != nil {
		g.Topics = each(request.Topics, func(t kmsg.OffsetFetchRequestTopic) offsetsAsked {
			return offsetsAsked{Topic: t.Topic, Partitions: t.Partitions}
		})
	}
	return g
}

func unbatchRequest(request *kmsg.OffsetFetchRequest) {
	g := request.Groups[0]
	request.Group = g.Group
	if g.Topics != nil {
		request.Topics = each(g.Topics, func(t offsetsAsked) kmsg.OffsetFetchRequestTopic {
			return kmsg.OffsetFetchRequestTopic{Topic: t.Topic, Partitions: t.Partitions}
		})
	}
}

func asBatchedResponse(group string, response *kmsg.OffsetFetchResponse) kmsg.OffsetFetchResponseGroup {
	return kmsg.OffsetFetchResponseGroup{Group: group, ErrorCode: response.ErrorCode, Topics: each(response.Topics,
		func(t kmsg.OffsetFetchResponseTopic) offsetsAnswered {
			return offsetsAnswered{Topic: t.Topic, Partitions: each(t.Partitions,
				func(p kmsg.OffsetFetchResponseTopicPartition) kmsg.OffsetFetchResponseGroupTopicPartition {
					return kmsg.OffsetFetchResponseGroupTopicPartition(p)
				})}
		})}
}

func unbatchResponse(response *kmsg.OffsetFetchResponse) {
	response.Topics = slices.Concat(each(response.Groups, func(g kmsg.OffsetFetchResponseGroup) []kmsg.OffsetFetchResponseTopic {
		return each(g.Topics, func(t offsetsAnswered) kmsg.OffsetFetchResponseTopic {
			return kmsg.OffsetFetchResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions,
				func(p kmsg.OffsetFetchResponseGroupTopicPartition) kmsg.OffsetFetchResponseTopicPartition {
					return kmsg.OffsetFetchResponseTopicPartition(p)
				})}
		})
	})...)
}
