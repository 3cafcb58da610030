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

// The Neighbour is a well-behaved subscription that shares the gateway with the hostile ones.
// Its idempotent producer writes one record at a time on one connection, and
// gives up at the first error.
type Neighbour struct {
	Subscription string

	scenario *Scenario
	conn     *testbed.Conn
	cancel   context.CancelFunc
	writing  sync.WaitGroup

	mu        sync.Mutex
	next      Producer
	latencies []time.Duration
	failure   error
}

func startNeighbour(s *Scenario) *Neighbour {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	n := &Neighbour{Subscription: s.neighbourName(), scenario: s, cancel: cancel}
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
	producer := n.producer()
	start := time.Now()
	err := errors.Join(n.conn.SetDeadline(start.Add(testbed.Timeout)), producer.Write(n.conn, SharedTopic, neighboursValue))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.next = producer
	n.failure = err
	n.latencies = append(n.latencies, time.Since(start))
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

// TakeLatencies returns the latencies of the writes since the last call.
func (n *Neighbour) TakeLatencies() (latencies []time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	latencies, n.latencies = n.latencies, nil
	return latencies
}

// TryNewClient opens a new connection and sends requests that need each resource that a hostile client can use up.
func (n *Neighbour) TryNewClient() error {
	conn, err := n.scenario.Dial(n.Subscription)
	if err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	defer conn.Close()
	for _, request := range newClientRequests() {
		if err := Try(conn, request); err != nil {
			return fmt.Errorf("%s: %w", kmsg.NameForKey(request.Key()), err)
		}
	}
	return nil
}

func newClientRequests() []kmsg.Request {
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
	for _, value := range n.scenario.cluster.Values(n.scenario.t, n.scenario.Source(SharedTopic)) {
		if value == neighboursValue {
			stored++
		}
	}
	return stored
}
