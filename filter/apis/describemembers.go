package apis

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

func consumerGroupDescribe(x *Exchange, request *kmsg.ConsumerGroupDescribeRequest) plan[*kmsg.ConsumerGroupDescribeResponse] {
	request.Groups = x.storeOnce(request.Groups)
	publish := func(t *kmsg.AssignmentTopicPartition) bool { return x.consumedToClient(&t.Topic, &t.TopicID) }

	return forward(func(response *kmsg.ConsumerGroupDescribeResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.ConsumerGroupDescribeResponseGroup) bool {
			g.ErrorMessage = nil
			limitGroupOperations(&g.AuthorizedOperations)
			for i := range g.Members {
				m := &g.Members[i]
				m.ClientHost, m.SubscribedTopicRegex = "", clientRegex(m.SubscribedTopicRegex)
				m.SubscribedTopics = x.subscribedToClient(m.SubscribedTopics)
				m.Assignment.TopicPartitions = keep(m.Assignment.TopicPartitions, publish)
				m.TargetAssignment.TopicPartitions = keep(m.TargetAssignment.TopicPartitions, publish)
			}
			return x.unstore(&g.Group)
		})
	})
}

func shareGroupDescribe(x *Exchange, request *kmsg.ShareGroupDescribeRequest) plan[*kmsg.ShareGroupDescribeResponse] {
	request.GroupIDs = x.storeOnce(request.GroupIDs)
	publish := func(t *kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition) bool {
		return x.consumedToClient(&t.Topic, &t.TopicID)
	}

	return forward(func(response *kmsg.ShareGroupDescribeResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.ShareGroupDescribeResponseGroup) bool {
			g.ErrorMessage = nil
			limitGroupOperations(&g.AuthorizedOperations)
			for i := range g.Members {
				m := &g.Members[i]
				m.ClientHost, m.SubscribedTopicNames = "", x.subscribedToClient(m.SubscribedTopicNames)
				m.Assignment.TopicPartitions = keep(m.Assignment.TopicPartitions, publish)
			}
			return x.unstore(&g.GroupID)
		})
	})
}

func (x *Exchange) subscribedToClient(sources []string) []string {
	return keep(sources, func(name *string) (ok bool) {
		*name, ok = x.memberTopicToClient([]byte(*name))
		return ok
	})
}

// consumedToClient rewrites a topic that an answer gives by both name and id, if the subscription consumes it.
func (x *Exchange) consumedToClient(name *string, id *policy.TopicID) bool {
	t := x.Catalog.BySource(x.Subscription, policy.Consume, *name)
	if t != nil {
		*name, *id = t.Name, t.PublicID(*id)
	}
	return t != nil
}
