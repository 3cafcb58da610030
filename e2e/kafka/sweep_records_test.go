//go:build e2e

package kafka

import (
	"bytes"
	"crypto/rand"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// write appends a new record, and returns its value and offset.
func (s *sweep) write(t *testing.T, version int16) (value []byte, offset int64) {
	t.Helper()
	value = []byte(rand.Text())
	request := testbed.ProduceRequest(version, s.topic, 0, testbed.Batch(value))
	topic := testbed.MustAsk[*kmsg.ProduceResponse](t, s.broker(t, s.leader), request).Topics[0]
	s.wantTopic(t, topic.Topic, topic.TopicID, version >= 13)
	wantNoError(t, topic.Partitions[0].ErrorCode)
	return value, topic.Partitions[0].BaseOffset
}

// wantFetched returns the partition's part of the answer, which has to hold value.
func wantFetched(t *testing.T, conn *testbed.Conn, request *kmsg.FetchRequest, value []byte) kmsg.FetchResponseTopic {
	t.Helper()
	response := testbed.MustAsk[*kmsg.FetchResponse](t, conn, request)
	topic := response.Topics[0]
	wantNoError(t, response.ErrorCode, topic.Partitions[0].ErrorCode)
	if batches := topic.Partitions[0].RecordBatches; !bytes.Contains(batches, value) {
		t.Fatalf("fetched %q, want %q", batches, value)
	}
	return topic
}

// bystander returns a broker that does not hold the partition.
func (s *sweep) bystander(t *testing.T) *testbed.Conn {
	t.Helper()
	return s.broker(t, s.leader%brokers+1)
}

func (s *sweep) produce(t *testing.T, version int16) {
	request := testbed.ProduceRequest(version, s.topic, 0, testbed.Batch(nil))
	if version < 3 {
		// Kafka 4 lists these versions only because older librdkafka looks for them, and closes the connection of a client that sends one.
		if response, err := testbed.Ask[*kmsg.ProduceResponse](s.broker(t, s.leader), request); err == nil {
			wantCode(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode), kerr.UnsupportedVersion)
		}
		return
	}
	value, offset := s.write(t, version)
	direct := testbed.Connect(t, cluster.Address(s.leader, testbed.Plaintext), nil)
	wantFetched(t, direct, testbed.FetchRequest(12, s.sources[s.topic.Name], 0, offset), value)

	misdirected := testbed.MustAsk[*kmsg.ProduceResponse](t, s.bystander(t), request)
	wantCode(t, kerr.ErrorForCode(misdirected.Topics[0].Partitions[0].ErrorCode), kerr.NotLeaderForPartition)
	if version >= 10 {
		want(t, "the number of hints", len(misdirected.Brokers), 1)
		s.wantAddress(t, s.leader, misdirected.Brokers[0].Host, misdirected.Brokers[0].Port)
	}

	if version >= 8 {
		// Kafka explains this one in a message that names the source topic.
		invalid := testbed.Batch(nil)
		invalid.MaxTimestamp, invalid.FirstTimestamp = 1<<62, 1<<62
		refused := testbed.MustAsk[*kmsg.ProduceResponse](t, s.broker(t, s.leader), testbed.ProduceRequest(version, s.topic, 0, invalid))
		wantCode(t, kerr.ErrorForCode(refused.Topics[0].Partitions[0].ErrorCode), kerr.InvalidTimestamp)
	}
}

func (s *sweep) fetch(t *testing.T, version int16) {
	value, offset := s.write(t, 12)
	request := testbed.FetchRequest(version, s.topic, 0, offset)
	topic := wantFetched(t, s.broker(t, s.leader), request, value)
	s.wantTopic(t, topic.Topic, topic.TopicID, version >= 13)

	misdirected := testbed.MustAsk[*kmsg.FetchResponse](t, s.bystander(t), request)
	wantCode(t, kerr.ErrorForCode(misdirected.Topics[0].Partitions[0].ErrorCode), kerr.NotLeaderForPartition)
	if version >= 16 {
		want(t, "the number of hints", len(misdirected.Brokers), 1)
		s.wantAddress(t, s.leader, misdirected.Brokers[0].Host, misdirected.Brokers[0].Port)
	}
}

func (s *sweep) listOffsets(t *testing.T, version int16) {
	_, offset := s.write(t, 12)
	const latest = -1
	topic := testbed.MustAsk[*kmsg.ListOffsetsResponse](t, s.broker(t, s.leader), &kmsg.ListOffsetsRequest{
		Version: version, ReplicaID: -1, TimeoutMillis: 30000,
		Topics: []kmsg.ListOffsetsRequestTopic{{
			Topic:      s.topic.Name,
			Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: latest}},
		}},
	}).Topics[0]
	wantNoError(t, topic.Partitions[0].ErrorCode)
	want(t, "the topic", topic.Topic, s.topic.Name)
	want(t, "the end offset", topic.Partitions[0].Offset, offset+1)
}

func (s *sweep) offsetForLeaderEpoch(t *testing.T, version int16) {
	_, offset := s.write(t, 12)
	topic := testbed.MustAsk[*kmsg.OffsetForLeaderEpochResponse](t, s.broker(t, s.leader), &kmsg.OffsetForLeaderEpochRequest{
		Version: version, ReplicaID: -1,
		Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
			Topic:      s.topic.Name,
			Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1, LeaderEpoch: 0}},
		}},
	}).Topics[0]
	wantNoError(t, topic.Partitions[0].ErrorCode)
	want(t, "the topic", topic.Topic, s.topic.Name)
	want(t, "the end of the first epoch", topic.Partitions[0].EndOffset, offset+1)
}
