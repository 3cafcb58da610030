package hostile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	// BrokerID is that of a cluster's one broker.
	BrokerID = 1

	// WideTopic stays empty.
	WideTopic = "wide"
	// WidePartitions is the number of partitions in WideTopic.
	WidePartitions = 200
	// storedTopic has records to fetch.
	storedTopic, storedMebibytes = "stored", 8
	sourcePrefix                 = "internal."

	// openFiles covers the clients of every load at once, and a gateway's two sockets for each.
	openFiles = 20_000
)

// A Cluster is one real broker with a heap of 512 MiB, and a fake registry. It serves any number of scenarios.
type Cluster struct {
	*testbed.Kafka

	registry  string
	scenarios atomic.Int64
}

// StartCluster returns when the topics are served and every coordinator is loaded. See [testbed.KafkaOptions] for tuned.
func StartCluster(t testbed.T, tuned bool) *Cluster {
	t.Helper()
	testbed.AllowOpenFiles(t, openFiles)
	c := &Cluster{Kafka: testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Tuned: tuned}), registry: startRegistry(t)}
	c.CreateTopic(t, sourcePrefix+WideTopic, WidePartitions, 1)
	c.CreateTopic(t, sourcePrefix+storedTopic, 1, 1)
	conn := c.Connect(t)
	for range storedMebibytes {
		testbed.Must(t, conn.Produce(Produce(sourcePrefix+storedTopic, 1, Batch(zeros[:1_000_000]).Encode("none"))))
	}
	testbed.Eventually(t, c.checkCoordinators)
	return c
}

// Connect connects straight to the broker.
func (c *Cluster) Connect(t testbed.T) *testbed.Conn {
	t.Helper()
	return testbed.Connect(t, c.Address(BrokerID, testbed.Plaintext), nil)
}

func (c *Cluster) dial() (*testbed.Conn, error) {
	return testbed.Dial(c.Address(BrokerID, testbed.Plaintext), nil)
}

// checkCoordinators has the broker create its internal topics, and fails until it has read them.
func (c *Cluster) checkCoordinators() error {
	conn, err := c.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	const group, transaction, share = 0, 1, 2
	find := func(kind int8, key string) error {
		return Try(conn, &kmsg.FindCoordinatorRequest{Version: 6, CoordinatorType: kind, CoordinatorKeys: []string{key}})
	}
	_, err = InitProducer(conn, nil)
	err = errors.Join(err, find(group, "any"), find(transaction, "any"), find(share, "any:"+testbed.KafkaClusterID+":0"))
	// These names fall on each of the three partitions of an internal topic.
	for _, name := range []string{"a", "b", "c"} {
		_, initErr := InitProducer(conn, &name)
		err = errors.Join(err, initErr, Try(conn, &kmsg.OffsetFetchRequest{Version: 7, Group: name}))
	}
	return err
}

var brokerFailure = regexp.MustCompile(`OutOfMemoryError|Too many open files`)

// Failure returns an error if the broker has ever run out of memory or files, or has shut down.
func (c *Cluster) Failure() error {
	if failure := brokerFailure.FindString(c.Log(BrokerID)); failure != "" {
		return errors.New(failure)
	}
	if !c.Broker(BrokerID).Running() {
		return errors.New("shut down")
	}
	return nil
}

// Restart kills the broker and starts it again. It returns nil once the broker has loaded its stored state, or else the broker's failure.
func (c *Cluster) Restart(t testbed.T) error {
	t.Helper()
	c.KillBroker(BrokerID)
	c.Broker(BrokerID).StartAgain()
	testbed.Eventually(t, func() error {
		if c.Failure() == nil {
			return c.checkCoordinators()
		}
		return nil
	})
	return c.Failure()
}

// Groups lists the groups of every type whose names in Kafka start with prefix.
func (c *Cluster) Groups(t testbed.T, prefix string) (groups []kmsg.ListGroupsResponseGroup) {
	t.Helper()
	conn := c.Connect(t)
	defer conn.Close()
	for _, group := range testbed.MustAsk[*kmsg.ListGroupsResponse](t, conn, &kmsg.ListGroupsRequest{Version: 5}).Groups {
		if strings.HasPrefix(group.Group, prefix) {
			groups = append(groups, group)
		}
	}
	return groups
}

// deleteGroups works on many at once, since a coordinator waits a moment before each write.
func (c *Cluster) deleteGroups(t testbed.T, prefix string) {
	t.Helper()
	var deleting errgroup.Group
	deleting.SetLimit(32)
	for _, group := range c.Groups(t, prefix) {
		deleting.Go(func() error {
			conn, err := c.dial()
			if err != nil {
				return err
			}
			defer conn.Close()
			_ = Try(conn, leave(group.Group, group.GroupType)) // It may have no member.
			if err := Try(conn, &kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{group.Group}}); err != nil {
				return fmt.Errorf("deleting %s: %w", group.Group, err)
			}
			return nil
		})
	}
	testbed.Must(t, deleting.Wait())
}

// Values returns the committed record values of a source topic's first partition. It waits for open transactions to end.
func (c *Cluster) Values(t testbed.T, source string) (values []string) {
	t.Helper()
	const end = "the end"
	client := c.Client(t, kgo.ConsumeTopics(source), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.DisableIdempotentWrite())
	defer client.Close()
	last := &kgo.Record{Topic: source, Value: []byte(end)}
	ctx := testbed.Context(t)
	testbed.Must(t, client.ProduceSync(ctx, last).FirstErr())
	for {
		fetches := client.PollFetches(ctx)
		testbed.Must(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			if record.Offset == last.Offset {
				return values
			}
			values = append(values, string(record.Value))
		}
	}
}
