package apis

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

func consumerGroupDescribe(s *Session, request *kmsg.ConsumerGroupDescribeRequest) plan[*kmsg.ConsumerGroupDescribeResponse] {
	request.Groups = s.storeOnce(request.Groups)
	publish := func(t *kmsg.AssignmentTopicPartition) bool { return s.consumedToClient(&t.Topic, &t.TopicID) }

	return forward(func(response *kmsg.ConsumerGroupDescribeResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.ConsumerGroupDescribeResponseGroup) bool {
			g.ErrorMessage = nil
			limitGroupOperations(&g.AuthorizedOperations)
			for i := range g.Members {
				m := &g.Members[i]
				m.ClientHost, m.SubscribedTopicRegex = "", clientRegex(m.SubscribedTopicRegex)
				m.SubscribedTopics = s.subscribedToClient(m.SubscribedTopics)
				m.Assignment.TopicPartitions = keep(m.Assignment.TopicPartitions, publish)
				m.TargetAssignment.TopicPartitions = keep(m.TargetAssignment.TopicPartitions, publish)
			}
			return s.unstore(&g.Group)
		})
	})
}

func shareGroupDescribe(s *Session, request *kmsg.ShareGroupDescribeRequest) plan[*kmsg.ShareGroupDescribeResponse] {
	request.GroupIDs = s.storeOnce(request.GroupIDs)
	publish := func(t *kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition) bool {
		return s.consumedToClient(&t.Topic, &t.TopicID)
	}

	return forward(func(response *kmsg.ShareGroupDescribeResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.ShareGroupDescribeResponseGroup) bool {
			g.ErrorMessage = nil
			limitGroupOperations(&g.AuthorizedOperations)
			for i := range g.Members {
				m := &g.Members[i]
				m.ClientHost, m.SubscribedTopicNames = "", s.subscribedToClient(m.SubscribedTopicNames)
				m.Assignment.TopicPartitions = keep(m.Assignment.TopicPartitions, publish)
			}
			return s.unstore(&g.GroupID)
		})
	})
}

func (s *Session) subscribedToClient(sources []string) []string {
	return keep(sources, func(name *string) (ok bool) {
		*name, ok = s.memberTopicToClient([]byte(*name))
		return ok
	})
}

// consumedToClient rewrites a topic that an answer gives by both name and id, if the subscription consumes it.
func (s *Session) consumedToClient(name *string, id *policy.TopicID) bool {
	t := s.Catalog.BySource(s.Subscription, policy.Consume, *name)
	if t != nil {
		*name, *id = t.Name, t.PublicID(*id)
	}
	return t != nil
}
