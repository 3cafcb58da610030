//go:build e2e

package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A transaction is a transactional producer's identity, with a connection to its coordinator.
type transaction struct {
	id       string
	producer int64
	epoch    int16
	conn     *testbed.Conn
}

func initProducer(t *testing.T, conn *testbed.Conn, version int16, id *string) (response *kmsg.InitProducerIDResponse) {
	t.Helper()
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version, request.TransactionalID, request.TransactionTimeoutMillis = version, id, 60000
	testbed.Eventually(t, func() error {
		response = testbed.MustAsk[*kmsg.InitProducerIDResponse](t, conn, request)
		return retriable(t, response.ErrorCode)
	})
	return response
}

func (s *sweep) newTransaction(t *testing.T, initVersion int16) *transaction {
	t.Helper()
	id := s.newID()
	conn := s.broker(t, s.coordinator(t, 4, transactionCoordinator, id))
	response := initProducer(t, conn, initVersion, &id)
	return &transaction{id: id, producer: response.ProducerID, epoch: response.ProducerEpoch, conn: conn}
}

// inKafka returns the transaction as its coordinator describes it.
func (s *sweep) inKafka(t *testing.T, x *transaction) kadm.DescribedTransaction {
	t.Helper()
	described, err := cluster.Admin.DescribeTransactions(testbed.Context(t), realID(s.acme, x.id))
	testbed.Must(t, err)
	return described[realID(s.acme, x.id)]
}

func (s *sweep) initProducerID(t *testing.T, version int16) {
	x := s.newTransaction(t, version)
	want(t, "the producer id in Kafka", s.inKafka(t, x).ProducerID, x.producer)

	// Had these been given a transactional id, they would share a producer id.
	first := initProducer(t, x.conn, version, nil)
	second := initProducer(t, x.conn, version, nil)
	if first.ProducerID == second.ProducerID {
		t.Errorf("two idempotent producers both got the id %d", first.ProducerID)
	}
}

func (s *sweep) addPartitionsToTxn(t *testing.T, version int16) {
	x := s.newTransaction(t, 4)
	topic := testbed.MustAsk[*kmsg.AddPartitionsToTxnResponse](t, x.conn, &kmsg.AddPartitionsToTxnRequest{
		Version: version, TransactionalID: x.id, ProducerID: x.producer, ProducerEpoch: x.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: s.topic.Name, Partitions: []int32{0}}},
	}).Topics[0]
	wantNoError(t, topic.Partitions[0].ErrorCode)
	want(t, "the topic", topic.Topic, s.topic.Name)
	wantSame(t, "the transaction's topics in Kafka", s.inKafka(t, x).Topics.Topics(), []string{s.sources[s.topic.Name].Name})
	x.commit(t, 3)
}

func (s *sweep) addOffsetsToTxn(t *testing.T, version int16) {
	s.commitOffsetInTransaction(t, version, 3, 3)
}

func (s *sweep) txnOffsetCommit(t *testing.T, version int16) {
	s.commitOffsetInTransaction(t, 3, version, 3)
}

func (s *sweep) endTxn(t *testing.T, version int16) { s.commitOffsetInTransaction(t, 3, 3, version) }

func (s *sweep) commitOffsetInTransaction(t *testing.T, addVersion, commitVersion, endVersion int16) {
	x := s.newTransaction(t, 4)
	g := s.newGroup(t)
	wantNoError(t, testbed.MustAsk[*kmsg.AddOffsetsToTxnResponse](t, x.conn, &kmsg.AddOffsetsToTxnRequest{
		Version: addVersion, TransactionalID: x.id, ProducerID: x.producer, ProducerEpoch: x.epoch, Group: g.id,
	}).ErrorCode)

	topic := testbed.MustAsk[*kmsg.TxnOffsetCommitResponse](t, g.conn, &kmsg.TxnOffsetCommitRequest{
		Version: commitVersion, TransactionalID: x.id, ProducerID: x.producer, ProducerEpoch: x.epoch, Group: g.id, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{
			Topic: s.topic.Name, TopicID: s.topic.ID,
			Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: committedOffset, LeaderEpoch: -1}},
		}},
	}).Topics[0]
	wantNoError(t, topic.Partitions[0].ErrorCode)
	s.wantTopic(t, topic.Topic, topic.TopicID, commitVersion >= 6)

	x.commit(t, endVersion)
	s.wantCommitted(t, g)
}

func (x *transaction) commit(t *testing.T, version int16) {
	t.Helper()
	wantNoError(t, testbed.MustAsk[*kmsg.EndTxnResponse](t, x.conn, &kmsg.EndTxnRequest{
		Version: version, TransactionalID: x.id, ProducerID: x.producer, ProducerEpoch: x.epoch, Commit: true,
	}).ErrorCode)
}
