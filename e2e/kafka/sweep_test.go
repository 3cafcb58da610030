//go:build e2e

package kafka

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// checks has, for every API that a gateway offers, a real use of it at a given version.
var checks = map[kmsg.Key]func(s *sweep, t *testing.T, version int16){
	kmsg.ApiVersions:          (*sweep).apiVersions,
	kmsg.SASLHandshake:        (*sweep).saslHandshake,
	kmsg.SASLAuthenticate:     (*sweep).saslAuthenticate,
	kmsg.Metadata:             (*sweep).metadata,
	kmsg.DescribeCluster:      (*sweep).describeCluster,
	kmsg.FindCoordinator:      (*sweep).findCoordinator,
	kmsg.Produce:              (*sweep).produce,
	kmsg.Fetch:                (*sweep).fetch,
	kmsg.ListOffsets:          (*sweep).listOffsets,
	kmsg.OffsetForLeaderEpoch: (*sweep).offsetForLeaderEpoch,
	kmsg.JoinGroup:            (*sweep).joinGroup,
	kmsg.SyncGroup:            (*sweep).syncGroup,
	kmsg.Heartbeat:            (*sweep).heartbeat,
	kmsg.LeaveGroup:           (*sweep).leaveGroup,
	kmsg.DescribeGroups:       (*sweep).describeGroups,
	kmsg.ListGroups:           (*sweep).listGroups,
	kmsg.DeleteGroups:         (*sweep).deleteGroups,
	kmsg.OffsetCommit:         (*sweep).offsetCommit,
	kmsg.OffsetFetch:          (*sweep).offsetFetch,
	kmsg.OffsetDelete:         (*sweep).offsetDelete,
	kmsg.InitProducerID:       (*sweep).initProducerID,
	kmsg.AddPartitionsToTxn:   (*sweep).addPartitionsToTxn,
	kmsg.AddOffsetsToTxn:      (*sweep).addOffsetsToTxn,
	kmsg.TxnOffsetCommit:      (*sweep).txnOffsetCommit,
	kmsg.EndTxn:               (*sweep).endTxn,

	kmsg.DescribeConfigs:           (*sweep).describeConfigs,
	kmsg.DescribeTopicPartitions:   (*sweep).describeTopicPartitions,
	kmsg.ConsumerGroupHeartbeat:    (*sweep).consumerGroupHeartbeat,
	kmsg.ConsumerGroupDescribe:     (*sweep).consumerGroupDescribe,
	kmsg.ShareGroupHeartbeat:       (*sweep).shareGroupHeartbeat,
	kmsg.ShareGroupDescribe:        (*sweep).shareGroupDescribe,
	kmsg.ShareFetch:                (*sweep).shareFetch,
	kmsg.ShareAcknowledge:          (*sweep).shareAcknowledge,
	kmsg.DescribeShareGroupOffsets: (*sweep).describeShareGroupOffsets,
	kmsg.AlterShareGroupOffsets:    (*sweep).alterShareGroupOffsets,
	kmsg.DeleteShareGroupOffsets:   (*sweep).deleteShareGroupOffsets,
}

type versions struct{ Min, Max int16 }

func TestEveryAdvertisedAPIWorksAtEveryAdvertisedVersion(t *testing.T) {
	t.Run("as a superuser", func(t *testing.T) { sweepEveryAPI(t, planSuperuserScenario(t)) })
	t.Run("with the printed ACLs", func(t *testing.T) { sweepEveryAPI(t, planScenario(t)) })
}

func sweepEveryAPI(t *testing.T, planned *scenario) {
	s := &sweep{scenario: planned}
	// Each version has connections of its own, which is churn.
	s.config.Group = testbed.Object{"security": testbed.Object{"connection": testbed.Object{"churnBudget": -1}}}
	s.start(t)
	s.topic, s.leader = s.lookUp(t, invoices)
	s.advertised = askVersions(t, s.authenticate(t, s.front.Bootstrap()), 3)

	want(t, "the advertised versions", s.advertised, versionsInCommon(t))

	for _, key := range slices.Sorted(maps.Keys(s.advertised)) {
		t.Run(key.Name(), func(t *testing.T) {
			for version := s.advertised[key].Min; version <= s.advertised[key].Max; version++ {
				t.Run(fmt.Sprint("v", version), func(t *testing.T) { checks[key](s, t, version) })
			}
		})
	}
}

