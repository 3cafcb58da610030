package e2e

import (
	"crypto/tls"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	virtualTopic = "orders"
	sourceTopic  = "internal.orders.v3"
	hiddenTopic  = "payroll"
	partitions   = 3

	// These versions name topics, and are the last that do.
	metadataVersion = 12
	produceVersion  = 12
	fetchVersion    = 12
)

var (
	acme   = testbed.As(testbed.ScramSHA256, "acme")
	orders = testbed.Topic{Name: virtualTopic}
)

// startCluster gives partition N of the source topic to broker N, as far as there are brokers.
func startCluster(t *testing.T, brokers int32, options ...kfake.Opt) *testbed.Fake {
	t.Helper()
	cluster := testbed.StartFake(t, int(brokers), append(options, seedTopics())...)
	for partition := range int32(partitions) {
		testbed.Must(t, cluster.MoveTopicPartition(sourceTopic, partition, partition%brokers))
	}
	return cluster
}

func seedTopics() kfake.Opt { return kfake.SeedTopics(partitions, sourceTopic, hiddenTopic) }

// publish gives acme the source topic under its virtual name. It has no close delay, which e2e/restrictions tests.
func publish(cluster, listener testbed.Object) testbed.Config {
	return testbed.Config{
		Cluster:       cluster,
		Listener:      listener,
		Group:         testbed.Object{"security": testbed.Object{"connection": testbed.Object{"closeDelayMs": 0, "closeJitterMs": 0}}},
		VirtualTopics: map[string]string{virtualTopic: sourceTopic},
		Subscriptions: map[string]testbed.Grants{acme.Username: testbed.Both(virtualTopic)},
	}
}

// runGateway puts a plaintext gateway with a port for each broker in front of a cluster.
func runGateway(t *testing.T, cluster testbed.Object) (*testbed.Gateway, testbed.Ports) {
	t.Helper()
	ports := testbed.NewPorts(t)
	return testbed.Run(t, publish(cluster, ports.Listener())), ports
}

func authenticate(t *testing.T, address string, config *tls.Config) *testbed.Conn {
	t.Helper()
	conn := testbed.Connect(t, address, config)
	testbed.Must(t, conn.Authenticate(acme, 1))
	return conn
}

// roundTrip has a real client write to and read from every partition.
func roundTrip(t *testing.T, bootstrap string, options ...kgo.Opt) {
	t.Helper()
	testbed.RoundTrip(t, testbed.NewClient(t, bootstrap, append(options, acme.Option())...), virtualTopic, partitions)
}

// produce succeeds only on the partition's leader, and so tells which broker a connection has reached.
func produce(conn *testbed.Conn, partition int32, value []byte) error {
	return conn.Produce(testbed.ProduceRequest(produceVersion, orders, partition, testbed.Batch(value)))
}

func askMetadata(t *testing.T, conn *testbed.Conn) *kmsg.MetadataResponse {
	t.Helper()
	return testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(metadataVersion, virtualTopic))
}
