//go:build e2e

package matrix

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	partitions = 3
	// forbidden exists, but neither a subscription nor the cluster's limited user may touch it.
	forbidden = "payroll"
	// sourcePrefix starts the name of every topic that the limited user may use.
	sourcePrefix = "private."
)

// A scenario is the setup for one check of one client: a new topic, reached through a gateway or directly.
type scenario struct {
	client
	t       *testing.T
	cluster *testbed.Kafka

	bootstrap, username string
	// topic is the client's name for source.
	topic, source string
	// groupPrefix is what Kafka has before the client's name for a consumer group.
	groupPrefix string
	timeout     time.Duration
}

// startCluster gives the limited user the ACLs that match a subscription's grants.
func startCluster(t *testing.T, older bool) *testbed.Kafka {
	cluster := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Older: older})
	cluster.CreateTopic(t, forbidden, 1, 1)
	allow := func() *kadm.ACLBuilder {
		return kadm.NewACLs().Allow("User:" + testbed.LimitedUser).ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	for _, acls := range []*kadm.ACLBuilder{
		allow().Topics(sourcePrefix).Operations(kadm.OpRead, kadm.OpWrite),
		allow().Groups(sourcePrefix, forbidden).Operations(kadm.OpRead),
	} {
		created, err := cluster.Admin.CreateACLs(testbed.Context(t), acls)
		testbed.Must(t, err)
		for _, acl := range created {
			testbed.Must(t, acl.Err)
		}
	}
	return cluster
}

// withoutGateway returns a scenario with no gateway.
func withoutGateway(t *testing.T, cluster *testbed.Kafka, c client) *scenario {
	source := sourcePrefix + rand.Text()
	cluster.CreateTopicWith(t, source, partitions, 1, map[string]*string{"message.timestamp.type": new("LogAppendTime")})
	return &scenario{
		client: c, t: t, cluster: cluster, bootstrap: cluster.Address(1, testbed.SASLOverTLS), username: testbed.LimitedUser,
		topic: source, source: source, timeout: testbed.Timeout,
	}
}

// throughGateway returns a scenario with a gateway of its own, which has the default restrictions. The client must meet no budget.
// The gateway's Kafka user has exactly the ACLs that `headgate validate` prints.
func throughGateway(t *testing.T, cluster *testbed.Kafka, c client, check check) *scenario {
	s := withoutGateway(t, cluster, c)
	ports := testbed.NewPorts(t)
	admin := testbed.Loopback(testbed.FreePorts(t, 1))
	s.bootstrap = ports.Bootstrap()
	s.topic = "orders"
	s.username = "acme-" + rand.Text()
	s.groupPrefix = "hg." + s.username + "."
	config := testbed.Config{
		Listener:      testbed.With(ports.Listener(), testbed.Object{"tls": cluster.Authority.Settings("127.0.0.1")}),
		Group:         testbed.Object{"admin": testbed.Object{"bind": admin}},
		VirtualTopics: map[string]string{s.topic: s.source},
		Quotas:        map[string]testbed.Object{s.topic: check.quota},
		Subscriptions: map[string]testbed.Grants{s.username: testbed.Both(s.topic)},
	}
	if check.configure != nil {
		check.configure(s, &config)
	}
	testbed.Run(t, cluster.WithPrintedACLs(t, config))
	testbed.Eventually(t, func() error { return testbed.Ready(admin) })
	t.Cleanup(func() {
		metrics, err := testbed.ReadMetrics(admin)
		testbed.Must(t, err)
		if met := metrics.BudgetsMet(s.username); len(met) > 0 {
			t.Errorf("the client met %v", met)
		}
	})
	return s
}

// program authenticates with PLAIN and the correct password.
func (s *scenario) program() program { return s.programAs(testbed.As(testbed.Plain, s.username)) }

func (s *scenario) programAs(credential testbed.Credential) program {
	return program{argv: s.command(s.t, s.file), timeout: s.timeout, env: []string{
		"BOOTSTRAP=" + s.bootstrap, "CA_FILE=" + s.cluster.Authority.File,
		"MECHANISM=" + credential.Mechanism, "USERNAME=" + credential.Username, "PASSWORD=" + credential.Password,
	}}
}

// store writes straight to the broker, to every partition, in small batches.
func (s *scenario) store(values []string) {
	client := s.cluster.Client(s.t, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16<<10))
	var records []*kgo.Record
	for i, value := range values {
		records = append(records, &kgo.Record{Topic: s.source, Partition: int32(i % partitions), Value: []byte(value)})
	}
	testbed.Must(s.t, client.ProduceSync(testbed.Context(s.t), records...).FirstErr())
}

// stored reads straight from the broker until it has at least count records.
func (s *scenario) stored(count int) (records []*kgo.Record) {
	client := s.cluster.Client(s.t, kgo.ConsumeTopics(s.source))
	ctx := testbed.Context(s.t)
	defer client.Close()
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			s.t.Fatalf("the broker has %d records of %d: %v", len(records), count, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}

// committed asks the broker how many records the client's group has committed.
func (s *scenario) committed() (records int) {
	offsets, err := s.cluster.Admin.FetchOffsets(testbed.Context(s.t), s.groupPrefix+groupOf(s.topic))
	testbed.Must(s.t, err)
	for _, offset := range offsets[s.source] {
		records += int(max(offset.At, 0))
	}
	return records
}
