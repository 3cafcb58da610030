package exchange

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

// BrokerACL is the reason for a request that a broker has refused to the gateway's own user.
const BrokerACL = "broker_acl"

// The operations that a broker checks, for the APIs that need more than Describe.
var (
	topicOperations = map[kmsg.Key]string{
		kmsg.Produce: "Write", kmsg.AddPartitionsToTxn: "Write", kmsg.DescribeConfigs: "DescribeConfigs",
		kmsg.Fetch: "Read", kmsg.OffsetCommit: "Read", kmsg.TxnOffsetCommit: "Read", kmsg.OffsetDelete: "Read",
		kmsg.ShareFetch: "Read", kmsg.ShareAcknowledge: "Read", kmsg.AlterShareGroupOffsets: "Read", kmsg.DeleteShareGroupOffsets: "Read",
	}
	groupOperations = map[kmsg.Key]string{
		kmsg.JoinGroup: "Read", kmsg.SyncGroup: "Read", kmsg.Heartbeat: "Read", kmsg.LeaveGroup: "Read", kmsg.OffsetCommit: "Read",
		kmsg.AddOffsetsToTxn: "Read", kmsg.TxnOffsetCommit: "Read", kmsg.ConsumerGroupHeartbeat: "Read",
		kmsg.ShareGroupHeartbeat: "Read", kmsg.ShareFetch: "Read", kmsg.ShareAcknowledge: "Read", kmsg.AlterShareGroupOffsets: "Read",
		kmsg.DeleteGroups: "Delete", kmsg.OffsetDelete: "Delete", kmsg.DeleteShareGroupOffsets: "Delete",
	}
)

// Subject is what an entry of a message is about, by its own fields and those of the entries around it.
type Subject struct {
	Topic   string
	TopicID policy.TopicID
	// Key is a consumer group or a transactional id.
	Key string
}

// NoteBrokerCode sets the Denial if an error code from the broker means that an ACL is missing. The subject has source
// names and stored ids.
func (x *Exchange) NoteBrokerCode(about Subject, code int16) {
	if code == 0 || x.Denial.Reason != "" || x.Transparent() { // a transparent listener's clients have ACLs of their own
		return
	}
	key := kmsg.Key(x.Header.Key)
	var acl, virtualTopic string
	switch code {
	case kerr.TopicAuthorizationFailed.Code:
		operation := cmp.Or(topicOperations[key], "Describe")
		acl = operation + " on the source topics that the request names"
		if t := x.topicOfSource(about); t != nil {
			acl, virtualTopic = fmt.Sprintf("%s on topic %q", operation, t.Source), t.Virtual.Name()
		}
	case kerr.GroupAuthorizationFailed.Code:
		group := cmp.Or(about.Key, x.requestText("Group", "GroupID", "CoordinatorKey"))
		acl = fmt.Sprintf("%s on consumer group %q", cmp.Or(groupOperations[key], "Describe"), group)
	case kerr.TransactionalIDAuthorizationFailed.Code:
		id := cmp.Or(x.requestText("TransactionalID"), about.Key, x.requestText("CoordinatorKey"), string(x.Transaction.ID))
		acl = fmt.Sprintf("Write on transactional id %q", id)
	case kerr.ClusterAuthorizationFailed.Code:
		acl = "Write on a topic, without which a broker gives out no producer id"
	default:
		return
	}
	x.Denial = Refusal{Reason: BrokerACL, Topic: virtualTopic, Detail: "the gateway's Kafka user needs " + acl}
}

func (x *Exchange) topicOfSource(about Subject) *policy.Topic {
	for _, direction := range []policy.Access{policy.Consume, policy.Produce} {
		t := x.Catalog.BySource(x.Subscription, direction, about.Topic)
		if t == nil {
			t = x.Catalog.BySourceID(x.Subscription, direction, about.TopicID)
		}
		if t != nil {
			return t
		}
	}
	return nil
}

// requestText is the first of those fields that the request has, as the broker got it.
func (x *Exchange) requestText(fields ...string) string {
	if x.Decoded == nil {
		return ""
	}
	for _, name := range fields {
		text := TextOf(reflect.ValueOf(x.Decoded).Elem().FieldByName(name))
		if text != "" {
			return text
		}
	}
	return ""
}

// TextOf returns a string field of a decoded message, whether or not it is nullable. It is empty for any other value.
func TextOf(v reflect.Value) string {
	v = reflect.Indirect(v)
	if v.Kind() != reflect.String {
		return ""
	}
	return v.String()
}
