//go:build e2e

package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const sweepMember = "c3dlZXBzd2VlcHN3ZWVwcw"

var errNotAssigned = errors.New("the member has no partitions yet")

func (s *sweep) wantNameAndID(t *testing.T, name string, id [16]byte) {
	t.Helper()
	want(t, "the topic", testbed.Topic{Name: name, ID: id}, s.topic)
}

func (s *sweep) describeConfigs(t *testing.T, version int16) {
	resource := testbed.MustAsk[*kmsg.DescribeConfigsResponse](t, s.broker(t, s.leader), &kmsg.DescribeConfigsRequest{
		Version: version, Resources: []kmsg.DescribeConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.topic.Name, ConfigNames: []string{"cleanup.policy", "segment.bytes"},
		}},
	}).Resources[0]
	wantNoError(t, resource.ErrorCode)
	want(t, "the configs", fmt.Sprint(resource.ResourceName, len(resource.Configs), *resource.Configs[0].Value), s.topic.Name+"1delete")
}

func (s *sweep) describeTopicPartitions(t *testing.T, version int16) {
	conn := s.broker(t, s.leader)
	request := &kmsg.DescribeTopicPartitionsRequest{Version: version, ResponsePartitionLimit: 2}
	var got []string
	for more := true; more; more = request.Cursor != nil {
		page := testbed.MustAsk[*kmsg.DescribeTopicPartitionsResponse](t, conn, request)
		for _, topic := range page.Topics {
			for _, p := range topic.Partitions {
				got = append(got, fmt.Sprintf("%s:%d", *topic.Topic, p.Partition))
			}
		}
		request.Cursor = (*kmsg.DescribeTopicPartitionsRequestCursor)(page.NextCursor)
	}
	want(t, "the partitions", got, append(everyPartition("invoices:%d"), everyPartition("orders:%d")...))
}

func (s *sweep) assignedByBroker(t *testing.T, version int16) *group {
	t.Helper()
	g := s.newGroup(t)
	request := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: version, Group: g.id, MemberID: sweepMember, RebalanceTimeoutMillis: 60000,
		SubscribedTopicNames: []string{s.topic.Name}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	testbed.Eventually(t, func() error {
		response := testbed.MustAsk[*kmsg.ConsumerGroupHeartbeatResponse](t, g.conn, request)
		wantNoError(t, response.ErrorCode)
		request.MemberEpoch = response.MemberEpoch
		if len(response.Assignment.Topics) == 0 {
			return errNotAssigned
		}
		want(t, "the assigned topic", response.Assignment.Topics[0].TopicID, s.topic.ID)
		return nil
	})
	return g
}

func (s *sweep) consumerGroupHeartbeat(t *testing.T, version int16) { s.assignedByBroker(t, version) }

func (s *sweep) consumerGroupDescribe(t *testing.T, version int16) {
	g := s.assignedByBroker(t, 1)
	described := testbed.MustAsk[*kmsg.ConsumerGroupDescribeResponse](t, g.conn, &kmsg.ConsumerGroupDescribeRequest{Version: version, Groups: []string{g.id}}).Groups[0]
	want(t, "the consumer group", described.Group, g.id)
	assigned := described.Members[0].Assignment.TopicPartitions[0]
	s.wantNameAndID(t, assigned.Topic, assigned.TopicID)
}

func (s *sweep) sharing(t *testing.T, version int16) *group {
	t.Helper()
	g := s.newGroup(t)
	shareFromEarliest(t, realID(s.acme, g.id))
	request := &kmsg.ShareGroupHeartbeatRequest{Version: version, GroupID: g.id, MemberID: sweepMember, SubscribedTopicNames: []string{s.topic.Name}}
	testbed.Eventually(t, func() error {
		response := testbed.MustAsk[*kmsg.ShareGroupHeartbeatResponse](t, g.conn, request)
		wantNoError(t, response.ErrorCode)
		request.MemberEpoch = response.MemberEpoch
		if len(response.Assignment.TopicPartitions) == 0 {
			return errNotAssigned
		}
		want(t, "the assigned topic", response.Assignment.TopicPartitions[0].TopicID, s.topic.ID)
		return nil
	})
	return g
}

func (s *sweep) shareGroupHeartbeat(t *testing.T, version int16) { s.sharing(t, version) }

func (s *sweep) shareGroupDescribe(t *testing.T, version int16) {
	g := s.sharing(t, 1)
	described := testbed.MustAsk[*kmsg.ShareGroupDescribeResponse](t, g.conn, &kmsg.ShareGroupDescribeRequest{Version: version, GroupIDs: []string{g.id}}).Groups[0]
	want(t, "the share group", described.GroupID, g.id)
	assigned := described.Members[0].Assignment.TopicPartitions[0]
	s.wantNameAndID(t, assigned.Topic, assigned.TopicID)
}

