package apis

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

func fetchFrom(version int16, names ...string) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID = version, -1
	request.Topics = each(each(names, virtual), func(t wiretest.Topic) kmsg.FetchRequestTopic {
		return kmsg.FetchRequestTopic{Topic: t.Name, TopicID: t.ID, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}
	})
	return request
}

// fetched is a broker's answer with records of the sources behind these names.
func fetched(version int16, recordBytes int, names ...string) *kmsg.FetchResponse {
	p := kmsg.NewFetchResponseTopicPartition()
	p.RecordBatches = wiretest.Records(recordBytes)
	return &kmsg.FetchResponse{Version: version, Topics: each(each(names, behind), func(t wiretest.Topic) kmsg.FetchResponseTopic {
		return kmsg.FetchResponseTopic{Topic: t.Name, TopicID: t.ID, Partitions: []kmsg.FetchResponseTopicPartition{p}}
	})}
}

func inDeliveriesOf(size int) func([]byte) []wiretest.Delivery {
	return func(frame []byte) []wiretest.Delivery { return wiretest.Every(size, frame) }
}

func TestFetchPassesPermittedTopicsAndRefusesTheRestForAnySplit(t *testing.T) {
	atEachVersion(t, kmsg.Fetch, func(t *testing.T, version int16) {
		rapid.Check(t, func(t *rapid.T) {
			r, held, names := drawRelay(t, consumable)
			request := &kmsg.FetchRequest{Version: version}
			wiretest.Draw(t, request, each(names, virtual))
			request.ReplicaID, request.ReplicaState.ID = -2, -2 // a debugging consumer, which reads from followers too
			request.SessionEpoch = rapid.Int32Range(-1, 0).Draw(t, "epoch")

			wantSent, want := fetchFrom(version), kmsg.FetchResponse{Version: version}
			wantSent.MaxWaitMillis, wantSent.IsolationLevel, wantSent.Rack = request.MaxWaitMillis, request.IsolationLevel, request.Rack
			wantSent.MaxWaitMillis = min(request.MaxWaitMillis, int32(api.Default_RequestSecurity_MaxWaitMs))
			wantSent.MinBytes, wantSent.MaxBytes = min(request.MinBytes, datapath.MaxFetchBytes), min(request.MaxBytes, datapath.MaxFetchBytes)
			wantSent.SessionID, wantSent.SessionEpoch = 0, -1
			var passed []string
			for _, topic := range request.Topics {
				if name := topic.Topic; slices.Contains(held, name) {
					passed = append(passed, name)
					wantSent.Topics = append(wantSent.Topics, kmsg.FetchRequestTopic{
						Topic: behind(name).Name, TopicID: behind(name).ID, Partitions: each(topic.Partitions, withoutReplicaFields),
					})
					continue
				}
				refusal := kmsg.FetchResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
				for _, asked := range topic.Partitions {
					p := kmsg.NewFetchResponseTopicPartition()
					p.Partition, p.ErrorCode, p.HighWatermark = asked.Partition, codeFor(topic.Topic, version >= 13), -1
					refusal.Partitions = append(refusal.Partitions, p)
				}
				want.Topics = append(want.Topics, refusal)
			}
			if len(passed) == 0 {
				expect(t, "the answer", r.refuse(request), kmsg.Response(asDecoded(&want)))
				return
			}
			expect(t, "the request", r.send(request), kmsg.Request(asDecoded(wantSent)))
			expectNoUnknownTag(t, r.toBroker.Sent)

			// A broker lists a topic again when some of its partitions fail.
			passed = append(passed, rapid.SliceOfN(rapid.SampledFrom(passed), 0, 1).Draw(t, "listed again")...)
			response := &kmsg.FetchResponse{Version: version}
			wiretest.Draw(t, response, each(passed, behind))
			response.Brokers = []kmsg.FetchResponseBroker{{NodeID: 1, Host: realHost, Port: realPort}}
			got := r.answer(response).(*kmsg.FetchResponse)

			want.ThrottleMillis, want.ErrorCode, want.SessionID = response.ThrottleMillis, response.ErrorCode, response.SessionID
			if len(got.Brokers) > 0 { // an answer that streams leaves them out
				want.Brokers = []kmsg.FetchResponseBroker{{NodeID: 1, Host: publicHost, Port: firstPublicPort}}
			}
			for i, name := range passed {
				want.Topics = append(want.Topics, kmsg.FetchResponseTopic{
					Topic: name, TopicID: virtual(name).ID, Partitions: each(response.Topics[i].Partitions, withoutUnknownTags),
				})
			}
			expect(t, "the answer", got, asDecoded(&want))
		})
	})
}

