package apis

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

type topicMetadata = kmsg.MetadataResponseTopic

func metadata(x *Exchange, request *kmsg.MetadataRequest) plan[*kmsg.MetadataResponse] {
	selection := &metadataSelection{all: request.Topics == nil || request.Version == 0 && len(request.Topics) == 0}
	// As on a broker, one id makes the whole request one by id.
	selection.byID = request.Version >= metadataByID &&
		slices.ContainsFunc(request.Topics, func(t kmsg.MetadataRequestTopic) bool { return t.TopicID != policy.TopicID{} })
	// Before version 4 the flag is absent, and a broker takes that as permission to create topics.
	request.Version = max(request.Version, 4)
	request.AllowAutoTopicCreation = false

	if selection.all {
		request.Topics = nil
		if sources, complete := x.Subscription.Sources(); complete {
			request.Topics = askFor(sources)
		}
	} else {
		selection.wanted, selection.refused = x.splitMetadata(request.Topics, selection.byID)
		request.Topics = askFor(slices.Compact(each(selection.wanted, func(t *policy.Topic) string { return t.Source })))
	}
	x.expectPartitions(request.Topics)

	if len(selection.wanted) == 0 && len(selection.refused) > 0 && x.Catalog.Cluster != nil {
		return answer(func(response *kmsg.MetadataResponse) {
			x.describeFromDirectory(request, response)
			x.readdressBrokers(response)
			response.Topics = selection.refused
		})
	}
	return plan[*kmsg.MetadataResponse]{sent: func(x *Exchange) { x.handler = metadataAnswer{x.handler, selection} }}
}

func (x *Exchange) splitMetadata(asked []kmsg.MetadataRequestTopic, byID bool) (wanted routes, refused []topicMetadata) {
	seen := map[string]bool{}
	for _, entry := range asked {
		name := nameIn(entry.Topic)
		key := byNameOrID(byID, &name, &entry.TopicID).get()
		if seen[string(key)] || byID && entry.TopicID == (policy.TopicID{}) {
			continue
		}
		seen[string(key)] = true
		switch t, code := x.Resolve(policy.Describe, byID, key); {
		case t != nil:
			wanted = append(wanted, t)
		case byID:
			refused = append(refused, refusedMetadata(nil, entry.TopicID, code))
		default:
			refused = append(refused, refusedMetadata(&name, policy.TopicID{}, code))
		}
	}
	return wanted.seal(false), refused
}

// partitionAnswer is about the size of a partition in Metadata, with three replicas.
const partitionAnswer = 48

// expectPartitions declares an answer that describes these sources, or with nil the whole cluster.
func (x *Exchange) expectPartitions(sources []kmsg.MetadataRequestTopic) {
	cluster := x.Catalog.Cluster
	if cluster == nil {
		return
	}
	if sources == nil {
		x.Attempt.Declared.Answer = cluster.AllPartitions * partitionAnswer
	}
	for _, source := range sources {
		x.Attempt.Declared.Answer += cluster.Partitions[*source.Topic] * partitionAnswer
	}
	x.Attempt.Declared.Work += exchange.Times(lookupCost.Entry, len(sources)) // which the client need not have listed
}

func nameIn(name *string) string {
	if name == nil {
		return ""
	}
	return *name
}

func askFor(sources []string) []kmsg.MetadataRequestTopic {
	return each(sources, func(source string) kmsg.MetadataRequestTopic { return kmsg.MetadataRequestTopic{Topic: &source} })
}

func refusedMetadata(name *string, id policy.TopicID, code int16) topicMetadata {
	t := kmsg.NewMetadataResponseTopic()
	t.Topic, t.TopicID, t.ErrorCode = name, id, code
	return t
}

func (x *Exchange) limitTopicOperations(t *policy.Topic, reported *int32) {
	if *reported == operationsNotAsked {
		return
	}
	allowed := []kmsg.ACLOperation{kmsg.ACLOperationDescribe, kmsg.ACLOperationDescribeConfigs}
	if x.Catalog.ByName(x.Subscription, policy.Produce, []byte(t.Name)) != nil {
		allowed = append(allowed, kmsg.ACLOperationWrite)
	}
	if x.Catalog.ByName(x.Subscription, policy.Consume, []byte(t.Name)) != nil {
		allowed = append(allowed, kmsg.ACLOperationRead)
	}
	limitOperations(reported, allowed...)
}

// describeFromDirectory answers without a broker, so that a client which keeps asking only for refused topics costs the brokers nothing.
func (x *Exchange) describeFromDirectory(request *kmsg.MetadataRequest, response *kmsg.MetadataResponse) {
	if request.IncludeClusterAuthorizedOperations {
		response.AuthorizedOperations = 0
	}
	cluster := x.Catalog.Cluster
	response.ClusterID = &cluster.ID
	response.Brokers = each(cluster.Brokers, func(b policy.Broker) kmsg.MetadataResponseBroker {
		entry := kmsg.MetadataResponseBroker{NodeID: b.ID, Host: b.Host, Port: b.Port}
		if b.Rack != "" {
			entry.Rack = &b.Rack
		}
		return entry
	})
}

// readdressBrokers gives the answer's brokers the listener's addresses. It leaves out and returns those that have none.
func (x *Exchange) readdressBrokers(response *kmsg.MetadataResponse) (hidden []int32) {
	response.Brokers = keep(response.Brokers, func(b *kmsg.MetadataResponseBroker) bool {
		x.checkBrokerAddress(b.NodeID, b.Host, b.Port)
		reachable := x.Advertise(b.NodeID, &b.Host, &b.Port)
		if !reachable {
			hidden = append(hidden, b.NodeID)
		}
		return reachable
	})
	keepControllerListed(&response.ControllerID, each(response.Brokers, func(b kmsg.MetadataResponseBroker) int32 { return b.NodeID }))
	return hidden
}
