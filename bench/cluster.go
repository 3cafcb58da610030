package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// sourcePrefix makes a source's name longer than its virtual topic's, so that a request by name changes its length.
const sourcePrefix = "internal."

// A topic is a virtual topic and its source.
type topic struct {
	name       string
	partitions int
	// stored returns the batches that each partition holds. If it is nil, the topic retains only 16 MiB.
	stored func() [][]byte
	// controls returns what the virtual topic has under produce and under consume, beside quotas. It may be nil.
	controls func(testbed.T) (produce, consume testbed.Object)
}

func (t topic) source() string { return sourcePrefix + t.name }

// A cluster is one broker. Each topic is created when a case first needs it.
type cluster struct {
	address string
	// front is the address that the broker advertises to clients that come in at behindFront.
	front, behindFront string

	admin   *kadm.Client
	sources map[string]bool
	// warm holds the kinds of load that the broker's JIT compiler has already seen.
	warm map[string]bool
}

func startCluster(t testbed.T) *cluster {
	front := testbed.Loopback(testbed.FreePorts(t, 1))
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Tuned: true, Front: front})
	c := newCluster(t, kafka.Address(1, testbed.Plaintext))
	c.front, c.behindFront = front, kafka.BehindFront
	return c
}

func newCluster(t testbed.T, address string) *cluster {
	client := testbed.NewClient(t, address, kgo.RequestTimeoutOverhead(testbed.Timeout))
	return &cluster{address: address, admin: kadm.NewClient(client), sources: map[string]bool{}, warm: map[string]bool{}}
}

// ensureTopics creates the missing topics and fills them with their stored batches.
func (c *cluster) ensureTopics(t testbed.T, topics ...topic) {
	missing := slices.DeleteFunc(slices.Clone(topics), func(wanted topic) bool { return c.sources[wanted.source()] })
	// The controller takes at most 10,000 changes in a request, and a topic makes several.
	for some := range slices.Chunk(missing, 500) {
		c.create(t, some)
	}
	conn := testbed.Connect(t, c.address, nil)
	defer conn.Close()
	for _, created := range missing {
		c.sources[created.source()] = true
		if created.stored == nil {
			continue
		}
		for _, records := range created.stored() {
			_, err := produce(conn, []testbed.Topic{{Name: created.source()}}, created.partitions, byName, records)()
			testbed.Must(t, err)
		}
	}
}

// create requires that the topics differ only in their names and contents.
func (c *cluster) create(t testbed.T, topics []topic) {
	settings := map[string]*string{"retention.ms": new("-1"), "max.message.bytes": new("8388608")}
	if topics[0].stored == nil {
		settings["retention.bytes"] = new("16777216")
	}
	var sources []string
	for _, wanted := range topics {
		sources = append(sources, wanted.source())
	}
	created, err := c.admin.CreateTopics(testbed.Context(t), int32(topics[0].partitions), 1, settings, sources...)
	testbed.Must(t, errors.Join(err, created.Error()))
	testbed.Eventually(t, func() error {
		offsets, err := c.admin.ListEndOffsets(testbed.Context(t), sources...)
		return errors.Join(err, offsets.Error())
	})
}

// keepOnly deletes all topics of earlier cases except these.
func (c *cluster) keepOnly(t testbed.T, topics []topic) {
	unwanted := maps.Clone(c.sources)
	for _, kept := range topics {
		delete(unwanted, kept.source())
	}
	if len(unwanted) == 0 {
		return
	}
	deleted, err := c.admin.DeleteTopics(testbed.Context(t), slices.Collect(maps.Keys(unwanted))...)
	testbed.Must(t, errors.Join(err, deleted.Error()))
	maps.DeleteFunc(c.sources, func(source string, _ bool) bool { return unwanted[source] })
}
