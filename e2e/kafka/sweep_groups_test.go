//go:build e2e

package kafka

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A group is a consumer group of at most one member, with a connection to its coordinator.
type group struct {
	id, member string
	generation int32
	conn       *testbed.Conn
}

const committedOffset = 7

func (s *sweep) newGroup(t *testing.T) *group {
	t.Helper()
	id := s.newID()
	awaitCoordinator(t, realID(s.acme, id))
	return &group{id: id, conn: s.broker(t, s.coordinator(t, 4, groupCoordinator, id))}
}

func (s *sweep) subscription() []byte {
	return (&kmsg.ConsumerMemberMetadata{
		Version: 3, Topics: []string{s.topic.Name},
		OwnedPartitions: []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: s.topic.Name, Partitions: []int32{0}}},
	}).AppendTo(nil)
}

func (s *sweep) assignment() []byte {
	return (&kmsg.ConsumerMemberAssignment{
		Version: 3, Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: s.topic.Name, Partitions: []int32{0}}},
	}).AppendTo(nil)
}

func (s *sweep) joined(t *testing.T, version int16) *group {
	t.Helper()
	g := s.newGroup(t)
	request := &kmsg.JoinGroupRequest{
		Version: version, Group: g.id, SessionTimeoutMillis: 60000, RebalanceTimeoutMillis: 60000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: s.subscription()}},
	}
	response := testbed.MustAsk[*kmsg.JoinGroupResponse](t, g.conn, request)
	if version >= 4 {
		wantCode(t, kerr.ErrorForCode(response.ErrorCode), kerr.MemberIDRequired)
		request.MemberID = response.MemberID
		response = testbed.MustAsk[*kmsg.JoinGroupResponse](t, g.conn, request)
	}
	wantNoError(t, response.ErrorCode)
	want(t, "the subscription that the leader is given", response.Members[0].ProtocolMetadata, s.subscription())
	g.member, g.generation = response.MemberID, response.Generation
	return g
}

func (s *sweep) stable(t *testing.T, syncVersion int16) *group {
	t.Helper()
	g := s.joined(t, 5)
	response := testbed.MustAsk[*kmsg.SyncGroupResponse](t, g.conn, &kmsg.SyncGroupRequest{
		Version: syncVersion, Group: g.id, Generation: g.generation, MemberID: g.member,
		ProtocolType: new("consumer"), Protocol: new("range"),
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: g.member, MemberAssignment: s.assignment()}},
	})
	wantNoError(t, response.ErrorCode)
	want(t, "the assignment", response.MemberAssignment, s.assignment())
	return g
}

func (s *sweep) joinGroup(t *testing.T, version int16) { s.joined(t, version) }
func (s *sweep) syncGroup(t *testing.T, version int16) { s.stable(t, version) }

func (g *group) heartbeat(t *testing.T, version int16) error {
	t.Helper()
	request := &kmsg.HeartbeatRequest{Version: version, Group: g.id, Generation: g.generation, MemberID: g.member}
	return kerr.ErrorForCode(testbed.MustAsk[*kmsg.HeartbeatResponse](t, g.conn, request).ErrorCode)
}

func (s *sweep) heartbeat(t *testing.T, version int16) {
	testbed.Must(t, s.stable(t, 3).heartbeat(t, version))
}

func (s *sweep) leaveGroup(t *testing.T, version int16) {
	g := s.stable(t, 3)
	request := &kmsg.LeaveGroupRequest{Version: version, Group: g.id, MemberID: g.member, Members: []kmsg.LeaveGroupRequestMember{{MemberID: g.member}}}
	wantNoError(t, testbed.MustAsk[*kmsg.LeaveGroupResponse](t, g.conn, request).ErrorCode)
	wantCode(t, g.heartbeat(t, 3), kerr.UnknownMemberID)
}

func (s *sweep) describeGroups(t *testing.T, version int16) {
	g := s.stable(t, 3)
	described := testbed.MustAsk[*kmsg.DescribeGroupsResponse](t, g.conn, &kmsg.DescribeGroupsRequest{Version: version, Groups: []string{g.id}}).Groups[0]
	wantNoError(t, described.ErrorCode)
	want(t, "the consumer group", described.Group, g.id)
	want(t, "the member's subscription", described.Members[0].ProtocolMetadata, s.subscription())
	want(t, "the member's assignment", described.Members[0].MemberAssignment, s.assignment())

	// From version 6 Kafka explains this in a message that holds the real id.
	unknown := s.newGroup(t)
	described = testbed.MustAsk[*kmsg.DescribeGroupsResponse](t, unknown.conn, &kmsg.DescribeGroupsRequest{Version: version, Groups: []string{unknown.id}}).Groups[0]
	want(t, "the unknown consumer group", described.Group, unknown.id)
	want(t, "its number of members", len(described.Members), 0)
}