// acquire returns a share group whose connection is to the leader and whose generation is the session's next epoch.
func (s *sweep) acquire(t *testing.T, version int16) (g *group, offset int64) {
	t.Helper()
	testbed.Must(t, s.franz(t, s.acme).ProduceSync(testbed.Context(t), &kgo.Record{Topic: s.topic.Name}).FirstErr())
	g = s.sharing(t, 1)
	g.conn = s.broker(t, s.leader)
	request := &kmsg.ShareFetchRequest{
		Version: version, GroupID: &g.id, MemberID: new(sweepMember), MaxWaitMillis: 200, MinBytes: 1, MaxBytes: 1 << 20, MaxRecords: 10, BatchSize: 10,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: s.topic.ID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}
	testbed.Eventually(t, func() error {
		response := testbed.MustAsk[*kmsg.ShareFetchResponse](t, g.conn, request)
		wantNoError(t, response.ErrorCode)
		request.ShareSessionEpoch, request.Topics = request.ShareSessionEpoch+1, nil
		if len(response.Topics) == 0 || len(response.Topics[0].Partitions[0].AcquiredRecords) == 0 {
			return errors.New("no record has been acquired")
		}
		want(t, "the topic", response.Topics[0].TopicID, s.topic.ID)
		g.generation, offset = request.ShareSessionEpoch, response.Topics[0].Partitions[0].AcquiredRecords[0].FirstOffset
		return nil
	})
	return g, offset
}

func (s *sweep) shareFetch(t *testing.T, version int16) {
	g, _ := s.acquire(t, version)
	elsewhere := testbed.MustAsk[*kmsg.ShareFetchResponse](t, s.broker(t, s.leader%brokers+1), &kmsg.ShareFetchRequest{
		Version: version, GroupID: &g.id, MemberID: new(sweepMember), MaxWaitMillis: 5000, MaxBytes: 1 << 20, MaxRecords: 10, BatchSize: 10,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: s.topic.ID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	})
	wantCode(t, kerr.ErrorForCode(elsewhere.Topics[0].Partitions[0].ErrorCode), kerr.NotLeaderForPartition)
	want(t, "the number of hints", len(elsewhere.NodeEndpoints), 1)
	s.wantAddress(t, s.leader, elsewhere.NodeEndpoints[0].Host, elsewhere.NodeEndpoints[0].Port)
}

func (s *sweep) shareAcknowledge(t *testing.T, version int16) {
	const accept = 1
	g, offset := s.acquire(t, 1)
	response := testbed.MustAsk[*kmsg.ShareAcknowledgeResponse](t, g.conn, &kmsg.ShareAcknowledgeRequest{
		Version: version, GroupID: &g.id, MemberID: new(sweepMember), ShareSessionEpoch: g.generation,
		Topics: []kmsg.ShareAcknowledgeRequestTopic{{TopicID: s.topic.ID, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{
			AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{
				{FirstOffset: offset, LastOffset: offset, AcknowledgeTypes: []int8{accept}},
			},
		}}}},
	})
	wantNoError(t, response.ErrorCode, response.Topics[0].Partitions[0].ErrorCode)
	want(t, "the topic", response.Topics[0].TopicID, s.topic.ID)
}

func (s *sweep) withShareOffset(t *testing.T, version int16) *group {
	t.Helper()
	g := s.newGroup(t)
	response := testbed.MustAsk[*kmsg.AlterShareGroupOffsetsResponse](t, g.conn, &kmsg.AlterShareGroupOffsetsRequest{
		Version: version, GroupID: g.id, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{
			Topic: s.topic.Name, Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{StartOffset: committedOffset}},
		}},
	})
	wantNoError(t, response.ErrorCode, response.Topics[0].Partitions[0].ErrorCode)
	s.wantNameAndID(t, response.Topics[0].Topic, response.Topics[0].TopicID)
	return g
}

func (s *sweep) shareOffsets(t *testing.T, version int16, g *group) (offsets []string) {
	t.Helper()
	described := testbed.MustAsk[*kmsg.DescribeShareGroupOffsetsResponse](t, g.conn, &kmsg.DescribeShareGroupOffsetsRequest{
		Version: version, Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: g.id}},
	}).Groups[0]
	for _, topic := range described.Topics {
		s.wantNameAndID(t, topic.Topic, topic.TopicID)
		for _, p := range topic.Partitions {
			wantNoError(t, cmp.Or(described.ErrorCode, p.ErrorCode))
			offsets = append(offsets, fmt.Sprint(p.Partition, "=", p.StartOffset))
		}
	}
	return offsets
}

func (s *sweep) alterShareGroupOffsets(t *testing.T, version int16) { s.withShareOffset(t, version) }

func (s *sweep) describeShareGroupOffsets(t *testing.T, version int16) {
	wantSame(t, "offsets", s.shareOffsets(t, version, s.withShareOffset(t, 0)), []string{fmt.Sprint("0=", committedOffset)})
}

func (s *sweep) deleteShareGroupOffsets(t *testing.T, version int16) {
	g := s.withShareOffset(t, 0)
	response := testbed.MustAsk[*kmsg.DeleteShareGroupOffsetsResponse](t, g.conn, &kmsg.DeleteShareGroupOffsetsRequest{
		Version: version, GroupID: g.id, Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: s.topic.Name}},
	})
	wantNoError(t, response.ErrorCode, response.Topics[0].ErrorCode)
	s.wantNameAndID(t, response.Topics[0].Topic, response.Topics[0].TopicID)
	wantSame(t, "offsets", s.shareOffsets(t, 0, g), nil)
}
