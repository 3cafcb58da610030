//go:build e2e

package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
)

func TestNoAcknowledgedRecordIsLostToFaultsUnderLoad(t *testing.T) {
	s := startScenario(t)
	load := startLoad(t, s)

	for _, fault := range []struct {
		name  string
		cause func()
	}{
		{"a leader move", func() { moveLeaders(t, s.sources[orders].Name) }},
		{"a broker's shutdown", func() { cluster.StopBroker(2) }},
		{"the broker's return", func() { cluster.StartBroker(2) }},
		{"a second leader move", func() { moveLeaders(t, s.sources[orders].Name) }},
		{"a gateway restart", s.gateway.Restart},
	} {
		fault.cause()
		load.awaitProgress(t)
		t.Logf("every client carries on after %s", fault.name)
	}

	sent := load.finish(t)
	wantSame(t, "records in the source topic", s.storedOrders(t, len(sent)), sent)
	t.Logf("%d acknowledged records were stored once each, and read by every library", len(sent))
}

// moveLeaders gives each partition to the next broker.
func moveLeaders(t *testing.T, topic string) {
	t.Helper()
	ctx := testbed.Context(t)
	leaders := func() map[int32]int32 {
		metadata := testbed.MustAsk[*kmsg.MetadataResponse](t, testbed.Connect(t, cluster.Address(1, testbed.Plaintext), nil), testbed.MetadataRequest(12, topic))
		leaders := map[int32]int32{}
		for _, partition := range metadata.Topics[0].Partitions {
			leaders[partition.Partition] = partition.Leader
		}
		return leaders
	}

	var assignments kadm.AlterPartitionAssignmentsReq
	var moved kadm.TopicsSet
	wanted := map[int32]int32{}
	for partition := range int32(partitions) {
		leader := leaders()[partition]
		replicas := []int32{leader%brokers + 1, (leader+1)%brokers + 1, leader}
		assignments.Assign(topic, partition, replicas)
		moved.Add(topic, partition)
		wanted[partition] = replicas[0]
	}
	altered, err := cluster.Admin.AlterPartitionAssignments(ctx, assignments)
	testbed.Must(t, errors.Join(err, altered.Error()))

	// A broker that has just come back can lead only once it has caught up.
	testbed.Eventually(t, func() error {
		_, err := cluster.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, moved)
		if now := leaders(); !maps.Equal(now, wanted) {
			return errors.Join(err, fmt.Errorf("the leaders are %v, want %v", now, wanted))
		}
		return nil
	})
}

// A load is an idempotent producer and a consumer of each library, all on one topic.
type load struct {
	// failed ends with the first client's failure.
	failed        context.Context
	stopProducing context.CancelFunc
	producers     sync.WaitGroup

	mu sync.Mutex
	// Both are by library.
	acknowledged map[string][]string
	read         map[string]map[string]bool
}

func startLoad(t *testing.T, s *scenario) *load {
	t.Helper()
	running, stop := context.WithCancel(t.Context())
	clients, failed := errgroup.WithContext(running)
	producing, stopProducing := context.WithCancel(failed)
	l := &load{failed: failed, stopProducing: stopProducing, acknowledged: map[string][]string{}, read: map[string]map[string]bool{}}

	for _, library := range libraries {
		producer := library.open(t, s.front.Bootstrap(), role{subscription: s.acme, delivery: idempotent})
		consumer := library.open(t, s.front.Bootstrap(), role{subscription: s.globex, group: library.name, topic: orders})
		l.producers.Add(1)
		clients.Go(func() error {
			defer l.producers.Done()
			return repeat(producing, library.name+"'s producer", func() error { return l.produce(library.name, producer) })
		})
		clients.Go(func() error {
			return repeat(failed, library.name+"'s consumer", func() error { return l.consume(library.name, consumer) })
		})
	}
	t.Cleanup(func() {
		stop()
		_ = clients.Wait()
	})
	l.awaitProgress(t)
	return l
}

// repeat runs step every 50 ms, which leaves the brokers enough CPU on a small machine.
func repeat(ctx context.Context, who string, step func() error) error {
	pace := time.NewTicker(50 * time.Millisecond)
	defer pace.Stop()
	for ctx.Err() == nil {
		if err := step(); err != nil {
			return fmt.Errorf("%s: %w", who, err)
		}
		<-pace.C
	}
	return nil
}

func (l *load) produce(library string, producer client) error {
	records := newRecords(4)
	if err := producer.send(orders, records); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acknowledged[library] = append(l.acknowledged[library], records...)
	return nil
}

func (l *load) consume(library string, consumer client) error {
	records, err := consumer.poll()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.read[library] == nil {
		l.read[library] = map[string]bool{}
	}
	for _, record := range records {
		l.read[library][record] = true
	}
	return err
}

// awaitProgress waits until every producer has written more, and every consumer has read that.
func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	const more = 120
	before := l.snapshot()
	l.await(t, func() error {
		for _, library := range libraries {
			if len(l.acknowledged[library.name]) < len(before[library.name])+more {
				return fmt.Errorf("%s's producer makes no progress", library.name)
			}
		}
		return nil
	})
	l.awaitAllRead(t)
}

// awaitAllRead returns the records that had been acknowledged when it was called.
func (l *load) awaitAllRead(t *testing.T) []string {
	t.Helper()
	sent := slices.Concat(slices.Collect(maps.Values(l.snapshot()))...)
	l.await(t, func() error {
		for _, library := range libraries {
			for _, record := range sent {
				if !l.read[library.name][record] {
					return fmt.Errorf("%s's consumer has not read %s", library.name, record)
				}
			}
		}
		return nil
	})
	return sent
}

// finish stops the producers, and returns all that they sent once every consumer has read it.
func (l *load) finish(t *testing.T) []string {
	t.Helper()
	l.stopProducing()
	l.producers.Wait()
	return l.awaitAllRead(t)
}

func (l *load) snapshot() map[string][]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acknowledged)
}

func (l *load) await(t *testing.T, check func() error) {
	t.Helper()
	testbed.Eventually(t, func() error {
		testbed.Must(t, context.Cause(l.failed))
		l.mu.Lock()
		defer l.mu.Unlock()
		return check()
	})
}
