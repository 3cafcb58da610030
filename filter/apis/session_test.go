package apis

import (
	"bytes"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

func relayedKeys() (keys []kmsg.Key) {
	for _, row := range table {
		if row.handler != nil {
			keys = append(keys, row.Key)
		}
	}
	return keys
}

func atEachAPIAndVersion(t *testing.T, test func(t *testing.T, key kmsg.Key, version int16)) {
	for _, key := range relayedKeys() {
		atEachVersion(t, key, func(t *testing.T, version int16) { test(t, key, version) })
	}
}

func namesByID(request kmsg.Request) bool {
	return len(valuesOf[[16]byte](request, "TopicID")) > 0 && (request.Key() != kmsg.Metadata.Int16() || request.GetVersion() >= 12)
}

// The relay's answer method itself looks for secrets in all that a client is sent.
func TestNoAnswerShowsWhatIsRealOrAnothers(t *testing.T) {
	atEachAPIAndVersion(t, func(t *testing.T, key kmsg.Key, version int16) {
		r, request := newRelay(t), sampleRequest(key, version, "orders", "feed.eu")
		if key == kmsg.ConsumerGroupHeartbeat { // its answer is for the member, whatever the request names
			r = relayFor(t, producible, []string{"orders", "feed.eu"})
		}
		sent := r.send(request)
		if sent == nil {
			t.Fatal("the request did not reach the broker")
		}
		if frame := r.toBroker.Sent; bytes.Contains(frame, []byte("\x06"+wiretest.Secret)) {
			t.Errorf("an unknown tag reached the broker: %q", frame)
		}
		expect(t, "the broker's ids", valuesOf[string](sent, idFields...),
			each(valuesOf[string](request, idFields...), func(string) string { return "hg.acme.mine" }))

		response := sampleResponse(sent)
		got, told := r.answer(response), asDecoded(response)
		if len(outcomes(request)) > 0 {
			expect(t, "the broker's topics", outcomes(sent), map[string]int16{"secret.orders.v1": 0, "secret.feed.eu": 0})
			expect(t, "the client's topics", outcomes(got), map[string]int16{"orders": 0, "feed.eu": 0})
		}
		if len(valuesOf[string](told, idFields...)) > 0 {
			expect(t, "the client's ids", valuesOf[string](got, idFields...), []string{"mine"})
		}
		if len(valuesOf[string](told, "Host")) > 0 {
			expect(t, "hosts", valuesOf[string](got, "Host"), []string{publicHost})
			expect(t, "ports", valuesOf[int32](got, "Port"), []int32{firstPublicPort})
		}
	})
}

func TestEveryAPIRefusesTopicsAsABrokersACLsWould(t *testing.T) {
	denied := kerr.TopicAuthorizationFailed.Code
	// What each API says of a topic that is only produced to, and of one that is only consumed.
	oneWay := map[kmsg.Key][2]int16{
		kmsg.Produce: {0, denied}, kmsg.AddPartitionsToTxn: {0, denied},
		kmsg.Fetch: {denied, 0}, kmsg.OffsetCommit: {denied, 0}, kmsg.TxnOffsetCommit: {denied, 0}, kmsg.OffsetDelete: {denied, 0},
		kmsg.Metadata: {}, kmsg.ListOffsets: {}, kmsg.OffsetForLeaderEpoch: {}, kmsg.OffsetFetch: {},
		kmsg.DescribeConfigs: {}, kmsg.DescribeTopicPartitions: {}, kmsg.ShareFetch: {denied, 0}, kmsg.ShareAcknowledge: {denied, 0},
		kmsg.DescribeShareGroupOffsets: {}, kmsg.AlterShareGroupOffsets: {denied, 0}, kmsg.DeleteShareGroupOffsets: {denied, 0},
	}
	for _, key := range relayedKeys() {
		if len(outcomes(sampleRequest(key, table[key].Versions.Min, "orders"))) == 0 || key == kmsg.ConsumerGroupHeartbeat {
			continue // a heartbeat is refused whole
		}
		atEachVersion(t, key, func(t *testing.T, version int16) {
			r, request := newRelay(t), sampleRequest(key, version, "theirs", "orders", "nothing", "inbox", "prices")
			refused := map[string]int16{"theirs": denied, "nothing": codeFor("nothing", namesByID(request))}
			if alone := sampleRequest(key, version, "theirs", "nothing"); key == kmsg.ShareFetch || key == kmsg.ShareAcknowledge {
				sent := r.send(alone) // for the session's epoch
				expect(t, "the broker's topics", outcomes(sent), nil)
				expect(t, "alone", outcomes(r.answer(sampleResponse(sent))), refused)
			} else {
				expect(t, "alone", outcomes(r.refuse(alone)), refused)
			}

			want := map[string]int16{"theirs": denied, "nothing": refused["nothing"], "orders": 0, "inbox": oneWay[key][0], "prices": oneWay[key][1]}
			if key == kmsg.AddPartitionsToTxn { // all or none
				want["orders"], want["inbox"] = kerr.OperationNotAttempted.Code, kerr.OperationNotAttempted.Code
				expect(t, "among permitted ones", outcomes(r.refuse(request)), want)
				return
			}
			sent := r.send(request)
			for name := range outcomes(sent) {
				if !slices.ContainsFunc([]string{"orders", "inbox", "prices"}, func(v string) bool { return sourceOf[v] == name && want[v] == 0 }) {
					t.Errorf("the broker was asked about %q", name)
				}
			}
			got := outcomes(r.answer(sampleResponse(sent)))
			if key == kmsg.DescribeTopicPartitions { // whose page may end early
				got = outcomes(describePages(r, 100, "theirs", "orders", "nothing", "inbox", "prices"))
			}
			expect(t, "among permitted ones", got, want)
		})
	}
}

func TestASourcesOwnNameAndIdLeadNowhere(t *testing.T) {
	r := newRelay(t)
	r.x.Client = &r.Client
	for _, real := range []wiretest.Topic{behind("orders"), source("secret.unpublished"), source("__consumer_offsets")} {
		for _, access := range []policy.Access{policy.Produce, policy.Consume, policy.Describe} {
			_, byName := r.x.Resolve(access, false, []byte(real.Name))
			_, byID := r.x.Resolve(access, true, real.ID[:])
			expect(t, real.Name, []int16{byName, byID}, []int16{codeFor("nothing", false), codeFor("nothing", true)})
		}
	}
}

func TestARequestIsLeftWholeUntilThereIsABroker(t *testing.T) {
	atEachAPIAndVersion(t, func(t *testing.T, key kmsg.Key, version int16) {
		r, request := newRelay(t), sampleRequest(key, version, "orders")
		r.send(request)
		want := r.toBroker.Sent

		r.brokerDown = true
		expectError(t, r.try(request), waitingFor(wait.BrokerConnection))
		r.brokerDown = false
		expectError(t, r.resume(nil), nil)
		expect(t, "the request", r.toBroker.Sent, want)
	})
}

func TestAnUnknownTopicIdWaitsForTheDirectory(t *testing.T) {
	atEachAPIAndVersion(t, func(t *testing.T, key kmsg.Key, version int16) {
		r, request := newRelay(t), sampleRequest(key, version, "orders")
		current := r.Catalog
		r.Catalog, r.mayRefresh = catalogWithout(current, sourceOf["orders"]), true
		err := r.try(request)
		if namesByID(request) {
			expectError(t, err, waitingFor(wait.Directory))
			r.Catalog = current
			err = r.resume(nil)
		}
		expectError(t, err, nil)
		expect(t, "forwarded", r.x.Outcome == exchange.Forwarded && len(r.toBroker.Sent) > 0, true)
	})
}
