package filter

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
)

func TestABrokersRefusalOfTheGatewaysUserNamesTheMissingACL(t *testing.T) {
	topicDenied, groupDenied := kerr.TopicAuthorizationFailed.Code, kerr.GroupAuthorizationFailed.Code
	for want, c := range map[string]struct {
		request kmsg.Request
		deny    func(kmsg.Request, kmsg.Response)
		topic   string
	}{
		`Write on topic "internal.orders"`: {produce(-1, 100, "orders"), func(request kmsg.Request, response kmsg.Response) {
			acknowledge(request, response)
			response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode = topicDenied
		}, "orders"},
		`Read on topic "internal.orders"`: {fetch(), func(_ kmsg.Request, response kmsg.Response) {
			answer := fetched(nil)
			answer.Topics[0].Partitions[0].ErrorCode = topicDenied
			*response.(*kmsg.FetchResponse) = *answer
		}, "orders"},
		`Describe on topic "internal.orders"`: {&kmsg.MetadataRequest{Version: 9}, func(_ kmsg.Request, response kmsg.Response) {
			response.(*kmsg.MetadataResponse).Topics = []kmsg.MetadataResponseTopic{{Topic: new("internal.orders"), ErrorCode: topicDenied}}
		}, "orders"},
		`Read on consumer group "hg.acme.readers"`: {heartbeat(), func(_ kmsg.Request, response kmsg.Response) {
			response.(*kmsg.HeartbeatResponse).ErrorCode = groupDenied
		}, ""},
		`Write on transactional id "hg.acme.pay"`: {&kmsg.EndTxnRequest{Version: 3, TransactionalID: "pay"}, func(_ kmsg.Request, response kmsg.Response) {
			response.(*kmsg.EndTxnResponse).ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		}, ""},
	} {
		w := newWorld(t)
		s := w.linked()
		s.send(c.request)
		s.brokerAnswers(c.deny)
		event := w.lastEvent(Refused)
		if event.Reason != exchange.BrokerACL || event.Topic != c.topic || !strings.HasSuffix(event.Err.Error(), "needs "+want) {
			t.Errorf("got %+v, want the ACL %s", event, want)
		}
	}
}

func TestTheGatewaysOwnRefusalIsNotBlamedOnTheBroker(t *testing.T) {
	w := newWorld(t)
	s := w.linked()
	s.send(&kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: new("orders")}, {Topic: new("payroll")}}})
	s.brokerAnswers()
	if reason := w.lastEvent(Refused).Reason; reason != exchange.TopicNotGranted {
		t.Errorf("the reason is %q", reason)
	}
}

func TestATopicThatIsRefusedByIDIsReportedByName(t *testing.T) {
	w := newWorld(t)
	w.spec.Subscriptions["acme"].Consume = nil
	w.publish()
	w.linked().send(fetch())
	if detail := w.lastEvent(Refused).Err.Error(); detail != `Fetch for "orders"` {
		t.Errorf("the detail is %s", detail)
	}
}
