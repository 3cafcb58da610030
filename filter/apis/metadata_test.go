package apis

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

func allFine(names ...string) map[string]int16 {
	all := map[string]int16{}
	for _, name := range names {
		all[name] = 0
	}
	return all
}

func TestAllTopicsMeansTheSubscriptionsOwn(t *testing.T) {
	atEachVersion(t, kmsg.Metadata, func(t *testing.T, version int16) {
		r := newRelay(t)
		sent := r.send(&kmsg.MetadataRequest{Version: version})
		expect(t, "topics", outcomes(r.answer(sampleResponse(sent))), allFine(slices.Concat(producible, consumable)...))
	})
	atEachVersion(t, kmsg.OffsetFetch, func(t *testing.T, version int16) {
		r := newRelay(t)
		sent := r.send(&kmsg.OffsetFetchRequest{Version: version, Group: "mine", Groups: []kmsg.OffsetFetchRequestGroup{{Group: "mine"}}})
		want := allFine(consumable...)
		if version < 2 { // these cannot ask for all
			clear(want)
		}
		expect(t, "topics", outcomes(r.answer(sampleResponse(sent))), want)
	})
}

func TestWithoutAPrefixTheBrokerIsAskedOnlyForHeldSources(t *testing.T) {
	r := relayFor(t, []string{"orders", "inbox"}, []string{"orders"})
	sent := r.send(&kmsg.MetadataRequest{Version: 12})
	expect(t, "asked", outcomes(sent), allFine("secret.orders.v1", "secret.inbox"))
	got := r.answer(&kmsg.MetadataResponse{Version: 12, Topics: []topicMetadata{
		{Topic: new("secret.orders.v1")}, {Topic: new("secret.inbox"), ErrorCode: kerr.UnknownTopicOrPartition.Code},
	}})
	expect(t, "listed", outcomes(got), allFine("orders"))
}

func TestAListThatIsFilteredEmptyDoesNotBecomeAllTopics(t *testing.T) {
	sent := relayFor(t, nil, nil).send(&kmsg.MetadataRequest{Version: 0}).(*kmsg.MetadataRequest)
	expect(t, "Metadata asks for all", sent.Topics == nil || sent.Version == 0, false)

	groups := newRelay(t).send(&kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{
		{Group: "a", Topics: []offsetsAsked{{Topic: "theirs"}}}, {Group: "b"},
	}}).(*kmsg.OffsetFetchRequest).Groups
	expect(t, "OffsetFetch asks for all", []bool{groups[0].Topics == nil, groups[1].Topics == nil}, []bool{false, true})
}

func TestMetadataNeverCreatesATopic(t *testing.T) {
	atEachVersion(t, kmsg.Metadata, func(t *testing.T, version int16) {
		request := &kmsg.MetadataRequest{Version: version, AllowAutoTopicCreation: true, Topics: askFor([]string{"feed.new"})}
		sent := newRelay(t).send(request).(*kmsg.MetadataRequest)
		expect(t, "a broker may create it", sent.Version < 4 || sent.AllowAutoTopicCreation, false)
	})
}

func TestMetadataForRefusedTopicsAloneStillListsTheBrokers(t *testing.T) {
	r, request := newRelay(t), sampleRequest(kmsg.Metadata, 9, "theirs")
	got := r.refuse(request).(*kmsg.MetadataResponse)
	expect(t, "brokers", got.Brokers, []kmsg.MetadataResponseBroker{
		{NodeID: 1, Host: publicHost, Port: firstPublicPort, Rack: new("rack")}, {NodeID: 2, Host: publicHost, Port: firstPublicPort + 1},
	})
	expect(t, "controller", got.ControllerID, 1)

	r.Catalog = policy.NewCatalog(r.Catalog.Policy, nil)
	expect(t, "hosts before the directory is ready", valuesOf[string](r.answer(sampleResponse(r.send(request))), "Host"), []string{publicHost})
}

func TestABrokerOutOfReachIsHiddenAndLeadsNothing(t *testing.T) {
	r := newRelay(t)
	r.send(sampleRequest(kmsg.Metadata, 9, "orders"))
	got := r.answer(&kmsg.MetadataResponse{
		Version: 9, ControllerID: unroutable,
		Brokers: []kmsg.MetadataResponseBroker{{NodeID: unroutable, Host: realHost}, {NodeID: 2, Host: realHost, Port: realPort}},
		Topics:  []topicMetadata{{Topic: new("secret.orders.v1"), Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: unroutable}, {Leader: 2}}}},
	}).(*kmsg.MetadataResponse)
	expect(t, "brokers and controller", valuesOf[int32](got, "NodeID", "ControllerID"), []int32{2, 2})
	expect(t, "partitions", got.Topics[0].Partitions, []kmsg.MetadataResponseTopicPartition{{Leader: -1, ErrorCode: kerr.LeaderNotAvailable.Code}, {Leader: 2}})
	expect(t, "the directory is behind", r.step.StaleDirectory, true)
}

func TestATopicThatIsMadeAgainGetsANewId(t *testing.T) {
	again := &kmsg.MetadataResponse{Version: 12, Topics: []topicMetadata{{Topic: new("secret.orders.v1"), TopicID: policy.TopicID([]byte("secret, reborn.."))}}}
	r := newRelay(t)
	r.send(&kmsg.MetadataRequest{Version: 12, Topics: askFor([]string{"orders"})})
	if id := r.answer(again).(*kmsg.MetadataResponse).Topics[0].TopicID; id == virtual("orders").ID || id == (policy.TopicID{}) || !r.step.StaleDirectory {
		t.Errorf("got id %x, with stale %v", id, r.step.StaleDirectory)
	}
	r.send(sampleRequest(kmsg.Metadata, 12, "orders"))
	expect(t, "by the old id", outcomes(r.answer(again)), map[string]int16{"orders": kerr.UnknownTopicID.Code})
}

func TestAuthorizedOperationsAreTheClientsAndNotTheGateways(t *testing.T) {
	const read, write, remove, describe, configs = 1 << 3, 1 << 4, 1 << 6, 1 << 8, 1 << 10
	r := newRelay(t)
	r.send(sampleRequest(kmsg.Metadata, 9, "inbox", "prices"))
	got := r.answer(&kmsg.MetadataResponse{Version: 9, AuthorizedOperations: 0xffff, Topics: []topicMetadata{
		{Topic: new("secret.inbox"), AuthorizedOperations: 0xffff}, {Topic: new("secret.prices"), AuthorizedOperations: 0xffff},
	}})
	expect(t, "on topics", valuesOf[int32](got, "AuthorizedOperations"), []int32{write | describe | configs, read | describe | configs})

	r.send(sampleRequest(kmsg.DescribeGroups, 5))
	got = r.answer(&kmsg.DescribeGroupsResponse{Version: 5, Groups: []kmsg.DescribeGroupsResponseGroup{{Group: "hg.acme.mine", AuthorizedOperations: 0xffff}}})
	expect(t, "on consumer groups", valuesOf[int32](got, "AuthorizedOperations"), []int32{read | remove | describe})

	r.send(sampleRequest(kmsg.DescribeCluster, 2))
	got = r.answer(&kmsg.DescribeClusterResponse{Version: 2, ClusterAuthorizedOperations: 0xffff})
	expect(t, "on the cluster", valuesOf[int32](got, "ClusterAuthorizedOperations"), nil)
}
