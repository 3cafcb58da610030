//go:build e2e

package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// In these tests the gateway is a superuser to Kafka, so every refusal is the gateway's own.

func TestProducingAndConsumingAreGrantedSeparately(t *testing.T) {
	s := planSuperuserScenario(t)
	s.config.Subscriptions[s.acme] = testbed.Grants{Produce: []string{orders}, Consume: []string{invoices}}
	s.start(t)

	for virtual, wanted := range map[string]struct{ produce, fetch int16 }{
		orders:   {fetch: kerr.TopicAuthorizationFailed.Code},
		invoices: {produce: kerr.TopicAuthorizationFailed.Code},
	} {
		topic, leader := s.lookUp(t, virtual)
		conn := s.authenticate(t, s.front.Broker(leader))
		for _, version := range []int16{12, 13} {
			want(t, "the code for producing to "+virtual, produceCode(t, conn, version, topic), wanted.produce)
			want(t, "the code for fetching from "+virtual, fetchCode(t, conn, testbed.FetchRequest(version, topic, 0, 0)), wanted.fetch)
		}
	}
}

func TestAPrefixDoesNotReachInternalTopics(t *testing.T) {
	s := planSuperuserScenario(t)
	s.config.VirtualTopics["_*"] = "_*"
	s.config.Subscriptions[s.acme] = testbed.Both(orders, "_*")
	cluster.CreateTopic(t, "_ordinary", 1, 1)
	awaitCoordinator(t, realID(s.acme, "any"))
	s.start(t)

	var listed []string
	for _, topic := range testbed.MustAsk[*kmsg.MetadataResponse](t, s.authenticate(t, s.front.Bootstrap()), testbed.MetadataRequest(12)).Topics {
		listed = append(listed, *topic.Topic)
	}
	wantSame(t, "topics", listed, []string{orders, "_ordinary"})

	// This bypasses the tap, since the answers repeat the name.
	conn := s.authenticate(t, s.back.Bootstrap())
	internal := testbed.Topic{Name: "__consumer_offsets"}
	want(t, "the code for producing", produceCode(t, conn, 12, internal), kerr.TopicAuthorizationFailed.Code)
	want(t, "the code for fetching", fetchCode(t, conn, testbed.FetchRequest(12, internal, 0, 0)), kerr.TopicAuthorizationFailed.Code)
}

func TestAClientCannotFetchAsAReplica(t *testing.T) {
	s := startSuperuserScenario(t)
	topic, leader := s.lookUp(t, orders)
	conn := s.authenticate(t, s.front.Broker(leader))
	follower := leader%brokers + 1

	// Version 15 moves the replica's id into a tagged field.
	for _, version := range []int16{4, 12, 14, 15, 17} {
		request := testbed.FetchRequest(version, topic, 0, 0)
		wantNoError(t, fetchCode(t, conn, request))
		request.ReplicaID, request.ReplicaState.ID = follower, follower
		if version < 15 {
			request.ReplicaState.Default()
		}
		want(t, "the code for a replica's fetch", fetchCode(t, conn, request), kerr.TopicAuthorizationFailed.Code)
	}
}

func TestAClientCanNeitherUseNorCloseAnothersFetchSession(t *testing.T) {
	s := startSuperuserScenario(t)
	topic, leader := s.lookUp(t, orders)
	owner := testbed.Connect(t, cluster.Address(leader, testbed.Plaintext), nil)
	client := s.authenticate(t, s.front.Broker(leader))
	inSession := func(conn *testbed.Conn, topic testbed.Topic, id, epoch int32) *kmsg.FetchResponse {
		request := testbed.FetchRequest(12, topic, 0, 0)
		request.SessionID, request.SessionEpoch = id, epoch
		return testbed.MustAsk[*kmsg.FetchResponse](t, conn, request)
	}
	const opening, next, closing = 0, 1, -1
	session := inSession(owner, s.sources[orders], 0, opening).SessionID

	wantCode(t, kerr.ErrorForCode(inSession(client, topic, session, next).ErrorCode), kerr.FetchSessionIDNotFound)
	for _, epoch := range []int32{opening, closing} {
		want(t, "the session that a client is given", inSession(client, topic, session, epoch).SessionID, 0)
	}

	resumed := inSession(owner, s.sources[orders], session, next)
	wantNoError(t, resumed.ErrorCode)
	want(t, "the owner's session", resumed.SessionID, session)
}

func produceCode(t *testing.T, conn *testbed.Conn, version int16, topic testbed.Topic) int16 {
	t.Helper()
	request := testbed.ProduceRequest(version, topic, 0, testbed.Batch(nil))
	return testbed.MustAsk[*kmsg.ProduceResponse](t, conn, request).Topics[0].Partitions[0].ErrorCode
}

func fetchCode(t *testing.T, conn *testbed.Conn, request *kmsg.FetchRequest) int16 {
	t.Helper()
	return testbed.MustAsk[*kmsg.FetchResponse](t, conn, request).Topics[0].Partitions[0].ErrorCode
}
