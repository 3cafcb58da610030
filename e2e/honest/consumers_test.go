//go:build e2e

package honest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// steady is longer than a budget's burst allowance of 30 s, so a client that is well over a rate is caught.
const steady = 45 * time.Second

func TestAConsumerOfTenThousandPartitions(t *testing.T) {
	const partitions, commitInterval = 10_000, 5 * time.Second
	s := newScenario(t, partitions)
	consumer := s.newClient(kgo.ConsumerGroup("readers"), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	defer consumer.Close()

	for range steady / commitInterval {
		due := time.After(commitInterval)
		ctx := testbed.Context(t)
		s.store(partitions)
		for read := 0; read < partitions; {
			fetches := consumer.PollFetches(ctx)
			testbed.Must(t, fetches.Err())
			read += fetches.NumRecords()
		}
		testbed.Must(t, consumer.CommitUncommittedOffsets(ctx))
		<-due
	}
}

func TestAGroupOfFiveHundredMembersRebalances(t *testing.T) {
	for name, protocol := range map[string][]kgo.Opt{
		"classic":  nil,
		"eager":    {kgo.Balancers(kgo.RangeBalancer())},
		"consumer": {kgo.ServerSideBalancer()},
	} {
		t.Run(name, func(t *testing.T) {
			const members, replaced = 500, 50
			g := &group{scenario: newScenario(t, members), partitions: members, protocol: protocol}
			defer func() { g.leave(len(g.members)) }()

			g.join(members)
			g.awaitBalance()
			g.leave(replaced)
			g.awaitBalance()
			g.join(replaced)
			g.awaitBalance()
			for range steady / time.Second / 5 {
				g.store(members)
				time.Sleep(5 * time.Second)
			}
		})
	}
}

// A group's members poll all the time, and commit every 5 s.
type group struct {
	*scenario

	partitions int
	protocol   []kgo.Opt
	members    []*member
}

type member struct {
	*kgo.Client

	owned atomic.Int64
}

func (g *group) join(members int) {
	for range members {
		m := &member{}
		count := func(sign int) func(context.Context, *kgo.Client, map[string][]int32) {
			return func(_ context.Context, _ *kgo.Client, changed map[string][]int32) {
				m.owned.Add(int64(sign * len(changed[topic])))
			}
		}
		m.Client = g.newClient(append(g.protocol,
			kgo.ConsumerGroup("readers"), kgo.ConsumeTopics(topic), kgo.OnPartitionsAssigned(count(1)), kgo.OnPartitionsRevoked(count(-1)))...)
		g.members = append(g.members, m)
		go m.pollUntilClosed()
	}
}

func (m *member) pollUntilClosed() {
	for closed := false; !closed; {
		closed = m.PollFetches(context.Background()).IsClientClosed()
	}
}

func (g *group) leave(members int) {
	var leaving sync.WaitGroup
	for _, m := range g.members[:members] {
		leaving.Go(m.Close)
	}
	leaving.Wait()
	g.members = g.members[members:]
}

// awaitBalance returns when every member has a partition, and every partition a member.
func (g *group) awaitBalance() {
	g.t.Helper()
	testbed.Eventually(g.t, func() error {
		var owned, idle int
		for _, m := range g.members {
			owned += int(m.owned.Load())
			if m.owned.Load() == 0 {
				idle++
			}
		}
		if owned != g.partitions || idle > 0 {
			return fmt.Errorf("%d of %d partitions are owned, and %d members have none", owned, g.partitions, idle)
		}
		return nil
	})
}