func (s *sweep) listGroups(t *testing.T, version int16) {
	g := s.withOffset(t, 8)
	commitDirectly(t, realID(s.globex, "others"), hidden.Name)
	var listed []string
	for id := int32(1); id <= brokers; id++ {
		response := testbed.MustAsk[*kmsg.ListGroupsResponse](t, s.broker(t, id), &kmsg.ListGroupsRequest{Version: version})
		wantNoError(t, response.ErrorCode)
		for _, group := range response.Groups {
			listed = append(listed, group.Group)
		}
	}
	if !slices.Contains(listed, g.id) || slices.ContainsFunc(listed, func(id string) bool { return !slices.Contains(s.ids, id) }) {
		t.Errorf("listed %q, want %s and none but the sweep's own", listed, g.id)
	}
}

func (s *sweep) deleteGroups(t *testing.T, version int16) {
	g := s.withOffset(t, 8)
	request := &kmsg.DeleteGroupsRequest{Version: version, Groups: []string{g.id}}
	deleted := testbed.MustAsk[*kmsg.DeleteGroupsResponse](t, g.conn, request).Groups[0]
	wantNoError(t, deleted.ErrorCode)
	want(t, "the consumer group", deleted.Group, g.id)

	again := testbed.MustAsk[*kmsg.DeleteGroupsResponse](t, g.conn, request).Groups[0]
	wantCode(t, kerr.ErrorForCode(again.ErrorCode), kerr.GroupIDNotFound)
}

func (s *sweep) withOffset(t *testing.T, commitVersion int16) *group {
	t.Helper()
	g := s.newGroup(t)
	topic := testbed.MustAsk[*kmsg.OffsetCommitResponse](t, g.conn, &kmsg.OffsetCommitRequest{
		Version: commitVersion, Group: g.id, Generation: -1, RetentionTimeMillis: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: s.topic.Name, TopicID: s.topic.ID,
			Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: committedOffset, LeaderEpoch: -1}},
		}},
	}).Topics[0]
	wantNoError(t, topic.Partitions[0].ErrorCode)
	s.wantTopic(t, topic.Topic, topic.TopicID, commitVersion >= 10)
	return g
}

func (s *sweep) wantCommitted(t *testing.T, g *group) {
	t.Helper()
	wantSame(t, "offsets in Kafka", s.committed(t, s.acme, g.id), []string{fmt.Sprintf("%s:0=%d", s.topic.Name, committedOffset)})
}

func (s *sweep) offsetCommit(t *testing.T, version int16) {
	s.wantCommitted(t, s.withOffset(t, version))
}

func (s *sweep) offsetFetch(t *testing.T, version int16) {
	g := s.withOffset(t, 8)
	commitDirectly(t, realID(s.acme, g.id), hidden.Name)
	wantOnlyOwnOffset := func(request *kmsg.OffsetFetchRequest) {
		t.Helper()
		response := testbed.MustAsk[*kmsg.OffsetFetchResponse](t, g.conn, request)
		offsets := map[string]int64{}
		for _, topic := range response.Topics {
			offsets[topic.Topic] = topic.Partitions[0].Offset
		}
		for _, group := range response.Groups {
			want(t, "the consumer group", group.Group, g.id)
			for _, topic := range group.Topics {
				offsets[label(testbed.Topic{Name: topic.Topic, ID: topic.TopicID}, version >= 10)] = topic.Partitions[0].Offset
			}
		}
		want(t, "offsets", offsets, map[string]int64{label(s.topic, version >= 10): committedOffset})
	}

	wantOnlyOwnOffset(&kmsg.OffsetFetchRequest{
		Version: version, Group: g.id,
		Topics: []kmsg.OffsetFetchRequestTopic{{Topic: s.topic.Name, Partitions: []int32{0}}},
		Groups: []kmsg.OffsetFetchRequestGroup{{
			Group: g.id, MemberEpoch: -1,
			Topics: []kmsg.OffsetFetchRequestGroupTopic{{Topic: s.topic.Name, TopicID: s.topic.ID, Partitions: []int32{0}}},
		}},
	})
	if version >= 2 {
		wantOnlyOwnOffset(&kmsg.OffsetFetchRequest{Version: version, Group: g.id, Groups: []kmsg.OffsetFetchRequestGroup{{Group: g.id, MemberEpoch: -1}}})
	}
}

func (s *sweep) offsetDelete(t *testing.T, version int16) {
	remove := func(g *group) error {
		response := testbed.MustAsk[*kmsg.OffsetDeleteResponse](t, g.conn, &kmsg.OffsetDeleteRequest{
			Version: version, Group: g.id,
			Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: s.topic.Name, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}}},
		})
		wantNoError(t, response.ErrorCode)
		want(t, "the topic", response.Topics[0].Topic, s.topic.Name)
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	g := s.withOffset(t, 8)
	testbed.Must(t, remove(g))
	wantSame(t, "offsets in Kafka", s.committed(t, s.acme, g.id), nil)

	// Kafka can refuse this only if the subscription that it holds has the source's name.
	wantCode(t, remove(s.stable(t, 3)), kerr.GroupSubscribedToTopic)
}

func commitDirectly(t *testing.T, realGroup, topic string) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 0, -1)
	committed, err := cluster.Admin.CommitOffsets(testbed.Context(t), realGroup, offsets)
	testbed.Must(t, errors.Join(err, committed.Error()))
}
