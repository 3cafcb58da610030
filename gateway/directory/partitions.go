package directory

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

// The timestamps with which ListOffsets asks for a partition's end and its start.
const latestOffset, earliestOffset = -1, -2

// End is a partition's high watermark, and its leader's epoch then.
type End struct {
	Partition   int32
	Offset      int64
	LeaderEpoch int32
}

// Ends asks a cluster where a topic's partitions end. It leaves out those whose leaders do not say.
func Ends(ctx context.Context, access *Access, topic string) (policy.TopicID, []End, error) {
	s := &clusterClient{access: access}
	if err := s.connect(access.Bootstrap); err != nil {
		return policy.TopicID{}, nil, err
	}
	defer s.disconnect()
	described, err := s.describe(ctx, topic)
	if err != nil {
		return policy.TopicID{}, nil, err
	}
	return described.TopicID, s.offsets(ctx, described, latestOffset), nil
}

// describe creates no topic, since the request does not allow that.
func (s *clusterClient) describe(ctx context.Context, topic string) (kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	if len(response.Topics) != 1 || response.Topics[0].Topic == nil {
		return kmsg.MetadataResponseTopic{}, fmt.Errorf("the cluster does not describe topic %q", topic)
	}
	return response.Topics[0], kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func (s *clusterClient) offsets(ctx context.Context, topic kmsg.MetadataResponseTopic, timestamp int64) (found []End) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: *topic.Topic}}
	for _, p := range topic.Partitions {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = p.Partition, timestamp
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, asked)
	}
	for _, shard := range s.client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			continue
		}
		for _, answered := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range answered.Partitions {
				if p.ErrorCode == 0 {
					found = append(found, End{p.Partition, p.Offset, p.LeaderEpoch})
				}
			}
		}
	}
	return found
}
