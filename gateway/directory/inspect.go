package directory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

// Inspect reads a cluster's metadata once. It fails unless every broker answers.
func Inspect(ctx context.Context, access *Access) (*policy.Cluster, error) {
	s := &clusterClient{access: access}
	defer s.disconnect()
	if access.tokens != nil {
		access.tokens.Fetch(ctx)
	}
	found, err := s.readSnapshot(ctx)
	err = cmp.Or(err, found.brokerErrors)
	if err != nil {
		return nil, err
	}
	return found.cluster, nil
}

// List asks a cluster for its brokers and topics. Unlike [Inspect], it needs only one broker to answer.
func List(ctx context.Context, access *Access) (*policy.Cluster, error) {
	s, err := connectOnce(ctx, access)
	if err != nil {
		return nil, err
	}
	defer s.disconnect()
	found, err := s.queryMetadata(ctx)
	return found.cluster, err
}

// Replicas asks a cluster where the wanted topics' replicas are, and how many must be in sync. The topics come by name.
// A gateway keeps none of this, since only an operator ever asks.
func Replicas(ctx context.Context, access *Access, wanted func(topic string) bool) ([]placement.Topic, error) {
	s := &clusterClient{access: access}
	if err := s.connect(access.Bootstrap); err != nil {
		return nil, err
	}
	defer s.disconnect()
	// Asking for all topics, unlike naming them, can never create one.
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, s.client)
	if err != nil {
		return nil, fmt.Errorf("listing replicas: %w", err)
	}
	var topics []placement.Topic
	for _, listed := range metadata.Topics {
		if listed.Topic == nil || !wanted(*listed.Topic) {
			continue
		}
		topic := placement.Topic{Name: *listed.Topic}
		for _, p := range listed.Partitions {
			topic.Partitions = append(topic.Partitions, placement.Partition{ID: p.Partition, Replicas: p.Replicas, InSync: p.ISR})
		}
		slices.SortFunc(topic.Partitions, func(a, b placement.Partition) int { return cmp.Compare(a.ID, b.ID) })
		topics = append(topics, topic)
	}
	slices.SortFunc(topics, func(a, b placement.Topic) int { return cmp.Compare(a.Name, b.Name) })
	return topics, s.queryMinInSync(ctx, topics)
}

// queryMinInSync leaves 0 for a topic whose settings the gateway may not read.
func (s *clusterClient) queryMinInSync(ctx context.Context, topics []placement.Topic) error {
	const setting = "min.insync.replicas"
	if len(topics) == 0 {
		return nil
	}
	request, byName := kmsg.NewPtrDescribeConfigsRequest(), map[string]*placement.Topic{}
	for i, topic := range topics {
		byName[topic.Name] = &topics[i]
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic.Name, ConfigNames: []string{setting},
		})
	}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return fmt.Errorf("reading %s: %w", setting, err)
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if topic := byName[resource.ResourceName]; topic != nil && config.Name == setting && config.Value != nil {
				topic.MinInSync, _ = strconv.Atoi(*config.Value) // 0 if it is no number
			}
		}
	}
	return nil
}

// connectOnce is for a one-off query, for which no loop renews the token. The caller disconnects.
func connectOnce(ctx context.Context, access *Access) (*clusterClient, error) {
	if access.tokens != nil {
		access.tokens.Fetch(ctx)
	}
	s := &clusterClient{access: access}
	return s, s.connect(access.Bootstrap)
}
