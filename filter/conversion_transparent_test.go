package filter

import (
	"bytes"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// ownWorld publishes orders under its own name, on a listener that does not sign clients in.
func ownWorld(t *testing.T, signIn policy.Authentication) *world {
	w := newWorld(t)
	w.spec.SignIn, w.spec.Subscription, w.spec.VirtualTopics["orders"].Source = string(signIn), "acme", "orders"
	w.cluster.Topics = map[string]policy.TopicID{"orders": sourceID}
	w.publish()
	return w
}

func (w *world) entered() *socket {
	s := w.connect(firstPort)
	if w.spec.GetSignIn() == string(policy.NoAuthentication) {
		return s.link()
	}
	s.viaBroker("alice", password)
	return s
}

func fetchOrders(version int16, id policy.TopicID) *kmsg.FetchRequest {
	request := fetch()
	request.Version, request.Topics[0].Topic, request.Topics[0].TopicID = version, "orders", id
	return request
}

func TestSchemasApplyByNameAndByIDOnListenersThatDoNotSignClientsIn(t *testing.T) {
	shown := batchOf([]byte(`{"name":"Ada","email":"*"}`), 1)
	for _, signIn := range []policy.Authentication{policy.AtBroker, policy.NoAuthentication} {
		for _, version := range []int16{12, 13} {
			w := ownWorld(t, signIn)
			w.withSchema("json", hideEmail).FinishRefresh(w.now)
			s, write := w.entered(), produceBatches(version, batchOf(adaJSON, 1), batchOf(adaAvro, 1))
			write.Topics[0].TopicID = sourceID
			s.send(write)
			stored := s.brokerAnswers(acknowledgeEach).(*kmsg.ProduceRequest).Topics[0].Partitions
			if code := s.codeOf(write); code != kerr.InvalidRecord.Code || len(stored) != 1 || !bytes.Equal(stored[0].Records, batchOf(adaAvro, 1)) {
				t.Errorf("%s, version %d: code %d, stored %+v", signIn, version, code, stored)
			}

			read, answer := fetchOrders(version, sourceID), fetched(batchOf(adaAvro, 1))
			answer.Version, answer.Topics[0].Topic = version, "orders"
			s.send(read)
			_, id := s.brokerReads()
			s.brokerWrites(wire.ResponseFrame(id, answer))
			if got := receive[*kmsg.FetchResponse](s, read).Topics[0].Partitions[0].RecordBatches; !bytes.Equal(got, shown) {
				t.Errorf("%s, version %d: read %q", signIn, version, got)
			}
		}
	}
}

func TestATransparentListenerWithARedactionPassesNoIDThatItCannotName(t *testing.T) {
	w := ownWorld(t, policy.AtBroker)
	w.withSchema("json", hideEmail)
	s, read := w.entered(), fetchOrders(13, policy.TopicID{9})
	s.send(read)
	w.publish()
	w.pass(directoryTimeout)
	if p := receive[*kmsg.FetchResponse](s, read).Topics[0].Partitions[0]; p.ErrorCode != kerr.UnknownTopicID.Code || len(s.toBroker) > 0 {
		t.Errorf("%+v", p)
	}
}

func TestAFetchOfAnUnlistedTopicEndsWhenThatGainsARedaction(t *testing.T) {
	for _, version := range []int16{12, 13} {
		w := ownWorld(t, policy.AtBroker)
		w.spec.Subscriptions["acme"].Consume = nil
		w.publish()
		s, answer := w.entered(), fetched(batchOf(adaAvro, 1))
		answer.Version, answer.Topics[0].Topic = version, "orders"
		s.send(fetchOrders(version, sourceID))
		_, id := s.brokerReads()

		w.spec.Subscriptions["acme"].Consume = []string{"orders"}
		w.withSchema("json", hideEmail)
		s.brokerWrites(wire.ResponseFrame(id, answer))
		if bytes.Contains(s.toClient, []byte("ada@example.com")) {
			t.Errorf("version %d was not redacted", version)
		}
	}
}

func TestATransparentListenerCannotLeaveARedactionUnlisted(t *testing.T) {
	spec := ownWorld(t, policy.AtBroker).spec
	spec.Subscriptions["acme"].Consume, spec.VirtualTopics["orders"].Consume.Redact = nil, []*api.Redaction{hideEmail}
	if _, err := policy.Compile(spec); err == nil || !strings.Contains(err.Error(), `list "orders" here too`) {
		t.Errorf("got %v", err)
	}
}
