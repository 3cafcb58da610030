package filter

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
)

func TestASubscriptionsConsumerGroupsAndTransactionsAreBounded(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Broker: &api.BrokerSecurity{MaxConsumerGroups: new(int64(2)), MaxTransactionalIds: new(int64(2))}})
	s := w.linked()
	goes := func(request kmsg.Request) bool {
		s.send(request)
		if len(s.toBroker) == 0 {
			s.answerTo(request)
			return false
		}
		s.brokerAnswers()
		s.answerTo(request)
		return true
	}
	for reason, using := range map[string]func(id string) kmsg.Request{
		exchange.TooManyConsumerGroups: func(id string) kmsg.Request {
			return &kmsg.OffsetCommitRequest{Version: 8, Group: id, Topics: []kmsg.OffsetCommitRequestTopic{{Topic: "orders"}}}
		},
		exchange.TooManyTransactionalIDs: func(id string) kmsg.Request { return &kmsg.InitProducerIDRequest{TransactionalID: &id} },
	} {
		if got := []bool{goes(using("a")), goes(using("b")), goes(using("a")), goes(using("c"))}; !slices.Equal(got, []bool{true, true, true, false}) || w.lastEvent(Refused).Reason != reason {
			t.Errorf("%s: %v", reason, got)
		}
		w.pass(25 * time.Hour)
		if !goes(using("c")) {
			t.Errorf("%s: unused ids were not forgotten", reason)
		}
	}
	long := &kmsg.InitProducerIDRequest{TransactionalID: new("c"), TransactionTimeoutMillis: 300_001}
	if code := call[*kmsg.InitProducerIDResponse](s, long).ErrorCode; code != kerr.InvalidTransactionTimeout.Code {
		t.Errorf("a long transaction got code %d", code)
	}
}

func TestMadeUpProducerIdsAreRateLimitedAndAKnownProducerIsNot(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Broker: &api.BrokerSecurity{ProducerIdsPerMinute: new(int64(1))}})
	as := func(id int64) kmsg.Request {
		request := produce(0, 100, "orders")
		request.Topics[0].Partitions[0].Records = (&kmsg.RecordBatch{Length: 49, Magic: 2, ProducerID: id, NumRecords: 1}).AppendTo(nil)
		return request
	}
	settled, inventor := w.linked(), w.linked()
	settled.send(as(0), as(0))
	for id := range int64(50) {
		inventor.send(as(100 + id))
	}
	settled.send(as(0))
	w.pass(5 * time.Minute)
	if framesIn(settled) != 3 {
		t.Error("the settled producer was held")
	}
	if went := framesIn(inventor); went != 9+5 {
		t.Errorf("%d new ids went", went)
	}
}

func TestANewProducerIdCannotHideBehindAKnownOne(t *testing.T) {
	s := newWorld(t).restrict(&api.Security{Broker: &api.BrokerSecurity{ProducerIdsPerMinute: new(int64(1))}}).linked()
	for id := range int64(50) {
		request := produce(0, 100, "orders", "orders")
		for i, producer := range []int64{100 + id, 7} {
			request.Topics[i].Partitions[0].Records = (&kmsg.RecordBatch{Length: 49, Magic: 2, ProducerID: producer, NumRecords: 1}).AppendTo(nil)
		}
		s.send(request)
	}
	if went := framesIn(s); went != 9 {
		t.Errorf("%d requests went", went)
	}
}
