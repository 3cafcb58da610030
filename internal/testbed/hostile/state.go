package hostile

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var stateLoads = []Load{
	{Name: "commits-to-new-groups", Connections: 4, send: func(c *client) error {
		return c.repeat(func() kmsg.Request { return Commit(c.newName(), 100, LongestMetadata) })
	}},
	{Name: "commit-loop", Connections: 4, send: func(c *client) error {
		return c.repeat(func() kmsg.Request { return Commit(c.topic, 100, LongestMetadata) })
	}},
	{Name: "classic-members", Connections: 4, send: func(c *client) error {
		subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{WideTopic}, UserData: zeros[:900_000]}).AppendTo(nil)
		return c.repeat(func() kmsg.Request { return JoinClassic(c.newName(), subscription) })
	}},
	{Name: "consumer-members", Connections: 16, send: func(c *client) error {
		return c.repeat(func() kmsg.Request { return JoinConsumerGroup(c.newName(), longestRack) })
	}},
	{Name: "share-members", Connections: 16, send: func(c *client) error {
		return c.repeat(func() kmsg.Request { return JoinShareGroup(c.newName(), longestRack) })
	}},
}

const (
	// Member is the one member of each group. A fixed ID lets a scenario empty the group afterwards.
	Member = "member"
	// longestSessionMillis is the most that a broker allows by default.
	longestSessionMillis = int32(30 * time.Minute / time.Millisecond)
)

var longestRack = strings.Repeat("r", 32_000)

// JoinClassic joins as a static member, for the longest session.
func JoinClassic(group string, subscription []byte) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: 7, Group: group, InstanceID: new(Member), SessionTimeoutMillis: longestSessionMillis, RebalanceTimeoutMillis: longestSessionMillis,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "custom", Metadata: subscription}},
	}
}

// JoinConsumerGroup joins with group.protocol=consumer, and subscribes to the wide topic.
func JoinConsumerGroup(group, rack string) *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: Member, RackID: &rack, RebalanceTimeoutMillis: longestSessionMillis,
		SubscribedTopicNames: []string{WideTopic}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
}

// JoinShareGroup subscribes to the wide topic.
func JoinShareGroup(group, rack string) *kmsg.ShareGroupHeartbeatRequest {
	return &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: group, MemberID: Member, RackID: &rack, SubscribedTopicNames: []string{WideTopic}}
}

// leave returns the request with which the member leaves a group of that type.
func leave(group, groupType string) kmsg.Request {
	const leaving = -1
	switch strings.ToLower(groupType) {
	case "consumer":
		return &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: group, MemberID: Member, MemberEpoch: leaving}
	case "share":
		return &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: group, MemberID: Member, MemberEpoch: leaving}
	default:
		return &kmsg.LeaveGroupRequest{Version: 4, Group: group, Members: []kmsg.LeaveGroupRequestMember{{InstanceID: new(Member)}}}
	}
}
