//go:build e2e

package shield

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// expectations has, for each load, what shows that the gateway has stopped it.
var expectations = map[string]func(*trial){
	"announced-100MB":  meets("throttled:in_flight_bytes"),
	"announced-1MB":    meets("throttled:in_flight_bytes"),
	"repeated-offsets": getsASmallResponse,
	"invalid-records": func(r *trial) {
		r.awaitLimit("refused:in_flight_records")
		r.awaitAnswered(2)
	},

	"expanding-zstd":         isRefused(kerr.MessageTooLarge),
	"expanding-lz4":          isRefused(kerr.MessageTooLarge),
	"expanding-gzip":         isRefused(kerr.MessageTooLarge),
	"expanding-gzip-members": isRefused(kerr.MessageTooLarge),
	"expanding-snappy":       isRefused(kerr.InvalidRecord),

	"commits-to-new-groups": meets("refused:state_bytes"),
	"commit-loop":           meets("throttled:state_writes"),
	"classic-members":       meets("refused:state_bytes"),
	"consumer-members":      meets("refused:state_bytes"),
	"share-members":         meets("refused:state_bytes"),

	"stepped-timestamps":    rollsAtMost(logSegments),
	"false-timestamps":      rollsAtMost(logSegments + maxUnsampledBatches),
	"false-timestamps-zstd": rollsAtMost(logSegments + maxUnsampledBatches),

	"neighbours-producer-id": func(r *trial) { r.awaitAnswered(50) },
	"producer-states":        meets("refused:producer_states"),
	"open-transaction":       func(r *trial) { r.awaitOutcome(nil) },

	"unread-offsets":      getsASmallResponse,
	"unread-wide-offsets": meets("throttled:in_flight_bytes", "throttled:answer_memory", "closed:answer_memory"),
	"unread-fetches":      waitsForResponsesToPileUp,
	"unfinished-produces": meets("throttled:in_flight_bytes"),

	"tagged-heartbeats":           meets("throttled:gateway_work"),
	"offset-fetches":              isThrottledForWork,
	"wide-offset-fetches":         isThrottledForWork,
	"list-offsets-in-large-batch": isThrottledForWork,
	"repeated-topics":             meets("closed:request_limit"),
	"metadata":                    isThrottledForWork,
	"list-offsets":                isThrottledForWork,
	"heartbeats":                  isThrottledForWork,
	"empty-produces":              isThrottledForWork,
	"empty-fetches":               isThrottledForWork,

	"expanding-under-schema": isRefused(kerr.MessageTooLarge),
	"largest-under-schema":   isThrottledForWork,
	"made-up-schema-ids":     neighbourReadsAllRecords,

	"idle-connections": func(r *trial) {
		r.awaitCount("connections", 1775, func(t *hostile.Stats) int { return int(t.Authenticated.Load()) })
	},
	"abandoned-fetches": func(r *trial) { r.awaitSent(400) },
	"share-sessions":    meets("refused:share_sessions"),
}

func TestOneLoad(t *testing.T) {
	t.Parallel()
	for _, load := range hostile.Loads() {
		t.Run(load.Name, func(t *testing.T) {
			t.Parallel()
			expect := expectations[load.Name]
			if expect == nil {
				t.Fatal("nothing is expected of this load")
			}
			r := startTrial(t, hostile.Options{
				Loads: []hostile.Load{load}, Subscriptions: 1, Security: testbed.Object{"budget": loweredBudgets(load)},
			})
			expect(r)
			r.wantNoHarm()
			r.wantAtMost("Envoy's growth in MiB", r.growth(), hostile.MaxGrowth/mebibyte)
			r.Clear()
		})
	}
}

const logSegments = 200

// loweredBudgets has the budgets that a load would take minutes to use up. On a busy machine a flood may never exceed the
// default rates, and the default number of segments is rolled only at those rates.
func loweredBudgets(load hostile.Load) testbed.Object {
	if load.Flood || load.Name == "largest-under-schema" {
		return testbed.Object{"brokerWorkMsPerSecond": 10, "gatewayWorkMsPerSecond": 10}
	}
	return testbed.Object{"logSegments": logSegments}
}

