package hostile

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A Producer is what an idempotent producer puts in its next batch. A copy can be used to impersonate the producer.
type Producer struct {
	ID       int64
	Epoch    int16
	Sequence int32
	// TransactionalID is nil outside transactions.
	TransactionalID *string
}

// InitProducer asks for a producer id. A transaction gets the longest timeout that a gateway allows by default.
func InitProducer(conn *testbed.Conn, transactionalID *string) (Producer, error) {
	response, err := testbed.Ask[*kmsg.InitProducerIDResponse](conn, &kmsg.InitProducerIDRequest{
		Version: 4, TransactionalID: transactionalID, TransactionTimeoutMillis: int32(5 * time.Minute / time.Millisecond), ProducerID: -1, ProducerEpoch: -1,
	})
	if err != nil {
		return Producer{}, err
	}
	return Producer{ID: response.ProducerID, Epoch: response.ProducerEpoch, TransactionalID: transactionalID}, kerr.ErrorForCode(response.ErrorCode)
}

// Produce returns the request that writes one record to each of a topic's first partitions. At its version a broker
// adds them to the transaction itself.
func (p Producer) Produce(topic string, partitions int, value string) *kmsg.ProduceRequest {
	const transactional = 1 << 4
	b := Batch([]byte(value))
	b.Header.ProducerID, b.Header.ProducerEpoch, b.Header.FirstSequence = p.ID, p.Epoch, p.Sequence
	if p.TransactionalID != nil {
		b.Header.Attributes = transactional
	}
	request := Produce(topic, partitions, b.Encode("none"))
	request.TransactionID = p.TransactionalID
	return request
}

// Write writes one record to a topic's first partition, and moves on to the next sequence if it is acknowledged.
func (p *Producer) Write(conn *testbed.Conn, topic, value string) error {
	err := conn.Produce(p.Produce(topic, 1, value))
	if err == nil {
		p.Sequence++
	}
	return err
}

// Commit ends the open transaction.
func (p Producer) Commit(conn *testbed.Conn) error {
	return Try(conn, &kmsg.EndTxnRequest{Version: 5, TransactionalID: *p.TransactionalID, ProducerID: p.ID, ProducerEpoch: p.Epoch, Commit: true})
}

// Try returns the first error in a request's response, or why there is no response.
func Try(conn *testbed.Conn, request kmsg.Request) error {
	response, err := testbed.Ask[kmsg.Response](conn, request)
	if err != nil {
		return err
	}
	return FirstError(response)
}
