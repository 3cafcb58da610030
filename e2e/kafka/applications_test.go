//go:build e2e

package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func TestEveryKindOfProducerIsReadBack(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, s *scenario, open func(role) client) {
		var sent []string
		for _, delivery := range []delivery{plain, idempotent, unacknowledged} {
			producer := open(role{subscription: s.acme, delivery: delivery})
			// The second write shows that the first, answered or not, left the connection in order.
			sent = slices.Concat(sent, sendNew(t, producer, orders, 20), sendNew(t, producer, orders, 20))
		}

		wantRead(t, sent, open(role{subscription: s.acme, group: "readers", topic: orders}))
		wantSame(t, "records in the source topic", s.storedOrders(t, len(sent)), sent)
	})
}

func TestAConsumerGroupRebalances(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, s *scenario, open func(role) client) {
		producer := openFranz(t, s.front.Bootstrap(), role{subscription: s.globex, delivery: idempotent})
		share := func(members ...client) {
			t.Helper()
			awaitSharing(t, members)
			wantRead(t, sendNew(t, producer, orders, 5), members...)
			for _, member := range members {
				testbed.Must(t, member.commitOffsets())
			}
		}
		member := role{subscription: s.acme, group: "readers", topic: orders}

		first := open(member)
		share(first)
		second := open(member)
		share(first, second)
		testbed.Must(t, first.leave())
		share(second)

		wantSame(t, "offsets in Kafka", s.committed(t, s.acme, "readers"), everyPartition("orders:%d=15"))

		// The broker reads these bytes to decide which offsets may expire.
		groups, err := cluster.Admin.DescribeGroups(testbed.Context(t), realID(s.acme, "readers"))
		testbed.Must(t, err)
		described := groups[realID(s.acme, "readers")]
		wantSame(t, "the subscription that Kafka sees", described.JoinTopics(), []string{s.sources[orders].Name})
		wantSame(t, "the assignment that Kafka sees", described.AssignedPartitions().Topics(), []string{s.sources[orders].Name})
	})
}

// awaitSharing waits until every member has partitions of orders, and every partition has one member.
func awaitSharing(t *testing.T, members []client) {
	t.Helper()
	testbed.Eventually(t, func() error {
		var assignments [][]string
		for _, member := range members {
			again, err := member.poll()
			testbed.Must(t, err)
			wantSame(t, "records after the committed offsets", again, nil)
			assignment, err := member.assignment()
			testbed.Must(t, err)
			assignments = append(assignments, assignment)
		}
		all := slices.Sorted(slices.Values(slices.Concat(assignments...)))
		idle := slices.ContainsFunc(assignments, func(assignment []string) bool { return len(assignment) == 0 })
		if idle || !slices.Equal(all, everyPartition("orders:%d")) {
			return fmt.Errorf("the assignments are %q", assignments)
		}
		return nil
	})
}

func TestOnlyACommittedTransactionIsReadAndMovesOffsets(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, s *scenario, open func(role) client) {
		supplier := openFranz(t, s.front.Bootstrap(), role{subscription: s.globex, delivery: idempotent})
		worker := open(role{subscription: s.acme, delivery: transactional, transactionalID: "billing", group: "billing", topic: invoices})
		transact := func(commit bool) []string {
			t.Helper()
			wantRead(t, sendNew(t, supplier, invoices, 2), worker)
			testbed.Must(t, worker.begin())
			written := sendNew(t, worker, orders, 4)
			testbed.Must(t, worker.end(commit))
			wantSame(t, "offsets in Kafka", s.committed(t, s.acme, "billing"), everyPartition("invoices:%d=2"))
			return written
		}

		committed := transact(true)
		aborted := transact(false)
		// A consumer that has read these has passed the aborted records.
		later := sendNew(t, supplier, orders, 1)

		wantRead(t, slices.Concat(committed, later), open(role{subscription: s.acme, group: "auditors", topic: orders}))
		all := slices.Concat(committed, aborted, later)
		wantSame(t, "records in the source topic", s.storedOrders(t, len(all)), all)
	})
}

// storedOrders reads at least count records straight from the source of orders, aborted ones included.
func (s *scenario) storedOrders(t *testing.T, count int) []string {
	t.Helper()
	reader := &franzClient{ctx: t.Context(), client: cluster.Client(t, kgo.ConsumeTopics(s.sources[orders].Name))}
	var records []string
	testbed.Eventually(t, func() error {
		polled, err := reader.poll()
		testbed.Must(t, err)
		records = append(records, polled...)
		if len(records) < count {
			return fmt.Errorf("the source topic holds %d records, want %d", len(records), count)
		}
		return nil
	})
	return records
}
