package directory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Latest reads at most latestBytes from each of latestPartitions, starting latestRecords before the end.
const (
	latestPartitions = 8
	latestRecords    = 10
	latestBytes      = 256 << 10
)

// Latest returns the last batches of some of a topic's partitions that have any. It joins no consumer group.
func Latest(ctx context.Context, access *Access, topic string) (partitions [][]byte, err error) {
	s, err := connectOnce(ctx, access)
	if err != nil {
		return nil, err
	}
	defer s.disconnect()
	described, err := s.describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	starts, ends := s.offsets(ctx, described, earliestOffset), s.offsets(ctx, described, latestOffset)
	if len(starts) == 0 || len(ends) == 0 {
		return nil, errors.New("no leader says where its partition starts and ends")
	}
	for _, p := range described.Partitions {
		ofPartition := func(e End) bool { return e.Partition == p.Partition }
		start, end := slices.IndexFunc(starts, ofPartition), slices.IndexFunc(ends, ofPartition)
		if start < 0 || end < 0 || starts[start].Offset >= ends[end].Offset {
			continue
		}
		batches, err := s.fetch(ctx, described, p, max(starts[start].Offset, ends[end].Offset-latestRecords))
		if err != nil {
			return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
		}
		partitions = append(partitions, batches)
		if len(partitions) == latestPartitions {
			break
		}
	}
	return partitions, nil
}

func (s *clusterClient) fetch(ctx context.Context, topic kmsg.MetadataResponseTopic, p kmsg.MetadataResponseTopicPartition, offset int64) ([]byte, error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = p.Partition, offset, latestBytes
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: *topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := request.RequestWith(ctx, s.client.Broker(int(p.Leader)))
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, fmt.Errorf("its leader answers without it, and with code %d", response.ErrorCode)
	}
	answered := response.Topics[0].Partitions[0]
	return answered.RecordBatches, kerr.ErrorForCode(answered.ErrorCode)
}