func withoutReplicaFields(p kmsg.FetchRequestTopicPartition) kmsg.FetchRequestTopicPartition {
	blank := kmsg.NewFetchRequestTopicPartition()
	p.ReplicaDirectoryID, p.HighWatermark = blank.ReplicaDirectoryID, blank.HighWatermark
	return p
}

func withoutUnknownTags(p kmsg.FetchResponseTopicPartition) kmsg.FetchResponseTopicPartition {
	if p.UnknownTags.Len()+p.DivergingEpoch.UnknownTags.Len()+p.CurrentLeader.UnknownTags.Len()+p.SnapshotID.UnknownTags.Len() > 0 {
		p.DivergingEpoch.Default()
		p.CurrentLeader.Default()
		p.SnapshotID.Default()
	}
	return p
}

func TestAWholeAnswerGivesTheNewLeadersPublicAddress(t *testing.T) {
	r, response := newRelay(t), fetched(16, 0, "orders")
	response.Brokers = []kmsg.FetchResponseBroker{{NodeID: unroutable, Host: realHost}, {NodeID: 3, Host: realHost, Port: realPort}}
	r.send(fetchFrom(16, "orders"))
	expect(t, "brokers", r.answer(response).(*kmsg.FetchResponse).Brokers,
		[]kmsg.FetchResponseBroker{{NodeID: 3, Host: publicHost, Port: firstPublicPort + 2}})
}

func TestAFetchAsAReplicaIsRefusedWithEmptyRecords(t *testing.T) {
	atEachVersion(t, kmsg.Fetch, func(t *testing.T, version int16) {
		request := fetchFrom(version, "orders")
		request.ReplicaID, request.ReplicaState.ID = 0, 0
		p := newRelay(t).refuse(request).(*kmsg.FetchResponse).Topics[0].Partitions[0]
		expect(t, "error", p.ErrorCode, kerr.TopicAuthorizationFailed.Code)
		expect(t, "null records", p.RecordBatches == nil, false)
	})
}

func TestAFetchSessionCannotBeResumed(t *testing.T) {
	request := fetchFrom(12, "orders")
	request.SessionID, request.SessionEpoch = 12345, 1
	expect(t, "errors", valuesOf[int16](newRelay(t).refuse(request), "ErrorCode"), []int16{kerr.FetchSessionIDNotFound.Code})
}

func TestAThrottledFetchStaysEmpty(t *testing.T) {
	r := newRelay(t)
	r.send(fetchFrom(12, "orders", "theirs"))
	throttled := &kmsg.FetchResponse{Version: 12, ThrottleMillis: 500}
	expect(t, "the answer", r.answer(throttled), kmsg.Response(throttled))
}

func TestTheRackIsWithheldWhileAFollowerIsOutOfReach(t *testing.T) {
	r, request := newRelay(t), fetchFrom(11, "orders")
	request.Rack, r.Catalog.Unroutable = "east", []int32{unroutable}
	expect(t, "rack", r.send(request).(*kmsg.FetchRequest).Rack, "")
}

func TestAStreamingAnswerEndsAtATopicThatWasNotAskedFor(t *testing.T) {
	r := newRelay(t)
	r.send(fetchFrom(13, "orders"))
	r.split = inDeliveriesOf(100)
	expectError(t, r.tryAnswer(wire.ResponseFrame(correlationID, fetched(13, 1000, "theirs"))), datapath.ErrSizeMispredicted)
	if len(r.toClient.Sent) > 30 {
		t.Errorf("the client was sent more than the head: %q", r.toClient.Sent)
	}
}

func TestASmallAnswerThatArrivesInPiecesGivesTheNewLeadersPublicAddress(t *testing.T) {
	r := newRelay(t)
	r.WholeAnswerSize, r.split = datapath.SmallAnswer, inDeliveriesOf(20)
	response := fetched(16, 100, "orders")
	response.Brokers = []kmsg.FetchResponseBroker{{NodeID: 3, Host: realHost, Port: realPort}}
	r.send(fetchFrom(16, "orders"))
	expect(t, "the hosts of a Fetch", valuesOf[string](r.answer(response), "Host"), []string{publicHost})

	sent := r.send(sampleRequest(kmsg.ShareFetch, 1, "orders"))
	expect(t, "the hosts of a ShareFetch", valuesOf[string](r.answer(sampleResponse(sent)), "Host"), []string{publicHost})
}
