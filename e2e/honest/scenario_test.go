//go:build e2e

// Package honest shows that large and busy clients meet no limit under the default settings.
package honest

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

const subscription, topic, source = "acme", "orders", "internal.orders"

// A scenario is one broker with Kafka's own intervals, and a gateway with one topic. When its test ends, the subscription
// must have met no limit.
type scenario struct {
	t       *testing.T
	cluster *testbed.Kafka
	ports   testbed.Ports
	admin   string
}

func newScenario(t *testing.T, partitions int32) *scenario {
	testbed.AllowOpenFiles(t, 16_000)
	s := &scenario{t: t, ports: testbed.NewPorts(t), admin: testbed.Loopback(testbed.FreePorts(t, 1))}
	s.cluster = testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Properties: []string{
		"group.initial.rebalance.delay.ms=3000", "group.consumer.heartbeat.interval.ms=5000", "log.retention.check.interval.ms=300000",
		// A commit of 10,000 offsets is one batch of over 1 MB.
		"message.max.bytes=8388608",
	}})
	s.createTopic(partitions)
	testbed.RunRendered(t, testbed.Config{
		Cluster: s.cluster.Settings(testbed.Plaintext), Listener: s.ports.Listener(),
		Group:         testbed.Object{"admin": testbed.Object{"bind": s.admin, "socket": testbed.SocketPath(t)}},
		VirtualTopics: map[string]string{topic: source},
		Subscriptions: map[string]testbed.Grants{subscription: testbed.Both(topic)},
	})
	testbed.Eventually(t, func() error { return testbed.Ready(s.admin) })
	t.Cleanup(s.wantNoLimitMet)
	return s
}

// createTopic adds the partitions in steps, since a controller takes at most 10,000 changes in a request.
func (s *scenario) createTopic(partitions int32) {
	const step = 2500
	s.cluster.CreateTopic(s.t, source, min(partitions, step), 1)
	for have := step; have < int(partitions); have += step {
		added, err := s.cluster.Admin.UpdatePartitions(testbed.Context(s.t), min(have+step, int(partitions)), source)
		testbed.Must(s.t, errors.Join(err, added.Error()))
	}
	testbed.Eventually(s.t, func() error {
		ends, err := s.cluster.Admin.ListEndOffsets(testbed.Context(s.t), source)
		if len(ends[source]) < int(partitions) {
			return errors.Join(err, errors.New("some partitions are unknown"))
		}
		return errors.Join(err, ends.Error())
	})
}

func (s *scenario) wantNoLimitMet() {
	metrics, err := testbed.ReadMetrics(s.admin)
	testbed.Must(s.t, err)
	if met := metrics.LimitsMet(subscription); met != nil {
		s.t.Errorf("the subscription met %v", met)
	}
}

// newClient has franz-go's defaults, but for the Java client's shorter wait in a fetch. The caller closes it.
func (s *scenario) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(s.ports.Bootstrap()), testbed.As(testbed.Plain, subscription).Option(), kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}, options...)...)
	testbed.Must(s.t, err)
	return client
}

// store writes a record to each partition, straight at the broker.
func (s *scenario) store(partitions int32) {
	client := s.cluster.Client(s.t, kgo.DisableIdempotentWrite())
	defer client.Close()
	var records []*kgo.Record
	for partition := range partitions {
		records = append(records, &kgo.Record{Topic: source, Partition: partition})
	}
	testbed.Must(s.t, client.ProduceSync(testbed.Context(s.t), records...).FirstErr())
}
