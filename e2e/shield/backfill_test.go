//go:build e2e

package shield

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

func TestABackfillOfOldRecordsMeetsNoLimit(t *testing.T) {
	t.Parallel()
	const partitions, days = 4, 3 * 365
	inOrder := make([]int, days)
	for day := range inOrder {
		inOrder[day] = day
	}
	for name, order := range map[string][]int{"in order": inOrder, "shuffled": rand.New(rand.NewPCG(1, 1)).Perm(days)} {
		t.Run(name, func(t *testing.T) {
			source := sourceOf(uniqueName())
			cluster.CreateTopicWith(t, source, partitions, 1, map[string]*string{"retention.ms": new("-1")})
			scenario := cluster.NewScenario(t, hostile.Options{VirtualTopics: map[string]string{"history": source}})
			testbed.Must(t, scenario.Neighbour.Stop())
			subscription := scenario.Neighbour.Subscription
			ctx := testbed.Context(t)
			client := testbed.NewClient(t, scenario.Gateway.Address, testbed.As(testbed.Plain, subscription).Option(), kgo.ProducerLinger(0))
			first := time.Now().AddDate(0, 0, -days).Truncate(time.Millisecond)

			for _, day := range order {
				var batch []*kgo.Record
				for partition := range int32(partitions) {
					batch = append(batch, &kgo.Record{Topic: "history", Partition: partition, Timestamp: first.AddDate(0, 0, day)})
				}
				testbed.Must(t, client.ProduceSync(ctx, batch...).FirstErr())
			}

			client.AddConsumeTopics("history")
			for read := 0; read < partitions*days; {
				fetches := client.PollFetches(ctx)
				testbed.Must(t, fetches.Err())
				for record := range fetches.RecordsAll() {
					if want := first.AddDate(0, 0, order[record.Offset]); !record.Timestamp.Equal(want) {
						t.Fatalf("offset %d has the time %v, want %v", record.Offset, record.Timestamp, want)
					}
				}
				read += fetches.NumRecords()
			}
			if met := scenario.Metrics().LimitsMet(subscription); met != nil {
				t.Errorf("the backfill met %v", met)
			}
		})
	}
}
