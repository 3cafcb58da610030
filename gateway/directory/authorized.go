package directory

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Operations holds what the gateway's user may do, by the resource's name.
type Operations = map[string][]kmsg.ACLOperation

// Authorized asks a cluster what the gateway's user may do with resources, which need not exist. It leaves out those that
// Kafka does not report on. It writes nothing, and looks up no coordinator, because that creates an internal topic.
func Authorized(ctx context.Context, access *Access, names map[kmsg.ACLResourceType][]string) (map[kmsg.ACLResourceType]Operations, error) {
	s, err := connectOnce(ctx, access)
	if err != nil {
		return nil, err
	}
	defer s.disconnect()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.IncludeTopicAuthorizedOperations = []kmsg.MetadataRequestTopic{}, true
	for _, name := range names[kmsg.ACLResourceTypeTopic] {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	metadata, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return nil, err
	}
	if len(metadata.Brokers) == 0 {
		return nil, errors.New("the cluster lists no brokers")
	}
	topics := Operations{}
	for _, topic := range metadata.Topics {
		if topic.Topic != nil {
			recordOperations(topics, *topic.Topic, topic.ErrorCode == kerr.TopicAuthorizationFailed.Code, topic.AuthorizedOperations)
		}
	}
	groups, groupsErr := s.authorizedOnGroups(ctx, metadata.Brokers, names[kmsg.ACLResourceTypeGroup])
	ids, idsErr := s.deniedTransactionalIDs(ctx, metadata.Brokers[0].NodeID, names[kmsg.ACLResourceTypeTransactionalId])
	return map[kmsg.ACLResourceType]Operations{
		kmsg.ACLResourceTypeTopic: topics, kmsg.ACLResourceTypeGroup: groups, kmsg.ACLResourceTypeTransactionalId: ids,
	}, errors.Join(groupsErr, idsErr)
}

// operationsOmitted is the value in a response that does not list the authorized operations.
const operationsOmitted = math.MinInt32

// recordOperations treats a denied Describe as no permission at all, because Read, Write and Delete each imply Describe.
func recordOperations(all Operations, name string, refused bool, bits int32) {
	if refused {
		bits = 0
	}
	if bits == operationsOmitted {
		return
	}
	all[name] = nil
	for operation := range kmsg.ACLOperation(31) {
		if bits&(1<<operation) != 0 {
			all[name] = append(all[name], operation)
		}
	}
}

// describeGroupsV5 is the last version that gives the operations on a consumer group that does not exist.
type describeGroupsV5 struct{ *kmsg.DescribeGroupsRequest }

func (describeGroupsV5) MaxVersion() int16 { return 5 }

// authorizedOnGroups asks each broker in turn, because only a consumer group's coordinator answers for it.
func (s *clusterClient) authorizedOnGroups(ctx context.Context, brokers []kmsg.MetadataResponseBroker, names []string) (Operations, error) {
	groups := Operations{}
	for _, broker := range brokers {
		if len(groups) == len(names) {
			break
		}
		request := describeGroupsV5{&kmsg.DescribeGroupsRequest{Groups: names, IncludeAuthorizedOperations: true}}
		response, err := s.client.Broker(int(broker.NodeID)).Request(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, group := range response.(*kmsg.DescribeGroupsResponse).Groups {
			if refused := group.ErrorCode == kerr.GroupAuthorizationFailed.Code; refused || group.ErrorCode == 0 {
				recordOperations(groups, group.Group, refused, group.AuthorizedOperations)
			}
		}
	}
	return groups, nil
}

// deniedTransactionalIDs finds those that may not even be described. Only a write would show that Write is allowed.
func (s *clusterClient) deniedTransactionalIDs(ctx context.Context, broker int32, names []string) (Operations, error) {
	denied := Operations{}
	if len(names) == 0 {
		return denied, nil
	}
	response, err := (&kmsg.DescribeTransactionsRequest{TransactionalIDs: names}).RequestWith(ctx, s.client.Broker(int(broker)))
	if err != nil {
		return nil, err
	}
	for _, state := range response.TransactionStates {
		recordOperations(denied, state.TransactionalID, state.ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code, operationsOmitted)
	}
	return denied, nil
}
