//go:build e2e

package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

type franzClient struct {
	ctx     context.Context
	client  *kgo.Client
	session *kgo.GroupTransactSession
	// assigned holds topic:partition as keys.
	assigned sync.Map
}

func franzAccess(subscription string) []kgo.Opt {
	return []kgo.Opt{
		kgo.DialTLSConfig(cluster.Authority.TLS()), testbed.As(testbed.ScramSHA512, subscription).Option(),
		kgo.AlwaysRetryEOF(), // the tap accepts and closes while its gateway restarts
	}
}

func openFranz(t *testing.T, bootstrap string, r role) client {
	t.Helper()
	return openFranzWith(t, bootstrap, r, franzAccess(r.subscription)...)
}

// openFranzWith takes the options with which the client connects and authenticates.
func openFranzWith(t *testing.T, bootstrap string, r role, options ...kgo.Opt) client {
	t.Helper()
	c := &franzClient{ctx: t.Context()}
	options = append(options, map[delivery][]kgo.Opt{
		plain:          {kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())},
		unacknowledged: {kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())},
		transactional:  {kgo.TransactionalID(r.transactionalID)},
	}[r.delivery]...)
	if r.batchBytes > 0 {
		options = append(options, kgo.ProducerBatchMaxBytes(int32(r.batchBytes)))
	}
	if r.group != "" {
		options = append(options,
			kgo.ConsumerGroup(r.group), kgo.ConsumeTopics(r.topic), kgo.DisableAutoCommit(),
			kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.HeartbeatInterval(500*time.Millisecond),
			kgo.OnPartitionsAssigned(eachPartition(func(partitionKey any) { c.assigned.Store(partitionKey, true) })),
			kgo.OnPartitionsRevoked(eachPartition(c.assigned.Delete)),
			kgo.OnPartitionsLost(eachPartition(c.assigned.Delete)))
	}
	if r.delivery != transactional {
		c.client = testbed.NewClient(t, bootstrap, options...)
		return c
	}
	session, err := kgo.NewGroupTransactSession(testbed.ClientOptions(bootstrap, options...)...)
	testbed.Must(t, err)
	t.Cleanup(session.Close)
	c.client = session.Client()
	c.session = session
	return c
}

func eachPartition(do func(partitionKey any)) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
		for topic, numbers := range topics {
			for _, partition := range numbers {
				do(fmt.Sprintf("%s:%d", topic, partition))
			}
		}
	}
}

func (c *franzClient) send(topic string, records []string) error {
	return testbed.Franz{Client: c.client}.Send(topic, records)
}

func (c *franzClient) poll() ([]string, error) { return testbed.Franz{Client: c.client}.Poll() }

func (c *franzClient) assignment() ([]string, error) {
	var assigned []string
	for partitionKey := range c.assigned.Range {
		assigned = append(assigned, fmt.Sprint(partitionKey))
	}
	return assigned, nil
}

func (c *franzClient) commitOffsets() error { return c.withTimeout(c.client.CommitUncommittedOffsets) }

func (c *franzClient) begin() error { return c.session.Begin() }

func (c *franzClient) end(commit bool) error {
	return c.withTimeout(func(ctx context.Context) error {
		committed, err := c.session.End(ctx, kgo.TransactionEndTry(commit))
		if err == nil && committed != commit {
			return errors.New("the client aborted the transaction")
		}
		return err
	})
}

func (c *franzClient) leave() error { return c.withTimeout(c.client.LeaveGroupContext) }

func (c *franzClient) withTimeout(do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(c.ctx, testbed.Timeout)
	defer cancel()
	return do(ctx)
}
