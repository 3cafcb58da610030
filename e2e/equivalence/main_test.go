//go:build e2e

// Package equivalence compares a gateway with a real Kafka broker that enforces the same rights with ACLs.
package equivalence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// Both sides' clients use the same topic names. At the broker they are real, and at the gateway virtual.
const (
	orders  = "orders"  // may be produced to and consumed
	inbox   = "inbox"   // may only be produced to
	outbox  = "outbox"  // may only be consumed
	absent  = "absent"  // is granted, and does not exist
	theirs  = "theirs"  // is another's
	payroll = "payroll" // is in Kafka, and published by no gateway
	nowhere = "nowhere" // is not granted, and does not exist

	sourcePrefix = "private."
	// ownPrefix starts every consumer group and transactional id, since an ACL needs something to match.
	ownPrefix = "own-"

	acme, globex = "acme", "globex"
	brokerID     = 1
)

var (
	topicsOnBothSides = []string{orders, inbox, outbox, theirs}
	everyTopic        = []string{theirs, orders, payroll, inbox, absent, outbox, nowhere}

	cluster *testbed.Kafka
	ports   testbed.Ports
	// direct is a user of the broker, and gated a subscription with the same rights.
	direct, viaGateway *side
	machines           int
)

// A side is one route to Kafka, direct or through the gateway, with topics of its own.
type side struct {
	name, address string
	user          string
	// topicPrefix and idPrefix turn the client's names into Kafka's.
	topicPrefix, idPrefix string
	// ids are the topics' ids as the client knows them, and realIDs as Kafka does.
	ids, realIDs map[string][16]byte
}

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		setUp(t)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}

func setUp(t testbed.T) {
	cluster = testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Traced: true})
	ports = testbed.NewPorts(t)
	direct = &side{name: "the broker", address: cluster.Address(brokerID, testbed.SASLOverTLS), user: testbed.LimitedUser}
	viaGateway = subscription(acme)
	payrollID := cluster.CreateTopic(t, payroll, 2, 1)
	for _, s := range []*side{direct, viaGateway} {
		s.ids = map[string][16]byte{payroll: payrollID, absent: {1, 1}, nowhere: {2, 2}}
		s.realIDs = map[string][16]byte{}
		for _, name := range topicsOnBothSides {
			s.realIDs[name] = cluster.CreateTopic(t, s.topicPrefix+name, 2, 1)
			s.ids[name] = s.realIDs[name]
		}
	}
	grantACLs(t)
	awaitCoordinators(t)

	sources := map[string]string{}
	for _, name := range append([]string{absent}, topicsOnBothSides...) {
		sources[name] = sourcePrefix + name
	}
	testbed.Run(t, testbed.Config{
		Cluster:       cluster.Settings(testbed.Plaintext),
		Listener:      testbed.With(ports.Listener(), testbed.Object{"tls": cluster.Authority.Settings("127.0.0.1")}),
		Group:         testbed.Object{"security": testbed.Object{"connection": testbed.Object{"closeDelayMs": 0, "closeJitterMs": 0}}},
		VirtualTopics: sources,
		Subscriptions: map[string]testbed.Grants{
			acme:   {Produce: []string{orders, inbox, absent}, Consume: []string{orders, outbox, absent}},
			globex: testbed.Both(topicsOnBothSides...),
		},
	})
	for _, topic := range testbed.MustAsk[*kmsg.MetadataResponse](t, subscription(globex).authenticate(t), testbed.MetadataRequest(12, topicsOnBothSides...)).Topics {
		testbed.Must(t, kerr.ErrorForCode(topic.ErrorCode))
		viaGateway.ids[*topic.Topic] = topic.TopicID
	}
}

func subscription(name string) *side {
	return &side{name: "the gateway", address: ports.Broker(brokerID), user: name, topicPrefix: sourcePrefix, idPrefix: "hg." + name + "."}
}

// grantACLs gives the broker's user what acme's grants stand for, and returns when that is in force.
func grantACLs(t testbed.T) {
	request := &kmsg.CreateACLsRequest{Version: 2}
	allow := func(kind kmsg.ACLResourceType, name string, operations ...kmsg.ACLOperation) {
		pattern := kmsg.ACLResourcePatternTypeLiteral
		if name == ownPrefix {
			pattern = kmsg.ACLResourcePatternTypePrefixed
		}
		for _, operation := range operations {
			request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
				ResourceType: kind, ResourceName: name, ResourcePatternType: pattern, Operation: operation,
				Principal: "User:" + direct.user, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow,
			})
		}
	}
	const read, write, configs = kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationDescribeConfigs
	allow(kmsg.ACLResourceTypeGroup, ownPrefix, read, kmsg.ACLOperationDelete)
	allow(kmsg.ACLResourceTypeTransactionalId, ownPrefix, write)
	allow(kmsg.ACLResourceTypeTopic, inbox, write, configs)
	allow(kmsg.ACLResourceTypeTopic, outbox, read, configs)
	allow(kmsg.ACLResourceTypeTopic, absent, read, write, configs)
	allow(kmsg.ACLResourceTypeTopic, orders, read, write, configs)
	for _, result := range testbed.MustAsk[*kmsg.CreateACLsResponse](t, superuser(t), request).Results {
		testbed.Must(t, kerr.ErrorForCode(result.ErrorCode))
	}
	conn := direct.authenticate(t)
	testbed.Eventually(t, func() error {
		return kerr.ErrorForCode(testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(12, orders)).Topics[0].ErrorCode)
	})
}

// awaitCoordinators has Kafka make and load its internal topics, which it does on first use.
func awaitCoordinators(t testbed.T) {
	conn := superuser(t)
	// These ids fall on each of an internal topic's three partitions.
	for _, id := range []string{"a", "b", "c"} {
		testbed.Eventually(t, func() error {
			ctx := testbed.Context(t)
			_, err := cluster.Admin.FetchOffsets(ctx, id)
			if errors.Is(err, kerr.GroupIDNotFound) {
				err = nil
			}
			cluster.Admin.FindTxnCoordinators(ctx, id)
			return errors.Join(err, kerr.ErrorForCode(testbed.MustAsk[*kmsg.InitProducerIDResponse](t, conn, initRequest(4, &id)).ErrorCode))
		})
	}
}

func superuser(t testbed.T) *testbed.Conn {
	return testbed.Connect(t, cluster.Address(brokerID, testbed.Plaintext), nil)
}

// connect comes from a new address each time, since the gateway slows an address that is refused often.
func (s *side) connect(t testbed.T) *testbed.Conn {
	machines++
	return testbed.Host(fmt.Sprintf("127.1.%d.%d", machines/250, 1+machines%250)).Connect(t, s.address, cluster.Authority.TLS())
}

func (s *side) authenticate(t testbed.T) *testbed.Conn {
	t.Helper()
	conn := s.connect(t)
	testbed.Must(t, conn.Authenticate(testbed.As(testbed.Plain, s.user), 1))
	return conn
}

func (s *side) topic(name string) testbed.Topic { return testbed.Topic{Name: name, ID: s.ids[name]} }

func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}
