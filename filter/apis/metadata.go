package apis

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

type topicMetadata = kmsg.MetadataResponseTopic

func metadata(x *Exchange, request *kmsg.MetadataRequest) plan[*kmsg.MetadataResponse] {
	all := request.Topics == nil || request.Version == 0 && len(request.Topics) == 0
	// As on a broker, one id makes the whole request one by id.
	byID := request.Version >= 12 &&
		slices.ContainsFunc(request.Topics, func(t kmsg.MetadataRequestTopic) bool { return t.TopicID != policy.TopicID{} })
	// Before version 4 the flag is absent, and a broker takes that as leave to create topics.
	request.Version, request.AllowAutoTopicCreation = max(request.Version, 4), false

	if all {
		request.Topics = nil
		if sources, complete := x.Subscription.Sources(); complete {
			request.Topics = askFor(sources)
		}
		x.expectPartitions(request.Topics)
		return forward(func(response *kmsg.MetadataResponse) {
			response.Topics = x.listTopics(response.Topics)
			x.finishMetadata(response)
		})
	}

	wanted, refused := x.siftMetadata(request.Topics, byID)
	request.Topics = askFor(slices.Compact(each(wanted, func(t *policy.Topic) string { return t.Source })))
	x.expectPartitions(request.Topics)
	needed := len(wanted) > 0 || len(refused) == 0 || x.Catalog.Cluster == nil
	return forwardIf(needed, func(response *kmsg.MetadataResponse) {
		if !needed {
			x.describeFromDirectory(request, response)
		}
		var topics []topicMetadata
		for _, source := range response.Topics {
			for _, t := range wanted.find(false, []byte(nameIn(source.Topic))) {
				if byID && source.TopicID != t.SourceID { // deleted, and perhaps made again
					x.Attempt.StaleDirectory = true
					topics = append(topics, refusedMetadata(nil, t.ID, kerr.UnknownTopicID.Code))
				} else {
					topics = append(topics, x.publish(t, source))
				}
			}
		}
		response.Topics = slices.Concat(topics, refused)
		x.finishMetadata(response)
	})
}

func (x *Exchange) siftMetadata(asked []kmsg.MetadataRequestTopic, byID bool) (wanted routes, refused []topicMetadata) {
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
	x.Attempt.Declared.Work += exchange.Times(lookup.Entry, len(sources)) // which the client need not have listed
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

// listTopics answers a request for all topics: each source that exists, under each name by which the subscription holds it.
func (x *Exchange) listTopics(sources []topicMetadata) []topicMetadata {
	topics := make([]topicMetadata, 0, len(sources))
	for _, source := range sources {
		if unlisted(source.ErrorCode) {
			continue
		}
		produced := x.Catalog.BySource(x.Subscription, policy.Produce, nameIn(source.Topic))
		consumed := x.Catalog.BySource(x.Subscription, policy.Consume, nameIn(source.Topic))
		if produced != nil {
			topics = append(topics, x.publish(produced, source))
		}
		if consumed != nil && (produced == nil || produced.Name != consumed.Name) {
			topics = append(topics, x.publish(consumed, source))
		}
	}
	return topics
}

// unlisted reports whether a broker would leave a topic with that error out of a list of all topics.
func unlisted(code int16) bool {
	return code == kerr.UnknownTopicOrPartition.Code || code == kerr.TopicAuthorizationFailed.Code
}

func (x *Exchange) publish(t *policy.Topic, m topicMetadata) topicMetadata {
	if m.TopicID != t.SourceID && m.TopicID != (policy.TopicID{}) {
		x.Attempt.StaleDirectory = true
	}
	m.Topic, m.TopicID, m.IsInternal = &t.Name, t.PublicID(m.TopicID), false
	x.limitTopicOperations(t, &m.AuthorizedOperations)
	return m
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

// describeFromDirectory spares the brokers a client that keeps asking for nothing but topics that it may not have.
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

func (x *Exchange) finishMetadata(response *kmsg.MetadataResponse) {
	limitOperations(&response.AuthorizedOperations)
	x.readdressMetadata(response)
}

func (x *Exchange) readdressMetadata(response *kmsg.MetadataResponse) {
	var hidden []int32
	response.Brokers = keep(response.Brokers, func(b *kmsg.MetadataResponseBroker) bool {
		x.noticeBroker(b.NodeID, b.Host, b.Port)
		ok := x.Advertise(b.NodeID, &b.Host, &b.Port)
		if !ok {
			hidden = append(hidden, b.NodeID)
		}
		return ok
	})
	keepControllerListed(&response.ControllerID, each(response.Brokers, func(b kmsg.MetadataResponseBroker) int32 { return b.NodeID }))
	for _, t := range response.Topics {
		for i := range t.Partitions {
			if p := &t.Partitions[i]; slices.Contains(hidden, p.Leader) {
				p.Leader, p.ErrorCode = -1, kerr.LeaderNotAvailable.Code
			}
		}
	}
}