// versionsInCommon returns, for each checked API, the versions for clients that both kmsg and the broker have.
func versionsInCommon(t *testing.T) map[kmsg.Key]versions {
	t.Helper()
	broker := askVersions(t, testbed.Connect(t, cluster.Address(1, testbed.Plaintext), nil), 3)
	common := map[kmsg.Key]versions{}
	for key := range checks {
		common[key] = versions{broker[key].Min, min(broker[key].Max, key.Request().MaxVersion())}
	}
	// Later versions are for brokers.
	common[kmsg.AddPartitionsToTxn] = versions{0, 3}
	return common
}

func askVersions(t *testing.T, conn *testbed.Conn, version int16) map[kmsg.Key]versions {
	t.Helper()
	request := kmsg.NewPtrApiVersionsRequest()
	request.Version, request.ClientSoftwareName, request.ClientSoftwareVersion = version, "sweep", "1"
	response := testbed.MustAsk[*kmsg.ApiVersionsResponse](t, conn, request)
	wantNoError(t, response.ErrorCode)
	offered := map[kmsg.Key]versions{}
	for _, api := range response.ApiKeys {
		offered[kmsg.Key(api.ApiKey)] = versions{api.MinVersion, api.MaxVersion}
	}
	return offered
}

// A sweep works on partition 0 of one virtual topic, as acme.
type sweep struct {
	*scenario

	advertised map[kmsg.Key]versions
	topic      testbed.Topic
	leader     int32
	// ids are the consumer group and transactional ids that it has made up.
	ids []string
}

func (s *sweep) newID() string {
	s.ids = append(s.ids, fmt.Sprint("sweep-", len(s.ids)))
	return s.ids[len(s.ids)-1]
}

func (s *sweep) broker(t *testing.T, id int32) *testbed.Conn {
	t.Helper()
	return s.authenticate(t, s.front.Broker(id))
}

func (s *sweep) wantAddress(t *testing.T, id int32, host string, port int32) {
	t.Helper()
	want(t, fmt.Sprint("the address of broker ", id), fmt.Sprintf("%s:%d", host, port), s.front.Broker(id))
}

func (s *sweep) wantTopic(t *testing.T, name string, id [16]byte, byID bool) {
	t.Helper()
	want(t, "the topic", label(testbed.Topic{Name: name, ID: id}, byID), label(s.topic, byID))
}

func (s *sweep) apiVersions(t *testing.T, version int16) {
	unauthenticated := testbed.Connect(t, s.front.Bootstrap(), cluster.Authority.TLS())
	want(t, "the versions before authentication", askVersions(t, unauthenticated, version), s.advertised)
	want(t, "the versions after authentication", askVersions(t, s.broker(t, s.leader), version), s.advertised)
}

func (s *sweep) saslHandshake(t *testing.T, version int16) {
	s.authenticateWithEveryMechanism(t, func(conn *testbed.Conn, credential testbed.Credential) error {
		return conn.Authenticate(credential, version)
	})
}

func (s *sweep) saslAuthenticate(t *testing.T, version int16) {
	s.authenticateWithEveryMechanism(t, func(conn *testbed.Conn, credential testbed.Credential) error {
		return conn.AuthenticateAt(credential, version)
	})
}

func (s *sweep) authenticateWithEveryMechanism(t *testing.T, authenticate func(*testbed.Conn, testbed.Credential) error) {
	for _, mechanism := range testbed.Mechanisms() {
		conn := testbed.Connect(t, s.front.Bootstrap(), cluster.Authority.TLS())
		testbed.Must(t, authenticate(conn, testbed.As(mechanism, s.acme)))
		wantNoError(t, testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(12, orders)).Topics[0].ErrorCode)
	}
}

