package apis

import (
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// shareFetchOf adds partition 0 of each topic to the session.
func shareFetchOf(epoch int32, names ...string) *kmsg.ShareFetchRequest {
	return &kmsg.ShareFetchRequest{
		Version: 2, GroupID: new("mine"), MemberID: new("m"), ShareSessionEpoch: epoch, MaxBytes: 1 << 30,
		Topics: each(names, func(name string) kmsg.ShareFetchRequestTopic {
			return kmsg.ShareFetchRequestTopic{TopicID: virtual(name).ID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}
		}),
	}
}

// shareFetch gives the sources that the broker is told to add and to forget, and the client's answer if the broker sends all.
func (r *relay) shareFetch(request *kmsg.ShareFetchRequest) (added map[string]int16, forgotten [][16]byte, got *kmsg.ShareFetchResponse) {
	sent := r.send(request).(*kmsg.ShareFetchRequest)
	forgotten = each(sent.ForgottenTopicsData, func(t kmsg.ShareFetchRequestForgottenTopicsData) [16]byte { return t.TopicID })
	return outcomes(sent), forgotten, r.answer(sampleResponse(sent)).(*kmsg.ShareFetchResponse)
}

func (r *relay) consumeOnly(names ...string) {
	s := newSession(r.t, nil, names)
	r.Catalog, r.Subscription = s.Catalog, s.Subscription
}

func TestAShareFetchIsAnsweredForItsSessionsTopicsAndNoOthers(t *testing.T) {
	r := newRelay(t)
	expect(t, "the size", r.send(shareFetchOf(0, "orders")).(*kmsg.ShareFetchRequest).MaxBytes, datapath.MaxFetchBytes)

	added, _, got := r.shareFetch(shareFetchOf(1, "prices"))
	expect(t, "added", added, map[string]int16{"secret.prices": 0})
	expect(t, "answered", outcomes(got), map[string]int16{"orders": 0, "prices": 0})
	expect(t, "records", len(got.Topics[0].Partitions[0].Records), 100)

	forgetting := shareFetchOf(2)
	forgetting.ForgottenTopicsData = []kmsg.ShareFetchRequestForgottenTopicsData{{TopicID: virtual("orders").ID, Partitions: []int32{0}}}
	_, forgotten, got := r.shareFetch(forgetting)
	expect(t, "forgotten", forgotten, [][16]byte{behind("orders").ID})
	expect(t, "answered", outcomes(got), map[string]int16{"prices": 0})

	added, _, got = r.shareFetch(shareFetchOf(0, "open", "prices"))
	expect(t, "added to a new session", added, map[string]int16{"open": 0, "secret.prices": 0})
	expect(t, "answered", outcomes(got), map[string]int16{"open": 0, "prices": 0})
}

func TestAShareFetchAnswerKeepsAllButTextsTagsAndRealNamesForAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, names := newRelay(t), rapid.SliceOfN(rapid.SampledFrom(consumable), 1, 3).Draw(t, "names")
		r.split = func(frame []byte) []wiretest.Delivery { return wiretest.Split(t, frame) }
		response := r.send(shareFetchOf(0, names...)).ResponseKind().(*kmsg.ShareFetchResponse)
		wiretest.Draw(t, response, each(names, behind))
		response.NodeEndpoints = []kmsg.ShareFetchResponseNodeEndpoint{{NodeID: 1, Host: realHost, Port: realPort}}
		got, want := r.answer(response).(*kmsg.ShareFetchResponse), asDecoded(response)
		expectNoUnknownTag(t, r.toClient.Sent)

		want.NodeEndpoints = nil
		if len(got.NodeEndpoints) > 0 { // an answer that streams leaves them out
			want.NodeEndpoints = []kmsg.ShareFetchResponseNodeEndpoint{{NodeID: 1, Host: publicHost, Port: firstPublicPort}}
		}
		for i, name := range names {
			want.Topics[i].TopicID = virtual(name).ID
		}
		for _, answer := range []*kmsg.ShareFetchResponse{got, want} {
			clearUnknownTags(reflect.ValueOf(answer))
			wiretest.Visit(answer, func(name string, v reflect.Value) {
				if text, ok := reflect.TypeAssert[*string](v); ok && strings.HasSuffix(name, "Message") && (answer == want || strings.TrimSpace(nameIn(text)) == "") {
					v.SetZero()
				}
			})
		}
		expect(t, "the answer", got, want)
	})
}

