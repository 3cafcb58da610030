package restrictions

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	messagesPerSecond = 100
	records           = 300
	batchRecords      = 10
	// minTime allows for the unused rate that is kept, and for a last batch on each connection that is not charged yet.
	minTime = 2 * time.Second
)

func startScenarioWithQuota(t *testing.T) *scenario {
	t.Helper()
	s := planScenario(t, testbed.Object{})
	s.config.Quotas = map[string]testbed.Object{virtualTopic: {"messagesPerSecond": messagesPerSecond}}
	return s.start(t, testbed.Run)
}

func writeBatches(t *testing.T, client *kgo.Client, batches int) (err error) {
	t.Helper()
	for range batches {
		batch := make([]*kgo.Record, batchRecords)
		for i := range batch {
			batch[i] = kgo.StringRecord("a record")
		}
		err = errors.Join(err, client.ProduceSync(testbed.Context(t), batch...).FirstErr())
	}
	return err
}

func TestASubscriptionsConnectionsShareItsQuota(t *testing.T) {
	t.Parallel()
	const producers = 3
	s := startScenarioWithQuota(t)
	start := time.Now()
	testbed.Must(t, errors.Join(concurrently(producers, func(int) error {
		return writeBatches(t, s.client(t, home, acme), records/batchRecords/producers)
	})...))
	wantAtLeast(t, "producing", start, minTime)

	consumer := s.client(t, home, acme, kgo.ConsumeTopics(virtualTopic))
	start = time.Now()
	for read := 0; read < records; {
		fetches := consumer.PollFetches(testbed.Context(t))
		testbed.Must(t, fetches.Err())
		read += fetches.NumRecords()
	}
	wantAtLeast(t, "consuming", start, minTime)
}

func TestAProducerOverItsQuotaIsToldAThrottleTime(t *testing.T) {
	t.Parallel()
	conn := startScenarioWithQuota(t).authenticate(t, acme)
	batch := testbed.Batch(make([][]byte, 20*messagesPerSecond)...)

	response := testbed.MustAsk[*kmsg.ProduceResponse](t, conn, testbed.ProduceRequest(version, testbed.Topic{Name: virtualTopic}, 0, batch))

	if told := time.Duration(response.ThrottleMillis) * time.Millisecond; told < 15*time.Second || told > 20*time.Second {
		t.Errorf("after 20 seconds' worth, the throttle time is %v", told)
	}
}

func TestWritesWithAcks0AreThrottledAndNoneIsLostWhenTheProducerLeaves(t *testing.T) {
	t.Parallel()
	s := startScenarioWithQuota(t)
	start := time.Now()
	producer := s.client(t, home, acme, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()))

	testbed.Must(t, writeBatches(t, producer, records/batchRecords))
	producer.Close()

	s.awaitStored(t, records)
	wantAtLeast(t, "storing", start, minTime)
}
