//go:build e2e

package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestTwoSubscriptionsUseTheSameIDsWithoutConflict(t *testing.T) {
	s := startSuperuserScenario(t)
	open := func(r role) client { return openFranz(t, s.front.Bootstrap(), r) }
	input := sendNew(t, open(role{subscription: s.acme, delivery: idempotent}), invoices, 2)

	// Under one real id they would split the partitions, and the second would fence the first's open transaction.
	var workers []client
	var written []string
	for _, subscription := range []string{s.acme, s.globex} {
		worker := open(role{subscription: subscription, delivery: transactional, transactionalID: "same", group: "same", topic: invoices})
		wantRead(t, input, worker)
		testbed.Must(t, worker.begin())
		written = append(written, sendNew(t, worker, orders, 1)...)
		workers = append(workers, worker)
	}
	for _, worker := range workers {
		testbed.Must(t, worker.end(true))
	}

	wantRead(t, written, open(role{subscription: s.acme, group: "auditors", topic: orders}))
	transactions, err := cluster.Admin.ListTransactions(testbed.Context(t), nil, nil)
	testbed.Must(t, err)
	for _, subscription := range []string{s.acme, s.globex} {
		wantSame(t, "offsets in Kafka", s.committed(t, subscription, "same"), everyPartition("invoices:%d=2"))
		if ids := transactions.TransactionalIDs(); !slices.Contains(ids, realID(subscription, "same")) {
			t.Errorf("Kafka's transactional ids are %q, and none is that of %s", ids, subscription)
		}
	}
}

func TestNoTopicIsCreated(t *testing.T) {
	s := startSuperuserScenario(t)
	conn := s.authenticate(t, s.front.Bootstrap())
	// Below version 4 the request has no such flag, and a broker takes it as set.
	create := func(conn *testbed.Conn, version int16, topic string) error {
		request := testbed.MetadataRequest(version, topic)
		request.AllowAutoTopicCreation = true
		return kerr.ErrorForCode(testbed.MustAsk[*kmsg.MetadataResponse](t, conn, request).Topics[0].ErrorCode)
	}
	for version := range (&kmsg.MetadataRequest{}).MaxVersion() + 1 {
		wantCode(t, create(conn, version, fmt.Sprint("drafts.v", version)), kerr.UnknownTopicOrPartition)
	}
	// Whether the gateway answers this with an error or closes the connection, the topic must not appear.
	_, _ = testbed.Ask[kmsg.Response](conn, &kmsg.CreateTopicsRequest{
		Version: 4, TimeoutMillis: 10000,
		Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "drafts.explicit", NumPartitions: 1, ReplicationFactor: 1}},
	})

	// The same request, sent straight to a broker, does create a topic. By then any earlier one would be there too.
	control := s.sourcePrefix + "drafts.control"
	direct := testbed.Connect(t, cluster.Address(1, testbed.Plaintext), nil)
	testbed.Eventually(t, func() error { return create(direct, 3, control) })

	var created []string
	for _, topic := range testbed.MustAsk[*kmsg.MetadataResponse](t, direct, testbed.MetadataRequest(12)).Topics {
		if strings.HasPrefix(*topic.Topic, s.sourcePrefix+"drafts.") || strings.HasPrefix(*topic.Topic, "drafts.") {
			created = append(created, *topic.Topic)
		}
	}
	wantSame(t, "created topics", created, []string{control})
}

// A client that has somehow learnt real names and ids gains nothing. It bypasses the tap, since answers repeat them.
func TestRealNamesAndIdsAreRefusedWhileTheRestOfTheRequestGoesThrough(t *testing.T) {
	s := startSuperuserScenario(t)
	granted, leader := s.lookUp(t, orders)
	conn := s.authenticate(t, s.back.Broker(leader))
	topics := []testbed.Topic{s.sources[orders], granted, hidden}

	for version, refusal := range map[int16]*kerr.Error{12: kerr.TopicAuthorizationFailed, 13: kerr.UnknownTopicID} {
		produce := testbed.ProduceRequest(version, granted, 0, testbed.Batch(nil))
		fetch := testbed.FetchRequest(version, granted, 0, 0)
		produce.Topics, fetch.Topics = nil, nil
		for _, topic := range topics {
			produce.Topics = append(produce.Topics, testbed.ProduceRequest(version, topic, 0, testbed.Batch([]byte("mixed"))).Topics...)
			fetch.Topics = append(fetch.Topics, testbed.FetchRequest(version, topic, 0, 0).Topics...)
		}
		wanted := map[string]int16{}
		for _, topic := range topics {
			wanted[label(topic, version >= 13)] = refusal.Code
		}
		wanted[label(granted, version >= 13)] = 0

		produced := map[string]int16{}
		fetched := map[string]int16{}
		for _, topic := range testbed.MustAsk[*kmsg.ProduceResponse](t, conn, produce).Topics {
			produced[label(testbed.Topic{Name: topic.Topic, ID: topic.TopicID}, version >= 13)] = topic.Partitions[0].ErrorCode
		}
		for _, topic := range testbed.MustAsk[*kmsg.FetchResponse](t, conn, fetch).Topics {
			fetched[label(testbed.Topic{Name: topic.Topic, ID: topic.TopicID}, version >= 13)] = topic.Partitions[0].ErrorCode
		}
		want(t, "Produce's error codes", produced, wanted)
		want(t, "Fetch's error codes", fetched, wanted)
	}
	wantSame(t, "records in the source topic", s.storedOrders(t, 2), []string{"0:mixed", "0:mixed"})
}
