//go:build e2e

package restrictions

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/headgate/headgate/internal/testbed"
)

// librdkafka reports a write with acks=0 as delivered once a connection that it takes for healthy has accepted the bytes.
func TestLibrdkafkaLosesNoWriteWithNoAcksAtAConnectionLimit(t *testing.T) {
	t.Parallel()
	const limit, records = 3, 100
	s := planScenario(t, testbed.Object{"connection": testbed.Object{"perSubLimit": limit, "closeDelayMs": 500, "closeJitterMs": 0}})
	s.cluster = testbed.StartFake(t, 2, kfake.SeedTopics(2, sourceTopic))
	for broker := range int32(2) {
		testbed.Must(t, s.cluster.MoveTopicPartition(sourceTopic, broker, broker))
	}
	s.config.Cluster = s.cluster.Settings()
	s.start(t, testbed.Run)
	producer := testbed.Launch(t, testbed.Librdkafka(t)...).Connect(t, "bootstrap.servers="+s.front.Bootstrap(), "security.protocol=SASL_PLAINTEXT",
		"sasl.mechanism="+testbed.Plain, "sasl.username="+acme.Username, "sasl.password="+acme.Password, "reconnect.backoff.max.ms=200")
	producer.MustCall(t, "producer", "acks=0")
	testbed.Must(t, producer.Send(virtualTopic, []string{"0:a record"}))
	s.awaitStored(t, 1)

	// The producer knows the other partition's leader, so it writes there as soon as it is connected.
	var others []*testbed.Conn
	for conn := s.connect(t, home); conn.Authenticate(acme, 1) == nil && produce(conn) == nil; conn = s.connect(t, home) {
		others = append(others, conn)
	}
	stored := func() int64 { return s.cluster.PartitionInfo(sourceTopic, 1).HighWatermark }
	outcome := make(chan error, 1)
	go func() { outcome <- producer.Send(virtualTopic, slices.Repeat([]string{"1:a record"}, records)) }()
	select {
	case err := <-outcome:
		t.Fatalf("past the limit, the writes ended with %v, and %d of %d are stored", err, stored(), records)
	case <-time.After(3 * time.Second):
	}

	for _, conn := range others {
		testbed.Must(t, conn.Close())
	}
	testbed.Must(t, <-outcome)
	testbed.Eventually(t, func() error {
		if stored() != records {
			return fmt.Errorf("%d of %d are stored", stored(), records)
		}
		return nil
	})
}