func (s *sweep) metadata(t *testing.T, version int16) {
	conn := s.broker(t, s.leader)
	topics := func(request *kmsg.MetadataRequest) (names []string) {
		response := testbed.MustAsk[*kmsg.MetadataResponse](t, conn, request)
		want(t, "the number of brokers", len(response.Brokers), brokers)
		for _, broker := range response.Brokers {
			s.wantAddress(t, broker.NodeID, broker.Host, broker.Port)
		}
		for _, topic := range response.Topics {
			wantNoError(t, topic.ErrorCode)
			want(t, "the number of partitions", len(topic.Partitions), partitions)
			if *topic.Topic == s.topic.Name {
				s.wantTopic(t, *topic.Topic, topic.TopicID, version >= 10)
			}
			names = append(names, *topic.Topic)
		}
		return names
	}
	wantSame(t, "one topic", topics(testbed.MetadataRequest(version, invoices)), []string{invoices})
	wantSame(t, "all topics", topics(testbed.MetadataRequest(version)), []string{orders, invoices})
	if version >= 1 {
		wantSame(t, "no topics", topics(&kmsg.MetadataRequest{Version: version, Topics: []kmsg.MetadataRequestTopic{}}), nil)
	}
	if version >= 12 {
		byID := &kmsg.MetadataRequest{Version: version, Topics: []kmsg.MetadataRequestTopic{{TopicID: s.topic.ID}}}
		wantSame(t, "a topic by id", topics(byID), []string{invoices})
	}
}

func (s *sweep) describeCluster(t *testing.T, version int16) {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.Version = version
	response := testbed.MustAsk[*kmsg.DescribeClusterResponse](t, s.broker(t, s.leader), request)
	wantNoError(t, response.ErrorCode)
	want(t, "the number of brokers", len(response.Brokers), brokers)
	for _, broker := range response.Brokers {
		s.wantAddress(t, broker.NodeID, broker.Host, broker.Port)
	}
}

const (
	groupCoordinator int8 = iota
	transactionCoordinator
)

func (s *sweep) findCoordinator(t *testing.T, version int16) {
	id := s.newID()
	ctx := testbed.Context(t)
	found := s.coordinator(t, version, groupCoordinator, id)
	want(t, "the consumer group's coordinator", found, cluster.Admin.FindGroupCoordinators(ctx, realID(s.acme, id)).Sorted()[0].NodeID)
	if version >= 1 {
		found := s.coordinator(t, version, transactionCoordinator, id)
		want(t, "the transaction's coordinator", found, cluster.Admin.FindTxnCoordinators(ctx, realID(s.acme, id)).Sorted()[0].NodeID)
	}
}

func (s *sweep) coordinator(t *testing.T, version int16, kind int8, id string) int32 {
	t.Helper()
	conn := s.broker(t, s.leader)
	request := &kmsg.FindCoordinatorRequest{Version: version, CoordinatorType: kind, CoordinatorKey: id, CoordinatorKeys: []string{id}}
	var found kmsg.FindCoordinatorResponseCoordinator
	testbed.Eventually(t, func() error {
		response := testbed.MustAsk[*kmsg.FindCoordinatorResponse](t, conn, request)
		found = kmsg.FindCoordinatorResponseCoordinator{Key: id, NodeID: response.NodeID, Host: response.Host, Port: response.Port, ErrorCode: response.ErrorCode}
		if version >= 4 {
			found = response.Coordinators[0]
		}
		return retriable(t, found.ErrorCode)
	})
	want(t, "the key", found.Key, id)
	s.wantAddress(t, found.NodeID, found.Host, found.Port)
	return found.NodeID
}

// retriable returns the code's error if it is retriable, and fails the test on any other error.
func retriable(t *testing.T, code int16) error {
	t.Helper()
	err := kerr.ErrorForCode(code)
	if !kerr.IsRetriable(err) {
		testbed.Must(t, err)
	}
	return err
}
