package testbed

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic names a topic in both ways, so that a request of any version can use it.
type Topic struct {
	Name string
	ID   [16]byte
}

// MetadataRequest asks for the named topics and, where the version can say so, for none to be created.
// With no names it asks for all topics.
func MetadataRequest(version int16, topics ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Version: version}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}

// ProduceRequest writes one batch to a partition and waits for all replicas.
func ProduceRequest(version int16, topic Topic, partition int32, batch kmsg.RecordBatch) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{
		Version:       version,
		Acks:          -1,
		TimeoutMillis: int32(Timeout / time.Millisecond),
		Topics: []kmsg.ProduceRequestTopic{{
			Topic:      topic.Name,
			TopicID:    topic.ID,
			Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: encodeBatch(batch)}},
		}},
	}
}

// FetchRequest reads up to 1 MiB of a partition, without waiting and without a fetch session.
func FetchRequest(version int16, topic Topic, partition int32, offset int64) *kmsg.FetchRequest {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, offset, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Version = version
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Name, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	return request
}

// Batch returns an uncompressed batch with a record for each value, from a producer that is not idempotent.
func Batch(values ...[]byte) kmsg.RecordBatch {
	var records []byte
	for i, value := range values {
		record := kmsg.Record{OffsetDelta: int32(i), Value: value}
		// A length of zero takes one byte, and the length does not count itself.
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		records = record.AppendTo(records)
	}
	now := time.Now().UnixMilli()
	return kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		LastOffsetDelta: int32(len(values) - 1), NumRecords: int32(len(values)), Records: records,
	}
}

// encodeBatch encodes a batch with its length and checksum, which kmsg leaves to its caller.
func encodeBatch(batch kmsg.RecordBatch) []byte {
	const lengthAt, lengthCovers, checksumAt, checksumCovers = 8, 12, 17, 21
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthCovers))
	binary.BigEndian.PutUint32(encoded[checksumAt:], crc32.Checksum(encoded[checksumCovers:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded
}
