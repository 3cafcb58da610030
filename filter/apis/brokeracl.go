package apis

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

// noteBrokerCode takes an error code of the broker's own. The subject has source names and stored ids.
func (s *Session) noteBrokerCode(x *Exchange, about subject, code int16) {
	if code == 0 || x.Denial.Reason != "" || s.transparent() { // a transparent listener's clients have ACLs of their own
		return
	}
	key := kmsg.Key(x.Header.Key)
	var acl, virtualTopic string
	switch code {
	case kerr.TopicAuthorizationFailed.Code:
		operation := cmp.Or(topicOperations[key], "Describe")
		acl = operation + " on the source topics that the request names"
		if t := s.topicOfSource(about); t != nil {
			acl, virtualTopic = fmt.Sprintf("%s on topic %q", operation, t.Source), t.Virtual.Name()
		}
	case kerr.GroupAuthorizationFailed.Code:
		group := cmp.Or(about.key, x.requestText("Group", "GroupID", "CoordinatorKey"))
		acl = fmt.Sprintf("%s on consumer group %q", cmp.Or(groupOperations[key], "Describe"), group)
	case kerr.TransactionalIDAuthorizationFailed.Code:
		id := cmp.Or(x.requestText("TransactionalID"), about.key, x.requestText("CoordinatorKey"), string(x.Transaction.ID))
		acl = fmt.Sprintf("Write on transactional id %q", id)
	case kerr.ClusterAuthorizationFailed.Code:
		acl = "Write on a topic, without which a broker gives out no producer id"
	default:
		return
	}
	x.Denial = Refusal{Reason: BrokerACL, Topic: virtualTopic, Detail: "the gateway's Kafka user needs " + acl}
}

// noteBrokerCodes reads a decoded answer before the gateway adds its own refusals to it.
func (s *Session) noteBrokerCodes(x *Exchange, response kmsg.Response) {
	visitEntries(response, func(about subject, code int16) { s.noteBrokerCode(x, about, code) })
}

func (s *Session) topicOfSource(about subject) *policy.Topic {
	for _, direction := range []policy.Access{policy.Consume, policy.Produce} {
		t := s.Catalog.BySource(s.Subscription, direction, about.topic)
		if t == nil {
			t = s.Catalog.BySourceID(s.Subscription, direction, about.topicID)
		}
		if t != nil {
			return t
		}
	}
	return nil
}

// requestText is the first of those fields that the request has, as the broker got it.
func (x *Exchange) requestText(fields ...string) string {
	if x.request == nil {
		return ""
	}
	for _, name := range fields {
		text := textOf(reflect.ValueOf(x.request).Elem().FieldByName(name))
		if text != "" {
			return text
		}
	}
	return ""
}
