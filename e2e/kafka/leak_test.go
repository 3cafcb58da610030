//go:build e2e

package kafka

import (
	"encoding/base64"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// secrets lists what no client of the scenario may ever be sent.
func (s *scenario) secrets() map[string]string {
	secrets := map[string]string{
		"a source topic's name":     s.sourcePrefix,
		"another topic's name":      hidden.Name,
		"another topic's id":        string(hidden.ID[:]),
		"an internal topic's name":  "__consumer_offsets",
		"one of acme's real ids":    realID(s.acme, ""),
		"one of globex's real ids":  realID(s.globex, ""),
		"the brokers' real address": testbed.BrokerHost,
	}
	for virtual, source := range s.sources {
		secrets["the source id of "+virtual] = string(source.ID[:])
		secrets["the source id of "+virtual+", as text"] = idText(source)
	}
	return secrets
}

// idText is how Kafka writes a topic id in an error message.
func idText(topic testbed.Topic) string { return base64.RawURLEncoding.EncodeToString(topic.ID[:]) }

func (s *scenario) wantNothingLeaked(t *testing.T) {
	t.Helper()
	for what, secret := range s.secrets() {
		if found := s.tap.Find([]byte(secret)); found != nil {
			t.Errorf("a client was sent %s: %q", what, found)
		}
	}
	if s.tap.Size() == 0 {
		t.Error("no bytes passed the tap")
	}
	t.Logf("searched %d bytes that were sent to clients", s.tap.Size())
}

func TestTheLeakCheckFindsEverySecretWhenThereIsNoGateway(t *testing.T) {
	s := planSuperuserScenario(t)
	// No request makes a broker print topic ids at will, so they go into a record.
	ids := &kgo.Record{Topic: hidden.Name, Value: []byte(idText(s.sources[orders]) + idText(s.sources[invoices]))}
	testbed.Must(t, cluster.Client(t).ProduceSync(testbed.Context(t), ids).FirstErr())
	awaitCoordinator(t, realID(s.acme, "group"))

	tap := testbed.NewTap(t, cluster.Authority)
	for id := int32(1); id <= brokers; id++ {
		tap.Forward(s.front.Broker(id), cluster.Address(id, testbed.TLS))
		conn := testbed.Connect(t, s.front.Broker(id), cluster.Authority.TLS())
		for _, request := range []kmsg.Request{
			testbed.MetadataRequest(12),
			testbed.FetchRequest(12, hidden, 0, ids.Offset),
			&kmsg.FindCoordinatorRequest{Version: 4, CoordinatorKeys: []string{realID(s.acme, "group"), realID(s.globex, "group")}},
		} {
			testbed.MustAsk[kmsg.Response](t, conn, request)
		}
	}

	for what, secret := range s.secrets() {
		if tap.Find([]byte(secret)) == nil {
			t.Errorf("the search missed %s", what)
		}
	}
}
