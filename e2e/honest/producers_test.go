//go:build e2e

package honest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

func TestAProduceOfFiftyMegabytes(t *testing.T) {
	const partitions, batchSize = 50, 1_000_000
	s := newScenario(t, partitions)
	for _, size := range []int{250, 1000, batchSize} {
		t.Run(fmt.Sprint("records of ", size, " bytes"), func(t *testing.T) {
			const overhead = 12 // at most, for each record
			value := make([]byte, size)
			rand.Read(value)
			batch := hostile.Batch(slices.Repeat([][]byte{value}, max(1, batchSize/(size+overhead)))...).Encode("none")
			conn, err := testbed.DialAs(s.ports.Broker(1), subscription)
			testbed.Must(t, err)
			defer conn.Close()

			for range 3 {
				testbed.Must(t, hostile.Try(conn, hostile.Produce(topic, partitions, batch)))
			}
		})
	}
}

func TestFiveHundredClientsRestartTogether(t *testing.T) {
	// A third start within a few seconds is a crash loop, which the budget is meant to slow.
	const clients, partitions, starts = 500, 12, 2
	s := newScenario(t, partitions)
	for range starts {
		var running errgroup.Group
		var started []*kgo.Client
		ctx := testbed.Context(t)
		for range clients {
			client := s.newClient(kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd().Relative(-1)))
			started = append(started, client)
			running.Go(func() error {
				var records []*kgo.Record
				for partition := range int32(partitions) {
					records = append(records, &kgo.Record{Partition: partition})
				}
				return errors.Join(client.ProduceSync(ctx, records...).FirstErr(), client.PollFetches(ctx).Err())
			})
		}
		err := running.Wait()
		for _, client := range started {
			client.Close()
		}
		testbed.Must(t, err)
	}
}
