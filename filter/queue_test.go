package filter

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func listOf[T any](count int, entry func(i int) T) (list []T) {
	for i := range count {
		list = append(list, entry(i))
	}
	return list
}

func TestAFullQueueHoldsNoMoreMemoryThanItsBound(t *testing.T) {
	const topics = 200
	madeUp := func(i int) string { return fmt.Sprint("t.", i) }
	fetchOf := func(name func(int) string) kmsg.Request {
		request := fetch()
		partitions := request.Topics[0].Partitions
		request.Version, request.Topics = 12, listOf(topics, func(i int) kmsg.FetchRequestTopic {
			return kmsg.FetchRequestTopic{Topic: name(i), Partitions: partitions}
		})
		return request
	}
	misfits := append(listOf(4, func(int) []byte { return batchOf([]byte("{}"), 16) }), make([][]byte, topics)...)
	for name, request := range map[string]kmsg.Request{
		"writes to made-up names":  produce(1, 61, listOf(exchange.MaxChosenKeys, madeUp)...),
		"fetches of made-up names": fetchOf(madeUp),
		"refused names":            fetchOf(func(i int) string { return []string{"fresh", "x"}[min(i, 1)] }),
		"refused batches":          produceBatches(9, append(misfits, batchOf(adaJSON, 1))...),
		"metadata": &kmsg.MetadataRequest{Version: 9, Topics: listOf(topics, func(i int) kmsg.MetadataRequestTopic {
			return kmsg.MetadataRequestTopic{Topic: new(madeUp(i))}
		})},
		"offsets": &kmsg.OffsetCommitRequest{Version: 8, Group: "readers", Topics: listOf(topics, func(i int) kmsg.OffsetCommitRequestTopic {
			return kmsg.OffsetCommitRequestTopic{Topic: madeUp(i)}
		})},
		"a page of made-up names": &kmsg.DescribeTopicPartitionsRequest{Topics: listOf(topics, func(i int) kmsg.DescribeTopicPartitionsRequestTopic {
			return kmsg.DescribeTopicPartitionsRequestTopic{Topic: madeUp(i)}
		})},
		"a share session": &kmsg.ShareFetchRequest{Version: 1, GroupID: new("workers"), MemberID: new("a"), Topics: []kmsg.ShareFetchRequestTopic{{
			TopicID: freshID, Partitions: listOf(500, func(i int) kmsg.ShareFetchRequestTopicPartition {
				return kmsg.ShareFetchRequestTopicPartition{Partition: int32(i)}
			}),
		}}},
	} {
		w := newWorld(t).alsoConsumingFresh(nil)
		w.spec.VirtualTopics["t.*"] = &api.PolicyTopic{Source: strings.Repeat("s", policy.MaxTopicName-9) + "*", Produce: &api.ProduceControls{}, Consume: &api.ConsumeControls{}}
		acme := w.spec.Subscriptions["acme"]
		acme.Produce, acme.Consume = append(acme.Produce, "t.*"), append(acme.Consume, "t.*")
		w.withSchema("json").FinishRefresh(w.now)
		s := w.linked()
		before := liveHeap()
		for sent := 0; !s.conn.queue.full(); sent++ {
			s.send(request)
			if s.conn.queue.length != sent+1 {
				t.Fatalf("%s: request %d is not waiting; events: %+v", name, sent, w.events)
			}
			if share, ok := request.(*kmsg.ShareFetchRequest); ok { // later ones name nothing
				share.ShareSessionEpoch, share.Topics = share.ShareSessionEpoch+1, nil
			}
			s.toBroker, w.events = nil, nil
		}
		w.out = Output{}
		// The last request may take the queue past its bound.
		if held := liveHeap() - before; held > maxQueueWeight*5/4 {
			t.Errorf("%s: %d requests hold %d bytes", name, s.conn.queue.length, held)
		}
		runtime.KeepAlive(s)
	}
}
