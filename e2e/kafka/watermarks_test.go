//go:build e2e

package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

func TestLibrdkafkaKeepsItsHighWatermarkWhileItIsThrottled(t *testing.T) {
	const topic, written = "throttled", 40
	s := planScenario(t)
	source := s.sourcePrefix + topic
	cluster.CreateTopic(t, source, 1, 1)
	leader := connectToLeader(t, source)
	for range written {
		testbed.Must(t, leader.Produce(testbed.ProduceRequest(12, testbed.Topic{Name: source}, 0, testbed.Batch([]byte(randomText(10_000))))))
	}
	s.config.VirtualTopics[topic] = source
	s.config.Subscriptions[s.acme] = testbed.Both(topic)
	s.config.Quotas = map[string]testbed.Object{topic: {"bytesPerSecond": 1000}}
	s.start(t)

	consumer := launchLibrdkafka(t)(t, s.front.Bootstrap(), role{subscription: s.acme, group: "readers", topic: topic}).(drivenClient)
	testbed.Eventually(t, func() error {
		if records, err := consumer.poll(); len(records) == 0 {
			return fmt.Errorf("no record yet: %w", err)
		}
		return nil
	})
	// The first record uses ten seconds of the quota.
	for range 6 {
		time.Sleep(500 * time.Millisecond)
		wantSame(t, "high watermarks", consumer.MustCall(t, "watermarks"), []string{fmt.Sprint("0:", written)})
	}
}
