package apis

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

func TestIdsHaveALimitInEveryAPI(t *testing.T) {
	atEachAPIAndVersion(t, func(t *testing.T, key kmsg.Key, version int16) {
		for _, length := range []int{exchange.MaxIDLength, exchange.MaxIDLength + 1} {
			r, request := newRelay(t), key.Request()
			sample{[]wiretest.Topic{virtual("orders")}, []string{strings.Repeat("x", length)}}.fill("", reflect.ValueOf(request).Elem(), 0)
			request.SetVersion(version)
			switch over := length > exchange.MaxIDLength && len(valuesOf[string](request, idFields...)) > 0; {
			case !over:
				expect(t, "forwarded", r.send(request) != nil, true)
			case key == kmsg.FindCoordinator: // the first request with the id, so its client can be told
				expect(t, "errors", valuesOf[int16](r.refuse(request), "ErrorCode"), []int16{kerr.InvalidRequest.Code})
			default:
				expectError(t, r.try(request), exchange.ErrLimit)
				expect(t, "bytes sent", len(r.toBroker.Sent), 0)
			}
		}
	})
}

func TestListEntriesHaveALimit(t *testing.T) {
	for name, withEntries := range map[string]func(n int) kmsg.Request{
		"Produce": func(n int) kmsg.Request {
			request := produceTo(9, 0, "orders")
			request.Topics[0].Partitions = make([]kmsg.ProduceRequestTopicPartition, n-1)
			return request
		},
		"Fetch": func(n int) kmsg.Request {
			request := fetchFrom(4, "orders")
			request.Topics[0].Partitions = make([]kmsg.FetchRequestTopicPartition, n-1)
			return request
		},
		"OffsetFetch": func(n int) kmsg.Request {
			return &kmsg.OffsetFetchRequest{Version: 7, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "orders", Partitions: make([]int32, n-1)}}}
		},
		"DeleteGroups": func(n int) kmsg.Request { return &kmsg.DeleteGroupsRequest{Version: 2, Groups: make([]string, n)} },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelay(t)
			expectError(t, r.try(withEntries(exchange.MaxEntries)), nil)
			expectError(t, r.try(withEntries(exchange.MaxEntries+1)), exchange.ErrLimit)
			expect(t, "bytes sent", len(r.toBroker.Sent), 0)
		})
	}
}

func TestATopicsNameHasALimitOnTheDataPath(t *testing.T) {
	r, longest := newRelay(t), strings.Repeat("x", policy.MaxTopicName)
	expect(t, "topics", outcomes(r.refuse(produceTo(9, 1, longest))), map[string]int16{longest: kerr.TopicAuthorizationFailed.Code})
	expectError(t, r.try(produceTo(9, 1, longest+"x")), exchange.ErrLimit)
	expectError(t, r.try(fetchFrom(12, longest+"x")), exchange.ErrLimit)
}

func TestARequestMayNotGrowWithoutBoundUnderItsSourceNames(t *testing.T) {
	request := &kmsg.SyncGroupRequest{GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{
		MemberAssignment: (&kmsg.ConsumerMemberAssignment{Topics: slices.Repeat([]kmsg.ConsumerMemberAssignmentTopic{{Topic: "orders"}}, 200_000)}).AppendTo(nil),
	}}}
	expectError(t, newRelay(t).try(request), exchange.ErrLimit)
}

func TestAWaitingExchangeWeighsWhatItKeeps(t *testing.T) {
	r := newRelay(t)
	r.send(produceTo(9, bulk, "orders"))
	if r.x.Weight() > 64 {
		t.Errorf("a write whose records have gone on weighs %d", r.x.Weight())
	}
	r.send(&kmsg.DeleteGroupsRequest{Groups: make([]string, 1000)})
	if r.x.Weight() < r.x.Header.Size {
		t.Errorf("a decoded request of %d bytes weighs %d", r.x.Header.Size, r.x.Weight())
	}
}
