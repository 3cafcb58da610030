//go:build e2e

package costs

import (
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// A session is a connection whose subscription has stored what one API's requests refer to.
type session struct {
	t      *testing.T
	conn   *testbed.Conn
	values map[string]any
	// stored is the text that goes with each offset and member. Answers can repeat it.
	stored     string
	shareEpoch int32
}

func (r *rig) newSession(t *testing.T, subscription string, key kmsg.Key, stored string) *session {
	conn, err := r.Dial(subscription)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	s := &session{t: t, conn: conn, values: usualValues(), stored: stored}
	switch name := key.Name(); {
	case strings.HasPrefix(name, "ConsumerGroup"):
		s.joinConsumerGroup()
	case strings.Contains(name, "ShareGroupOffsets"):
		s.startShareGroup(r.topics)
	case strings.HasPrefix(name, "Share"):
		s.joinShareGroup(strings.HasPrefix(name, "ShareGroup"))
	case strings.Contains(name, "Txn") || key == kmsg.InitProducerID:
		s.beginTransaction()
	case strings.HasPrefix(name, "Offset") || key == kmsg.DeleteGroups || key == kmsg.FindCoordinator:
		s.commitOffsets()
	case strings.Contains(name, "Group") || key == kmsg.Heartbeat:
		s.joinClassic()
	}
	return s
}

func ask[R kmsg.Response](s *session, request kmsg.Request) R {
	s.t.Helper()
	response := testbed.MustAsk[R](s.t, s.conn, request)
	if err := hostile.FirstError(response); err != nil {
		s.t.Fatalf("preparing with %s: %v", kmsg.NameForKey(request.Key()), err)
	}
	return response
}

func (s *session) useGroup(group string, more map[string]any) {
	for _, field := range []string{"Group", "Groups", "GroupID", "GroupIDs", "CoordinatorKey", "CoordinatorKeys"} {
		s.values[field] = group
	}
	maps.Copy(s.values, more)
}

func (s *session) commitOffsets() {
	ask[kmsg.Response](s, hostile.Commit("offsets", hostile.WidePartitions, s.stored))
	s.useGroup("offsets", nil)
}

// joinClassic makes a new group, since a request can leave one unusable.
func (s *session) joinClassic() {
	group := rand.Text()
	subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{hostile.WideTopic}, UserData: []byte(s.stored)}).AppendTo(nil)
	assignment := (&kmsg.ConsumerMemberAssignment{UserData: []byte(s.stored)}).AppendTo(nil)
	joined := ask[*kmsg.JoinGroupResponse](s, hostile.JoinClassic(group, subscription))
	ask[kmsg.Response](s, &kmsg.SyncGroupRequest{
		Version: 3, Group: group, Generation: joined.Generation, MemberID: joined.MemberID,
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment}},
	})
	s.useGroup(group, map[string]any{
		"MemberID": joined.MemberID, "InstanceID": hostile.Member, "Generation": joined.Generation,
		"ProtocolType": "consumer", "Protocol": *joined.Protocol, "Name": *joined.Protocol, "Metadata": subscription, "MemberAssignment": assignment,
	})
}

func (s *session) joinConsumerGroup() {
	joined := ask[*kmsg.ConsumerGroupHeartbeatResponse](s, hostile.JoinConsumerGroup("consumer", s.stored))
	s.useGroup("consumer", map[string]any{"MemberID": hostile.Member, "MemberEpoch": joined.MemberEpoch})
}

func (s *session) joinShareGroup(forHeartbeats bool) {
	joined := ask[*kmsg.ShareGroupHeartbeatResponse](s, hostile.JoinShareGroup("share", s.stored))
	s.useGroup("share", map[string]any{"MemberID": hostile.Member, "MemberEpoch": joined.MemberEpoch})
	if !forHeartbeats {
		opening := hostile.OpenShareSession("share")
		ask[kmsg.Response](s, opening)
		s.values["MemberID"] = *opening.MemberID
	}
}

// startShareGroup gives an empty share group a start offset on each partition of the wide topic, and on a narrow one.
func (s *session) startShareGroup(topics []testbed.Topic) {
	s.useGroup("idle-share", nil)
	for _, each := range []shape{{change: unchanged}, {distinct, ".Topics.Partitions", hostile.WidePartitions}} {
		ask[kmsg.Response](s, generator{each, s.values, topics}.request(kmsg.AlterShareGroupOffsets, 0))
	}
}

func (s *session) beginTransaction() {
	var producer hostile.Producer
	// The last session's transaction is aborted first.
	testbed.Eventually(s.t, func() (err error) {
		producer, err = hostile.InitProducer(s.conn, new("transaction"))
		if err != nil {
			return err
		}
		return errors.Join(producer.Write(s.conn, hostile.SharedTopic, "in a transaction"), hostile.Try(s.conn, &kmsg.AddOffsetsToTxnRequest{
			Version: 3, TransactionalID: "transaction", ProducerID: producer.ID, ProducerEpoch: producer.Epoch, Group: "offsets",
		}))
	})
	s.useGroup("offsets", map[string]any{"TransactionalID": "transaction", "ProducerID": producer.ID, "ProducerEpoch": producer.Epoch})
}

// frame gives a request of a share session its next epoch.
func (s *session) frame(request kmsg.Request) []byte {
	s.shareEpoch++
	switch request := request.(type) {
	case *kmsg.ShareFetchRequest:
		request.ShareSessionEpoch = s.shareEpoch
	case *kmsg.ShareAcknowledgeRequest:
		request.ShareSessionEpoch = s.shareEpoch
	}
	return s.conn.Frame(request)
}
