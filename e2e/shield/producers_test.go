//go:build e2e

package shield

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// records is how many a well-behaved producer writes in each test.
const records = 20

// A writer is a well-behaved producer of numbered records.
type writer struct {
	hostile.Producer

	t     *testing.T
	conn  *testbed.Conn
	topic string
}

// forEachKind runs a test with an idempotent producer, and with one inside a transaction.
func forEachKind(t *testing.T, test func(t *testing.T, newID func() *string)) {
	t.Run("idempotent", func(t *testing.T) { test(t, func() *string { return nil }) })
	t.Run("transactional", func(t *testing.T) { test(t, func() *string { return new(uniqueName()) }) })
}

func newWriter(t *testing.T, conn *testbed.Conn, topic string, transactionalID *string) *writer {
	producer, err := hostile.InitProducer(conn, transactionalID)
	testbed.Must(t, err)
	return &writer{Producer: producer, t: t, conn: conn, topic: topic}
}

func (w *writer) write() {
	w.t.Helper()
	testbed.Must(w.t, w.Write(w.conn, w.topic, fmt.Sprint("record ", w.Sequence)))
}

// finish commits, and returns how many of its records the source has. None may be there twice.
func (w *writer) finish(source string) int {
	w.t.Helper()
	if w.TransactionalID != nil {
		testbed.Must(w.t, w.Commit(w.conn))
	}
	own := slices.DeleteFunc(cluster.Values(w.t, source), func(value string) bool { return value == forged })
	if len(slices.Compact(slices.Sorted(slices.Values(own)))) != len(own) {
		w.t.Errorf("a record is stored twice: %q", own)
	}
	return len(own)
}

const forged = "forged"

// writeBesideForger has the forger send each batch after the first before the writer does: with the id that the writer
// was given, and with the one that the broker has stored. It returns the forger's answers.
func (w *writer) writeBesideForger(forger *writer, storedID int64) (answers []error) {
	for w.Sequence < records {
		for _, id := range []int64{w.ID, storedID} {
			copied := hostile.Producer{ID: id, Epoch: w.Epoch, Sequence: w.Sequence, TransactionalID: forger.TransactionalID}
			answers = append(answers, copied.Write(forger.conn, forger.topic, forged))
		}
		w.write()
	}
	return answers
}

func TestAForgedProducerIDLosesRecordsWithNoGateway(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, newID func() *string) {
		source := sourceOf(uniqueName())
		cluster.CreateTopic(t, source, 1, 1)
		neighbour := newWriter(t, cluster.Connect(t), source, newID())
		neighbour.write()

		neighbour.writeBesideForger(newWriter(t, cluster.Connect(t), source, newID()), neighbour.ID)

		if stored := neighbour.finish(source); stored != 1 {
			t.Errorf("%d of %d acknowledged records are stored, want only the first", stored, records)
		}
	})
}

func TestAForgedProducerIDLosesNoRecord(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	for _, route := range []struct {
		name           string
		forgersGateway int
		restart        bool
	}{{"one gateway", 0, false}, {"two gateways", 1, false}, {"a restart", 0, true}} {
		t.Run(route.name, func(t *testing.T) {
			forEachKind(t, func(t *testing.T, newID func() *string) {
				topic := p.newTopic(t)
				neighbour := newWriter(t, p.connect(t, 0, p.neighbour), topic, newID())
				neighbour.write()
				if route.restart {
					p.restart(0)
					neighbour.conn = p.connect(t, 0, p.neighbour)
				}
				forger := newWriter(t, p.connect(t, route.forgersGateway, p.mallory), topic, newID())

				answers := neighbour.writeBesideForger(forger, storedProducer(t, sourceOf(topic)).ProducerID)

				if stored := neighbour.finish(sourceOf(topic)); stored != records {
					t.Errorf("%d of %d acknowledged records are stored", stored, records)
				}
				for _, answer := range answers {
					if forger.TransactionalID != nil && !errors.Is(answer, kerr.InvalidProducerIDMapping) {
						t.Fatalf("a forged batch got %v, want %v", answer, kerr.InvalidProducerIDMapping)
					}
				}
			})
		})
	}
}

// A producer that ran before an upgrade has such an id.
func TestAProducerIDThatABrokerIssuedDirectlyWorksThroughAGateway(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	forEachKind(t, func(t *testing.T, newID func() *string) {
		topic := p.newTopic(t)
		id := newID()
		var idInKafka *string
		if id != nil {
			idInKafka = new("hg." + p.neighbour + "." + *id)
		}
		w := newWriter(t, cluster.Connect(t), sourceOf(topic), idInKafka)
		for range records / 2 {
			w.write()
		}

		w.topic, w.TransactionalID = topic, id
		for i := range records / 2 {
			w.conn = p.connect(t, i%2, p.neighbour)
			w.write()
		}

		if stored := w.finish(sourceOf(topic)); stored != records {
			t.Errorf("%d of %d acknowledged records are stored", stored, records)
		}
	})
}
