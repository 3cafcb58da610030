//go:build e2e

package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// The virtual topics of every scenario.
const (
	// orders has a replica on every broker.
	orders = "orders"
	// invoices has one replica, so that two brokers do not hold it.
	invoices = "invoices"
	// drafts is a prefix, under which there is no topic.
	drafts = "drafts.*"

	partitions = 3
)

// A scenario is a gateway that clients reach over TLS, through a tap. When the test ends, what they were sent is searched for real names.
type scenario struct {
	config  testbed.Config
	gateway *testbed.Gateway
	tap     *testbed.Tap
	// Clients dial front, where the tap is. The gateway is bound to back.
	front, back testbed.Ports

	// sourcePrefix and a virtual topic's name make its source's name.
	sourcePrefix string
	sources      map[string]testbed.Topic
	// The two subscriptions have the same grants.
	acme, globex string
}

var scenarios int

func startScenario(t *testing.T) *scenario {
	t.Helper()
	s := planScenario(t)
	s.start(t)
	return s
}

// planScenario creates the topics, and leaves the configuration open to changes until start.
func planScenario(t *testing.T) *scenario {
	t.Helper()
	scenarios++
	s := &scenario{
		front: testbed.NewPorts(t), back: testbed.NewPorts(t),
		sourcePrefix: fmt.Sprintf("private%d.", scenarios), sources: map[string]testbed.Topic{},
		acme: fmt.Sprint("acme", scenarios), globex: fmt.Sprint("globex", scenarios),
	}
	for virtual, replicas := range map[string]int16{orders: brokers, invoices: 1} {
		name := s.sourcePrefix + virtual
		s.sources[virtual] = testbed.Topic{Name: name, ID: cluster.CreateTopic(t, name, partitions, replicas)}
	}
	grants := testbed.Both(orders, invoices, drafts)
	s.config = testbed.Config{
		Listener:      testbed.With(s.back.ListenerBehind(s.front), testbed.Object{"tls": cluster.Authority.Settings("127.0.0.1")}),
		VirtualTopics: map[string]string{orders: s.sourcePrefix + orders, invoices: s.sourcePrefix + invoices, drafts: s.sourcePrefix + drafts},
		Subscriptions: map[string]testbed.Grants{s.acme: grants, s.globex: grants},
	}
	return s
}

// planSuperuserScenario is for tests of what the gateway itself refuses or hides, where the broker's ACLs must not help.
func planSuperuserScenario(t *testing.T) *scenario {
	t.Helper()
	s := planScenario(t)
	s.config.Cluster = cluster.Settings(testbed.Plaintext)
	return s
}

func startSuperuserScenario(t *testing.T) *scenario {
	t.Helper()
	s := planSuperuserScenario(t)
	s.start(t)
	return s
}

// run starts the gateway with no tap. Unless the test has chosen its Kafka user, that has exactly the ACLs that
// `headgate validate` prints.
func (s *scenario) run(t *testing.T) {
	t.Helper()
	if s.config.Cluster == nil {
		s.config = cluster.WithPrintedACLs(t, s.config)
	}
	s.gateway = testbed.Run(t, s.config)
}

func (s *scenario) start(t *testing.T) {
	t.Helper()
	s.run(t)
	s.tap = testbed.NewTap(t, cluster.Authority)
	s.tap.ForwardPorts(s.front, s.back)
	t.Cleanup(func() { s.wantNothingLeaked(t) })
}

// franz returns a plain franz-go client of a subscription.
func (s *scenario) franz(t *testing.T, subscription string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return testbed.NewClient(t, s.front.Bootstrap(), append(options, franzAccess(subscription)...)...)
}

// authenticate opens a bare connection as acme.
func (s *scenario) authenticate(t *testing.T, address string) *testbed.Conn {
	t.Helper()
	conn := testbed.Connect(t, address, cluster.Authority.TLS())
	testbed.Must(t, conn.Authenticate(testbed.As(testbed.ScramSHA256, s.acme), 1))
	return conn
}

// realID is what Kafka calls a subscription's consumer group or transactional id.
func realID(subscription, id string) string { return "hg." + subscription + "." + id }

// committed asks Kafka itself for a consumer group's offsets, as topic:partition=offset under the virtual names.
func (s *scenario) committed(t *testing.T, subscription, group string) []string {
	t.Helper()
	awaitMarkers(t)
	offsets, err := cluster.Admin.FetchOffsets(kadm.RequireStable(testbed.Context(t)), realID(subscription, group))
	testbed.Must(t, err)
	var found []string
	for _, offset := range offsets.Sorted() {
		testbed.Must(t, offset.Err)
		virtual, ok := strings.CutPrefix(offset.Topic, s.sourcePrefix)
		if !ok {
			t.Fatalf("Kafka holds an offset for %q, which is no source topic", offset.Topic)
		}
		found = append(found, fmt.Sprintf("%s:%d=%d", virtual, offset.Partition, offset.At))
	}
	return found
}

// awaitMarkers waits until every ended transaction has taken effect, which Kafka sees to only after it has answered EndTxn.
func awaitMarkers(t *testing.T) {
	t.Helper()
	ctx := testbed.Context(t)
	testbed.Eventually(t, func() error {
		ending, err := cluster.Admin.ListTransactions(ctx, nil, []string{"PrepareCommit", "PrepareAbort"})
		if len(ending) > 0 {
			return fmt.Errorf("the transactions %q are still ending", ending.TransactionalIDs())
		}
		return err
	})
}

// everyPartition formats each partition's number.
func everyPartition(format string) []string {
	var all []string
	for partition := range partitions {
		all = append(all, fmt.Sprintf(format, partition))
	}
	return all
}

// wantSame ignores order, but not repeats.
func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func want[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// awaitCoordinator waits until Kafka serves a consumer group, which takes a while after the first mention of any.
func awaitCoordinator(t *testing.T, realGroup string) {
	t.Helper()
	ctx := testbed.Context(t)
	testbed.Eventually(t, func() error {
		_, err := cluster.Admin.FetchOffsets(ctx, realGroup)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
}

// lookUp returns a virtual topic as clients know it, and the leader of its partition 0.
func (s *scenario) lookUp(t *testing.T, virtual string) (topic testbed.Topic, leader int32) {
	t.Helper()
	conn := s.authenticate(t, s.front.Bootstrap())
	found := testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(12, virtual)).Topics[0]
	wantNoError(t, found.ErrorCode)
	first := slices.IndexFunc(found.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == 0 })
	return testbed.Topic{Name: virtual, ID: found.TopicID}, found.Partitions[first].Leader
}

// label is the part of a topic that a version puts on the wire.
func label(topic testbed.Topic, byID bool) string {
	if byID {
		return idText(topic)
	}
	return topic.Name
}

func wantNoError(t *testing.T, codes ...int16) {
	t.Helper()
	for _, code := range codes {
		testbed.Must(t, kerr.ErrorForCode(code))
	}
}

func wantCode(t *testing.T, got error, want *kerr.Error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
