package apis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wait"
)

const partitionsEach = 3

// brokersPage pages as a broker does.
func brokersPage(t failer, request *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
	names := each(request.Topics, func(t kmsg.DescribeTopicPartitionsRequestTopic) string { return t.Topic })
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) == 0 || request.Cursor != nil && request.Cursor.Topic != names[0] {
		t.Fatalf("the broker was asked for %q from %+v", names, request.Cursor)
	}
	page, room := &kmsg.DescribeTopicPartitionsResponse{}, request.ResponsePartitionLimit
	for i, name := range names {
		var first int32
		if i == 0 && request.Cursor != nil {
			first = request.Cursor.Partition
		}
		topic := describedTopic{Topic: &name, TopicID: source(name).ID}
		for p := first; p < partitionsEach && page.NextCursor == nil; p++ {
			room--
			if room < 0 {
				page.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: p}
			} else {
				topic.Partitions = append(topic.Partitions, kmsg.DescribeTopicPartitionsResponseTopicPartition{Partition: p, LeaderID: unroutable})
			}
		}
		if len(topic.Partitions) > 0 {
			page.Topics = append(page.Topics, topic)
		}
	}
	return page
}

// describePages follows the cursor, and joins the pages. It keeps one entry for a refused topic, which each page repeats.
func describePages(r *relay, limit int32, names ...string) *kmsg.DescribeTopicPartitionsResponse {
	request, all := sampleRequest(kmsg.DescribeTopicPartitions, 0, names...).(*kmsg.DescribeTopicPartitionsRequest), &kmsg.DescribeTopicPartitionsResponse{}
	request.ResponsePartitionLimit = limit
	for range 100 {
		var told kmsg.Response
		if sent := r.send(request); sent != nil {
			told = brokersPage(r.t, sent.(*kmsg.DescribeTopicPartitionsRequest))
		}
		page := r.answer(told).(*kmsg.DescribeTopicPartitionsResponse)
		for _, topic := range page.Topics {
			if topic.ErrorCode == 0 || outcomes(all)[*topic.Topic] == 0 {
				all.Topics = append(all.Topics, topic)
			}
		}
		if page.NextCursor == nil {
			return all
		}
		request.Cursor = (*kmsg.DescribeTopicPartitionsRequestCursor)(page.NextCursor)
	}
	r.t.Fatalf("the pages do not end")
	return nil
}

func TestPagesGiveEachPartitionOnceInOrderOfVirtualName(t *testing.T) {
	held := slices.Compact(slices.Sorted(slices.Values(slices.Concat(producible, consumable))))
	var want []string
	for _, name := range held {
		for p := range partitionsEach {
			want = append(want, fmt.Sprint(name, p, virtual(name).ID))
		}
	}
	for limit := int32(1); limit <= int32(len(want)); limit++ {
		for _, names := range [][]string{nil, slices.Concat(consumable, producible)} {
			var got []string
			for _, topic := range describePages(newRelay(t), limit, names...).Topics {
				for _, p := range topic.Partitions {
					got = append(got, fmt.Sprint(*topic.Topic, p.Partition, topic.TopicID))
				}
			}
			expect(t, fmt.Sprint("in pages of ", limit), got, want)
		}
	}
}

func TestASubscriptionWithNoTopicsIsNotToldOfAllTheClusters(t *testing.T) {
	expect(t, "topics", outcomes(relayFor(t, nil, nil).refuse(&kmsg.DescribeTopicPartitionsRequest{})), nil)
}

func TestAListOfAllTopicsUnderAPrefixWaitsForTheDirectory(t *testing.T) {
	for name, want := range map[string]error{"feed.eu": waitingFor(wait.Directory), "orders": nil} {
		r := relayFor(t, nil, []string{name})
		r.mayRefresh = true
		expectError(t, r.try(&kmsg.DescribeTopicPartitionsRequest{}), want)
	}
}

func TestACursorThatABrokerWouldRefuseIsRefused(t *testing.T) {
	for _, cursor := range []kmsg.DescribeTopicPartitionsRequestCursor{{Topic: "secret.orders.v1"}, {Topic: "orders", Partition: -1}} {
		request := &kmsg.DescribeTopicPartitionsRequest{Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: "orders"}}, Cursor: &cursor}
		expect(t, "topics", outcomes(newRelay(t).refuse(request)), map[string]int16{"orders": kerr.InvalidRequest.Code})
	}
}

func TestAPartitionWhoseLeaderIsOutOfReachIsDescribedWithNone(t *testing.T) {
	r := newRelay(t)
	r.Catalog.Unroutable = []int32{unroutable}
	p := describePages(r, 100, "orders").Topics[0].Partitions[0]
	expect(t, "leader and error", []int32{p.LeaderID, int32(p.ErrorCode)}, []int32{-1, int32(kerr.LeaderNotAvailable.Code)})
}
