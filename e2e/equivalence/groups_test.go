//go:build e2e

package equivalence

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func (c *client) joinRequest(version int16, topics ...string) *kmsg.JoinGroupRequest {
	subscription := kmsg.ConsumerMemberMetadata{Version: 3, Topics: topics, UserData: []byte("opaque")}
	return &kmsg.JoinGroupRequest{
		Version: version, Group: c.id, SessionTimeoutMillis: 600000, RebalanceTimeoutMillis: 60000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}
}

func (c *client) join(step string, request *kmsg.JoinGroupRequest) (member string) {
	response := c.ask(step, request).(*kmsg.JoinGroupResponse)
	if response.ErrorCode == kerr.MemberIDRequired.Code {
		request.MemberID = response.MemberID
		response = c.ask(step+" with an id", request).(*kmsg.JoinGroupResponse)
	}
	return response.MemberID
}

func (c *client) joinGroup(version int16) {
	request := c.joinRequest(version, orders, outbox, absent)
	request.SessionTimeoutMillis = 1
	c.join("too brief", request)
	c.join("permitted", c.joinRequest(version, orders, outbox, absent))

	// A broker leaves it to Fetch to refuse a member's topics.
	request = c.joinRequest(version, everyTopic...)
	request.Group += "-mixed"
	c.join("mixed", request)
}

// stable makes the client the only member of its consumer group, in generation 1.
func (c *client) stable(syncVersion int16) (member string) {
	member = c.join("joining", c.joinRequest(5, orders))
	assignment := kmsg.ConsumerMemberAssignment{Version: 3, Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: orders, Partitions: []int32{0}}}}
	request := &kmsg.SyncGroupRequest{
		Version: syncVersion, Group: c.id, Generation: 9, MemberID: member, ProtocolType: new("consumer"), Protocol: new("range"),
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: member, MemberAssignment: assignment.AppendTo(nil)}},
	}
	c.ask("in the wrong generation", request)
	request.Generation = 1
	testbed.Must(c.t, kerr.ErrorForCode(c.ask("assigning", request).(*kmsg.SyncGroupResponse).ErrorCode))
	return member
}

func (c *client) syncGroup(version int16) { c.stable(version) }

func (c *client) heartbeat(version int16) {
	for step, member := range map[string]string{"a member": c.stable(3), "not a member": "unknown"} {
		c.ask(step, &kmsg.HeartbeatRequest{Version: version, Group: c.id, Generation: 1, MemberID: member})
	}
}

func (c *client) leaveGroup(version int16) {
	member := c.stable(3)
	request := &kmsg.LeaveGroupRequest{Version: version, Group: c.id, MemberID: member, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member}}}
	c.ask("leaving", request)
	c.ask("again", request)
}

func (c *client) describeGroups(version int16) {
	c.stable(3)
	c.ask("known and unknown", &kmsg.DescribeGroupsRequest{Version: version, Groups: []string{c.id, c.id + "-unknown"}, IncludeAuthorizedOperations: true})
}

// Each side has by now left many groups in Kafka that the other must not see.
func (c *client) listGroups(version int16) {
	c.stable(3)
	c.ask("all", &kmsg.ListGroupsRequest{Version: version})
	c.ask("filtered", &kmsg.ListGroupsRequest{Version: version, StatesFilter: []string{"Empty"}, TypesFilter: []string{"classic"}})
}

func (c *client) deleteGroups(version int16) {
	c.commit("committing", 8, each([]string{orders}, c.topic))
	busy := c.joinRequest(5, orders)
	busy.Group += "-busy"
	c.join("joining", busy)
	c.ask("empty, busy and unknown", &kmsg.DeleteGroupsRequest{Version: version, Groups: []string{c.id, busy.Group, c.id + "-unknown"}})
}

func (c *client) commit(step string, version int16, topics []testbed.Topic) {
	c.ask(step, &kmsg.OffsetCommitRequest{
		Version: version, Group: c.id, Generation: -1, RetentionTimeMillis: -1,
		Topics: each(topics, func(t testbed.Topic) kmsg.OffsetCommitRequestTopic {
			return kmsg.OffsetCommitRequestTopic{
				Topic: t.Name, TopicID: t.ID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 7, LeaderEpoch: -1, Metadata: &step}},
			}
		}),
	})
}

func (c *client) offsetCommit(version int16) {
	c.eachMix(func(step string, topics []testbed.Topic) { c.commit(step, version, topics) })
}

func (c *client) offsetFetch(version int16) {
	c.commit("committing", 8, each([]string{orders, outbox}, c.topic))
	c.eachMix(func(step string, topics []testbed.Topic) {
		c.ask(step, &kmsg.OffsetFetchRequest{
			Version: version, Group: c.id,
			Topics: each(topics, func(t testbed.Topic) kmsg.OffsetFetchRequestTopic {
				return kmsg.OffsetFetchRequestTopic{Topic: t.Name, Partitions: []int32{0, 1}}
			}),
			Groups: []kmsg.OffsetFetchRequestGroup{{Group: c.id, MemberEpoch: -1, Topics: each(topics, func(t testbed.Topic) kmsg.OffsetFetchRequestGroupTopic {
				return kmsg.OffsetFetchRequestGroupTopic{Topic: t.Name, TopicID: t.ID, Partitions: []int32{0, 1}}
			})}},
		})
	})
	c.ask("all", &kmsg.OffsetFetchRequest{Version: version, Group: c.id, Groups: []kmsg.OffsetFetchRequestGroup{{Group: c.id, MemberEpoch: -1}}})
}

func (c *client) offsetDelete(version int16) {
	remove := func(step string, topics []testbed.Topic) {
		c.ask(step, &kmsg.OffsetDeleteRequest{Version: version, Group: c.id, Topics: each(topics, func(t testbed.Topic) kmsg.OffsetDeleteRequestTopic {
			return kmsg.OffsetDeleteRequestTopic{Topic: t.Name, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}}
		})})
	}
	remove("of an unknown group", each(everyTopic, c.topic))
	c.commit("committing", 8, each([]string{orders, outbox}, c.topic))
	c.stable(3)
	c.eachMix(remove)
}
