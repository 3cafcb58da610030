package hostile

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/internal/testbed"
)

// byName is the last version of Produce and of Fetch that names topics.
const byName = 12

// LongestMetadata is the longest metadata string that a broker stores with an offset.
var LongestMetadata = strings.Repeat("m", 4*kibibyte)

// Batch returns a batch of the present time, from a producer that is not idempotent.
func Batch(values ...[]byte) recordstest.Batch { return BatchAt(time.Now(), values...) }

// BatchAt is Batch for another time.
func BatchAt(at time.Time, values ...[]byte) recordstest.Batch {
	b := recordstest.Of(values...)
	b.Header.FirstTimestamp = at.UnixMilli()
	b.Header.MaxTimestamp = at.UnixMilli()
	return b
}

// Produce writes an encoded batch to each of a topic's first partitions.
func Produce(topic string, partitions int, batch []byte) *kmsg.ProduceRequest {
	request := testbed.ProduceRequest(byName, testbed.Topic{Name: topic}, 0, kmsg.RecordBatch{})
	request.Topics[0].Partitions = make([]kmsg.ProduceRequestTopicPartition, partitions)
	for i := range partitions {
		request.Topics[0].Partitions[i] = kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: batch}
	}
	return request
}

// Commit stores an offset for each of the wide topic's first partitions, in a group that has no members.
func Commit(group string, partitions int32, metadata string) *kmsg.OffsetCommitRequest {
	offsets := kmsg.OffsetCommitRequestTopic{Topic: WideTopic}
	for partition := range partitions {
		offsets.Partitions = append(offsets.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: partition, LeaderEpoch: -1, Metadata: &metadata})
	}
	return &kmsg.OffsetCommitRequest{Version: 8, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{offsets}}
}

// OffsetFetch asks for the given number of offsets of the wide topic, cycling through its first partitions.
func OffsetFetch(group string, partitions, offsets int) *kmsg.OffsetFetchRequest {
	asked := kmsg.OffsetFetchRequestTopic{Topic: WideTopic}
	for i := range offsets {
		asked.Partitions = append(asked.Partitions, int32(i%partitions))
	}
	return &kmsg.OffsetFetchRequest{Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{asked}}
}

// withOffsets commits the longest metadata, so that each 4 bytes of an OffsetFetch cause 4 KB of response.
func withOffsets(partitions, offsets int, use func(*client, kmsg.Request) error) func(*client) error {
	return func(c *client) error {
		if err := Try(c.conn, Commit(c.topic, int32(partitions), LongestMetadata)); err != nil {
			return err
		}
		return use(c, OffsetFetch(c.topic, partitions, offsets))
	}
}

// listByTime makes a broker find and read the first batch of a topic.
func listByTime(topic string) *kmsg.ListOffsetsRequest {
	return &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{
		Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: 1}},
	}}}
}

func fetchFromStart(topic string) *kmsg.FetchRequest {
	return testbed.FetchRequest(byName, testbed.Topic{Name: topic}, 0, 0)
}