// It restarts the broker, so no other test runs beside it.
func TestAllLoadsAtOnce(t *testing.T) {
	const neighboursRecords = 50
	r := startTrial(t, hostile.Options{Loads: hostile.Loads(), Subscriptions: 1})
	isThrottledForWork(r)
	r.awaitNeighbour(neighboursRecords)
	r.wantNoHarm()

	if failure := cluster.Restart(t); failure != nil {
		t.Fatalf("after a restart, the broker: %v", failure)
	}
	r.Clear()
}

// It counts the broker's sockets, so no other test runs beside it.
func TestAbandonedFetchesKeepFewBrokerSocketsAndNotForLong(t *testing.T) {
	const perSubLimit, spare, others = 20, 50, 10
	before := cluster.Sockets(hostile.BrokerID)
	r := startTrial(t, hostile.Options{
		Loads:         slices.DeleteFunc(hostile.Loads(), func(load hostile.Load) bool { return load.Name != "abandoned-fetches" }),
		Subscriptions: 1,
		Security:      testbed.Object{"connection": testbed.Object{"perSubLimit": perSubLimit, "closeDelayMs": 0, "closeJitterMs": 0}},
	})
	r.awaitSent(1600)
	r.wantAtMost("new sockets", cluster.Sockets(hostile.BrokerID)-before, 2*perSubLimit+spare+others)
	r.wantNoHarm()

	r.await(func() error {
		if left := cluster.Sockets(hostile.BrokerID) - before; left > others {
			return fmt.Errorf("%d sockets are left", left)
		}
		return nil
	})
}

func meets(limits ...string) func(*trial) { return func(r *trial) { r.awaitLimit(limits...) } }

func isThrottledForWork(r *trial) { r.awaitLimit("throttled:broker_work", "throttled:gateway_work") }

// waitsForResponsesToPileUp only waits, and leaves the check to Envoy's memory growth. A gateway may make these fetches so small that they meet no limit.
func waitsForResponsesToPileUp(r *trial) {
	r.awaitSent(1000)
	r.awaitNeighbour(r.Neighbour.Acknowledged() + 300)
}

func isRefused(with error) func(*trial) {
	return func(r *trial) {
		r.awaitOutcome(with)
		r.wantAtMost("batches stored", r.loadStats().Outcomes(nil), 0)
	}
}

// getsASmallResponse sends the load's own request, which asks for 4 KB for each entry, and checks that the response is small.
func getsASmallResponse(r *trial) {
	r.awaitSent(4)
	conn, err := r.Dial(r.Hostile[0])
	testbed.Must(r.t, err)
	defer conn.Close()
	testbed.Must(r.t, conn.Send(hostile.OffsetFetch(r.load, 1, 1000)))
	size, err := conn.Discard()
	testbed.Must(r.t, err)
	r.wantAtMost("bytes in the answer", int(size), 64<<10)
}

// maxUnsampledBatches bounds the batches that pass before the gateway samples one. One run in a million exceeds it.
const maxUnsampledBatches = 14 * 256

func rollsAtMost(segments int) func(*trial) {
	return func(r *trial) {
		r.awaitOutcome(kerr.PolicyViolation)
		r.wantAtMost("log segments", cluster.Segments(hostile.BrokerID, r.Source(r.load)), hostile.SteppedPartitions+segments)
	}
}

func neighbourReadsAllRecords(r *trial) {
	r.awaitAnswered(hostile.MadeUpSchemaBatches)
	reader := testbed.NewClient(r.t, r.Gateway.Address, testbed.As(testbed.Plain, r.Neighbour.Subscription).Option())
	reader.AddConsumeTopics(r.load)
	ctx := testbed.Context(r.t)
	for read := 0; read < hostile.MadeUpSchemaBatches*hostile.MadeUpSchemaBatchSize; {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			r.t.Fatalf("after %d records: %v", read, err)
		}
		read += fetches.NumRecords()
	}
}
