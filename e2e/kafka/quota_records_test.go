//go:build e2e

package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// traffic has an amount for each unit of quota. Bytes are those of whole record batches.
type traffic map[string]float64

func tag(writer string, number int64) string { return fmt.Sprintf("%s/%d/", writer, number) }

func numbered(writer string, number int64) string {
	return (tag(writer, number) + randomText(recordSize))[:recordSize]
}

const backlogWriter = "backlog"

// A backlog is a topic of equal batches that lasts a consumer five minutes.
type backlog struct {
	topic      string
	batchBytes int
}

func storeBacklog(t *testing.T) backlog {
	t.Helper()
	b := backlog{topic: "limited.backlog"}
	cluster.CreateTopic(t, b.topic, 1, 1)
	leader := connectToLeader(t, b.topic)
	values := make([][]byte, recordsPerBatch)
	for batch := range int64(600) {
		for i := range values {
			values[i] = []byte(numbered(backlogWriter, batch*recordsPerBatch+int64(i)))
		}
		request := testbed.ProduceRequest(12, testbed.Topic{Name: b.topic}, 0, testbed.Batch(values...))
		testbed.Must(t, leader.Produce(request))
		b.batchBytes = len(request.Topics[0].Partitions[0].Records)
	}
	return b
}

func (b backlog) traffic(records int64) traffic {
	return traffic{byMessages: float64(records), byBytes: float64(records) * float64(b.batchBytes) / recordsPerBatch}
}

// createTimedTopic has the broker stamp each batch with the time at which it arrives.
func createTimedTopic(t *testing.T, name string) string {
	t.Helper()
	cluster.CreateTopicWith(t, name, 1, 1, map[string]*string{"message.timestamp.type": new("LogAppendTime")})
	return name
}

func connectToLeader(t *testing.T, topic string) *testbed.Conn {
	t.Helper()
	topics, err := cluster.Admin.ListTopics(testbed.Context(t), topic)
	testbed.Must(t, err)
	return testbed.Connect(t, cluster.Address(topics[topic].Partitions[0].Leader, testbed.Plaintext), nil)
}

// storedBetween reads a producing case's topic from Kafka itself, and wants every acknowledged record to be there.
func (c *quotaCase) storedBetween(t *testing.T, start, end time.Time) traffic {
	t.Helper()
	request := testbed.FetchRequest(12, testbed.Topic{Name: c.source}, 0, 0)
	request.Topics[0].Partitions[0].PartitionMaxBytes = request.MaxBytes
	partition := testbed.MustAsk[*kmsg.FetchResponse](t, connectToLeader(t, c.source), request).Topics[0].Partitions[0]

	carried := traffic{}
	for rest := partition.RecordBatches; len(rest) > 0; {
		const beforeLength = 12
		var batch kmsg.RecordBatch
		testbed.Must(t, batch.ReadFrom(rest))
		if at := time.UnixMilli(batch.MaxTimestamp); at.After(start) && at.Before(end) {
			carried[byMessages] += float64(batch.NumRecords)
			carried[byBytes] += float64(beforeLength + batch.Length)
		}
		rest = rest[beforeLength+batch.Length:]
	}

	read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &partition, kgo.DefaultDecompressor(), nil)
	testbed.Must(t, read.Err)
	stored := map[string]bool{}
	for _, record := range read.Records {
		stored[string(record.Value[:strings.LastIndex(string(record.Value), "/")+1])] = true
	}
	for _, a := range c.applications {
		for number := range a.done.Load() {
			if !stored[tag(a.id, number)] {
				t.Fatalf("%s was acknowledged, and is not stored", tag(a.id, number))
			}
		}
	}
	if repeats := len(read.Records) - len(stored); repeats > 0 {
		t.Errorf("%d records are stored twice, so a producer has timed out", repeats)
	}
	return carried
}
