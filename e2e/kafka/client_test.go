//go:build e2e

package kafka

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// A basicClient is one application, in any language. A record is written as partition:value.
type basicClient interface {
	// send returns when every record is acknowledged.
	send(topic string, records []string) error
	// poll waits briefly, and may return nothing.
	poll() ([]string, error)
}

// A client can also manage its offsets and run transactions.
type client interface {
	basicClient
	// assignment lists topic:partition.
	assignment() ([]string, error)
	commitOffsets() error
	begin() error
	// end puts the offsets of all that was polled into the transaction, and commits or aborts it.
	end(commit bool) error
	// leave takes the consumer out of its consumer group.
	leave() error
}

type delivery int

const (
	noProducer delivery = iota
	plain
	idempotent
	unacknowledged
	transactional
)

// A role says what a client does. Every consumer is in a classic consumer group and reads only committed records.
type role struct {
	subscription    string
	delivery        delivery
	transactionalID string
	// batchBytes is the most that the producer puts into a batch, unless it is zero.
	batchBytes int
	// The client consumes topic as a member of group, unless group is empty.
	group, topic string
}

type opener func(t *testing.T, bootstrap string, r role) client

type library struct {
	name string
	// launch starts a process that any number of applications can share.
	launch func(*testing.T) opener
}

var libraries = []library{{"franz-go", func(*testing.T) opener { return openFranz }}, {"Java", launchJava}, {"librdkafka", launchLibrdkafka}}

func (l library) open(t *testing.T, bootstrap string, r role) client {
	t.Helper()
	return l.launch(t)(t, bootstrap, r)
}

// forEachLibrary runs the test for each library, in a scenario of its own.
func forEachLibrary(t *testing.T, test func(t *testing.T, s *scenario, open func(role) client)) {
	t.Helper()
	for _, library := range libraries {
		t.Run(library.name, func(t *testing.T) {
			s := startScenario(t)
			open := library.launch(t)
			test(t, s, func(r role) client { return open(t, s.front.Bootstrap(), r) })
		})
	}
}

// newRecords returns unique records, the same number for each partition.
func newRecords(perPartition int) []string {
	var records []string
	for i := range perPartition * partitions {
		records = append(records, fmt.Sprintf("%d:%s", i%partitions, rand.Text()))
	}
	return records
}

// sendNew returns the records that it has sent.
func sendNew(t *testing.T, producer client, topic string, perPartition int) []string {
	t.Helper()
	records := newRecords(perPartition)
	testbed.Must(t, producer.send(topic, records))
	return records
}

// wantRead polls the consumers until all the records have come, and allows no other record and no repeat.
func wantRead(t *testing.T, records []string, consumers ...client) {
	t.Helper()
	var read []string
	testbed.Eventually(t, func() error {
		for _, consumer := range consumers {
			polled, err := consumer.poll()
			testbed.Must(t, err)
			read = append(read, polled...)
		}
		if slices.ContainsFunc(records, func(record string) bool { return !slices.Contains(read, record) }) {
			return fmt.Errorf("read %q, want %q", read, records)
		}
		return nil
	})
	wantSame(t, "records", read, records)
}
