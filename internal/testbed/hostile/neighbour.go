package hostile

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	// pace is the neighbour's interval between writes.
	pace            = 4 * time.Millisecond
	neighboursValue = "the neighbour's"
)

// The Neighbour is an honest subscription. Its idempotent producer writes one record at a time on one connection, and
// gives up at the first error.
type Neighbour struct {
	Subscription string

	scene   *Scene
	conn    *testbed.Conn
	cancel  context.CancelFunc
	writing sync.WaitGroup

	mu        sync.Mutex
	next      Producer
	latencies []time.Duration
	failure   error
}

func startNeighbour(s *Scene) *Neighbour {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	n := &Neighbour{Subscription: s.neighbourName(), scene: s, cancel: cancel}
	testbed.Eventually(s.t, func() (err error) {
		n.conn, err = s.Dial(n.Subscription)
		return err
	})
	s.t.Cleanup(func() {
		cancel()
		_ = n.conn.Close()
	})
	var err error
	n.next, err = InitProducer(n.conn, nil)
	testbed.Must(s.t, err)
	n.write()
	n.writing.Go(func() {
		ticks := time.NewTicker(pace)
		defer ticks.Stop()
		for ; n.Failure() == nil && ctx.Err() == nil; <-ticks.C {
			n.write()
		}
	})
	return n
}

func (n *Neighbour) write() {
	producer, start := n.producer(), time.Now()
	err := errors.Join(n.conn.SetDeadline(start.Add(testbed.Timeout)), producer.Write(n.conn, SharedTopic, neighboursValue))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.next, n.failure, n.latencies = producer, err, append(n.latencies, time.Since(start))
}

// Failure returns the error on which the producer has given up, if it has.
func (n *Neighbour) Failure() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failure
}

func (n *Neighbour) producer() Producer {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.next
}

// Acknowledged counts the records so far.
func (n *Neighbour) Acknowledged() int { return int(n.producer().Sequence) }

// TakeLatencies returns those of the writes since the last call.
func (n *Neighbour) TakeLatencies() (latencies []time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	latencies, n.latencies = n.latencies, nil
	return latencies
}

// Visit does on a new connection what needs a share of each thing that a hostile client can use up.
func (n *Neighbour) Visit() error {
	conn, err := n.scene.Dial(n.Subscription)
	if err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	defer conn.Close()
	for _, request := range visit() {
		if err := Try(conn, request); err != nil {
			return fmt.Errorf("%s: %w", kmsg.NameForKey(request.Key()), err)
		}
	}
	return nil
}

func visit() []kmsg.Request {
	return []kmsg.Request{
		testbed.MetadataRequest(12, SharedTopic),
		fetchFromStart(storedTopic),
		Commit("visit", 1, ""),
		OpenShareSession("shared-visit"),
		Producer{ID: rand.Int64N(1 << 40)}.Produce(SharedTopic, 1, "a new producer's"),
	}
}

// Stop returns when the last write is answered, with the producer's failure.
func (n *Neighbour) Stop() error {
	n.cancel()
	n.writing.Wait()
	return n.Failure()
}

// Stored counts the producer's records in Kafka.
func (n *Neighbour) Stored() (stored int) {
	for _, value := range n.scene.cluster.Values(n.scene.t, n.scene.Source(SharedTopic)) {
		if value == neighboursValue {
			stored++
		}
	}
	return stored
}