func TestAShareFetchAnswerIsNotCopied(t *testing.T) {
	r := newRelay(t)
	r.split = inDeliveriesOf(socketRead)
	response := r.send(shareFetchOf(0, "orders")).ResponseKind().(*kmsg.ShareFetchResponse)
	response.Topics = []kmsg.ShareFetchResponseTopic{{TopicID: behind("orders").ID, Partitions: []kmsg.ShareFetchResponseTopicPartition{{Records: wiretest.Records(bulk)}}}}
	r.answer(response)
	expectNoRecordsCopied(t, &r.toClient)
}

func TestAWithdrawnTopicLeavesTheBrokersSessionUntilItIsGrantedAgain(t *testing.T) {
	r := newRelay(t)
	r.send(shareFetchOf(0, "orders"))
	r.consumeOnly("prices")
	expect(t, "whether the request that waits may finish", r.MayFinish(&r.x, true), false)

	_, forgotten, got := r.shareFetch(shareFetchOf(1))
	expect(t, "forgotten", forgotten, [][16]byte{behind("orders").ID})
	expect(t, "answered", outcomes(got), map[string]int16{"orders": kerr.TopicAuthorizationFailed.Code})

	r.consumeOnly("orders")
	added, _, got := r.shareFetch(shareFetchOf(2))
	expect(t, "added", added, map[string]int16{"secret.orders.v1": 0})
	expect(t, "answered", outcomes(got), map[string]int16{"orders": 0})
}

func TestAPartitionThatIsOnlyAcknowledgedStaysOutOfTheBrokersSession(t *testing.T) {
	r := newRelay(t)
	r.shareFetch(shareFetchOf(0))
	request := shareFetchOf(1, "orders", "theirs")
	for _, topic := range request.Topics {
		// One type for each record, which do not count as list entries.
		topic.Partitions[0].AcknowledgementBatches = []kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch{{AcknowledgeTypes: make([]int8, exchange.MaxEntries)}}
		request.ForgottenTopicsData = append(request.ForgottenTopicsData, kmsg.ShareFetchRequestForgottenTopicsData{TopicID: topic.TopicID, Partitions: []int32{0}})
	}
	added, forgotten, got := r.shareFetch(request)
	expect(t, "listed", added, map[string]int16{"secret.orders.v1": 0})
	expect(t, "forgotten", forgotten, [][16]byte{behind("orders").ID})
	expect(t, "refused acknowledgements", valuesOf[int16](got, "AcknowledgeErrorCode"), []int16{kerr.TopicAuthorizationFailed.Code})
}

func TestAConnectionCarriesOneShareSessionOfBoundedSize(t *testing.T) {
	r := newRelay(t)
	expect(t, "another connection's session", valuesOf[int16](r.refuse(shareFetchOf(4)), "ErrorCode"), []int16{kerr.ShareSessionNotFound.Code})
	expect(t, "no group", valuesOf[int16](r.refuse(&kmsg.ShareFetchRequest{Version: 1}), "ErrorCode"), []int16{kerr.InvalidRequest.Code})

	full := shareFetchOf(0, "orders")
	for i := 1; i < MaxSharePartitions; i++ {
		full.Topics[0].Partitions = append(full.Topics[0].Partitions, kmsg.ShareFetchRequestTopicPartition{Partition: int32(i)})
	}
	expectError(t, r.try(full), nil)
	expectError(t, r.try(shareFetchOf(1, "prices")), errShareSessionTooLarge)

	second := shareFetchOf(0)
	second.MemberID = new("another")
	expectError(t, r.try(second), errSecondShareMember)
}

func TestAllOfAShareGroupsOffsetsAreThoseOfTheTopicsThatAreConsumed(t *testing.T) {
	r := relayFor(t, producible, []string{"orders", "jobs-out"})
	sent := r.send(&kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: "mine"}}})
	expect(t, "null", sent.(*kmsg.DescribeShareGroupOffsetsRequest).Groups[0].Topics == nil, true)
	expect(t, "topics", outcomes(r.answer(sampleResponse(sent))), map[string]int16{"orders": 0, "jobs-out": 0})
}
