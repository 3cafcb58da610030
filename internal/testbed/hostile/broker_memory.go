package hostile

import (
	"encoding/binary"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

var brokerMemoryLoads = []Load{
	{Name: "announced-100MB", Connections: 16, topic: &topic{partitions: 1}, send: announce(100_000_000)},
	{Name: "announced-1MB", Connections: 500, topic: &topic{partitions: 1}, send: announce(1_000_000)},
	{Name: "repeated-offsets", Connections: 2, send: withOffsets(1, 65_000, (*client).flood)},
	{Name: "invalid-records", Connections: 2, send: sendInvalidRecords, topic: &topic{
		partitions: compactedPartitions, settings: map[string]*string{"cleanup.policy": new("compact")},
	}},
}

// announce sends the start of a Produce of that size, which a broker allocates at once.
func announce(size int) func(*client) error {
	return func(c *client) error {
		head := Batch([]byte("the start of a batch")).Encode("none")
		binary.BigEndian.PutUint32(head[batchLengthAt:], uint32(size-batchLengthAt-4))
		if err := c.write(frameWithoutRecords(c.conn, Produce(c.topic, 1, nil), size), head); err != nil {
			return err
		}
		return c.awaitClose()
	}
}

const batchLengthAt = 8

// frameWithoutRecords returns a request's frame up to the records of its last partition, which it says have that size.
func frameWithoutRecords(conn *testbed.Conn, request *kmsg.ProduceRequest, size int) []byte {
	// At this version the records come last, after a length of four bytes.
	request.Version = 8
	frame := conn.Frame(request)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4+size))
	binary.BigEndian.PutUint32(frame[len(frame)-4:], uint32(size))
	return frame
}

const compactedPartitions = 40

// keyless is a batch of records without keys. It fits a broker's limit of 1 MB, and compresses so that a request for all partitions stays small.
var keyless = sync.OnceValue(func() []byte { return Batch(make([][]byte, 100_000)...).Encode("zstd") })

// sendInvalidRecords has a broker write a message about each of four million records, since compaction needs keys.
func sendInvalidRecords(c *client) error {
	return c.flood(Produce(c.topic, compactedPartitions, keyless()))
}
