//go:build e2e

package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	quotaWindow    = 30 * time.Second
	quotaTolerance = 0.05

	// A batch is about half a second's quota, by either measure.
	recordSize      = 200
	recordsPerBatch = 50
	byMessages      = "messagesPerSecond"
	byBytes         = "bytesPerSecond"
)

var quotas = map[string]int{byMessages: 100, byBytes: 24_000}

// A quotaCase is one subscription with a virtual topic of its own. The topic has one partition, so each application
// has one connection that carries records.
type quotaCase struct {
	library, measure string
	consuming        bool
	connections      int

	applications []*application
	// source is a producing case's own topic.
	source string
}

func (c *quotaCase) name() string {
	direction := map[bool]string{false: "producing", true: "consuming"}[c.consuming]
	return strings.ToLower(fmt.Sprintf("%s-%s-%s-%d", c.library, direction, strings.TrimSuffix(c.measure, "PerSecond"), c.connections))
}

// An application sends or polls as fast as it can. Its records are numbered from 0.
type application struct {
	basicClient

	id string
	// done counts the records that were acknowledged or read.
	done atomic.Int64
}

func TestQuotasHoldWithinFivePercentOverThirtySeconds(t *testing.T) {
	cases := planQuotaCases()
	backlog := storeBacklog(t)
	bootstrap := startQuotaGateway(t, cases, backlog)
	awaitCoordinator(t, "any")
	openers := map[string]func(role) basicClient{"kafka-go": func(r role) basicClient { return openKafkaGo(t, bootstrap, r) }}
	for _, library := range libraries {
		open := library.launch(t)
		openers[library.name] = func(r role) basicClient { return open(t, bootstrap, r) }
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	running, ctx := errgroup.WithContext(ctx)
	// One library at a time, since on a small machine so many handshakes at once outlast the clients' timeouts.
	for ofLibrary := range slices.Chunk(cases, len(cases)/len(openers)) {
		for _, c := range ofLibrary {
			c.start(ctx, running, openers[c.library])
		}
		awaitProgress(ctx, t, ofLibrary)
	}

	members := groupMembers(t, cases)
	start := time.Now()
	before := doneIn(cases)
	time.Sleep(quotaWindow)
	after := doneIn(cases)
	end := time.Now()
	want(t, "the consumer groups' members", groupMembers(t, cases), members)
	stop()
	testbed.Must(t, running.Wait())

	for i, c := range cases {
		t.Run(c.name(), func(t *testing.T) {
			carried := backlog.traffic(after[i] - before[i])
			if !c.consuming {
				carried = c.storedBetween(t, start, end)
			}
			rate := carried[c.measure] / end.Sub(start).Seconds()
			off := rate/float64(quotas[c.measure]) - 1
			t.Logf("%.1f of %d %s: %+.1f%%", rate, quotas[c.measure], c.measure, 100*off)
			if math.Abs(off) > quotaTolerance {
				t.Errorf("want it within %.0f%%", 100*quotaTolerance)
			}
		})
	}
}

func planQuotaCases() (cases []*quotaCase) {
	// kafka-go starts last. It gives a heartbeat 5 s, which on a busy machine another library's handshakes can outlast.
	for _, library := range []string{"Java", "franz-go", "librdkafka", "kafka-go"} {
		for _, consuming := range []bool{false, true} {
			for _, measure := range []string{byMessages, byBytes} {
				for _, connections := range []int{1, 12} {
					cases = append(cases, &quotaCase{library: library, measure: measure, consuming: consuming, connections: connections})
				}
			}
		}
	}
	return cases
}

// startQuotaGateway publishes the backlog to every consuming case.
func startQuotaGateway(t *testing.T, cases []*quotaCase, backlog backlog) (bootstrap string) {
	t.Helper()
	config := testbed.Config{
		Cluster:       cluster.Settings(testbed.Plaintext),
		Listener:      testbed.With(testbed.NewPorts(t).Listener(), testbed.Object{"tls": cluster.Authority.Settings("127.0.0.1")}),
		VirtualTopics: map[string]string{}, Quotas: map[string]testbed.Object{}, Subscriptions: map[string]testbed.Grants{},
	}
	for _, c := range cases {
		c.source = backlog.topic
		if !c.consuming {
			c.source = createTimedTopic(t, "limited."+c.name())
		}
		config.VirtualTopics[c.name()] = c.source
		config.Subscriptions[c.name()] = testbed.Both(c.name())
		config.Quotas[c.name()] = testbed.Object{c.measure: quotas[c.measure]}
	}
	return testbed.Run(t, config).Address
}

// start gives each consumer a consumer group of its own, so that it reads the whole backlog and no rebalance is due.
func (c *quotaCase) start(ctx context.Context, running *errgroup.Group, open func(role) basicClient) {
	for i := range c.connections {
		a := &application{id: fmt.Sprint("application", i)}
		r := role{subscription: c.name(), delivery: idempotent, batchBytes: recordsPerBatch * recordSize}
		step := a.sendNext
		if c.consuming {
			r = role{subscription: c.name(), group: a.id, topic: c.name()}
			step = a.pollNext
		}
		a.basicClient = open(r)
		c.applications = append(c.applications, a)
		running.Go(func() error {
			for ctx.Err() == nil {
				if err := step(c.name()); err != nil {
					return fmt.Errorf("%s, %s: %w", c.name(), a.id, err)
				}
			}
			return nil
		})
	}
}

// sendNext offers two batches at once, so that a library that can has more than one request in flight.
func (a *application) sendNext(topic string) error {
	records := make([]string, 2*recordsPerBatch)
	for i := range records {
		records[i] = "0:" + numbered(a.id, a.done.Load()+int64(i))
	}
	if err := a.send(topic, records); err != nil {
		return err
	}
	a.done.Add(int64(len(records)))
	return nil
}

func (a *application) pollNext(string) error {
	records, err := a.poll()
	if err != nil {
		return err
	}
	for _, record := range records {
		if next := "0:" + tag(backlogWriter, a.done.Add(1)-1); !strings.HasPrefix(record, next) {
			return fmt.Errorf("read %.30s, want %s", record, next)
		}
	}
	return nil
}

// awaitProgress also shows that no connection is starved.
func awaitProgress(ctx context.Context, t *testing.T, cases []*quotaCase) {
	t.Helper()
	testbed.Eventually(t, func() error {
		testbed.Must(t, context.Cause(ctx))
		for _, c := range cases {
			for _, a := range c.applications {
				if a.done.Load() == 0 {
					return fmt.Errorf("%s, %s has got nothing through", c.name(), a.id)
				}
			}
		}
		return nil
	})
}

func doneIn(cases []*quotaCase) []int64 {
	done := make([]int64, len(cases))
	for i, c := range cases {
		for _, a := range c.applications {
			done[i] += a.done.Load()
		}
	}
	return done
}

// groupMembers asks Kafka itself for each consumer group's one member, whose id changes if it leaves and comes back.
func groupMembers(t *testing.T, cases []*quotaCase) map[string]string {
	t.Helper()
	var groups []string
	for _, c := range cases {
		for _, a := range c.applications {
			if c.consuming {
				groups = append(groups, realID(c.name(), a.id))
			}
		}
	}
	described, err := cluster.Admin.DescribeGroups(testbed.Context(t), groups...)
	testbed.Must(t, err)
	members := map[string]string{}
	for _, name := range groups {
		group := described[name]
		if group.State != "Stable" || len(group.Members) != 1 {
			t.Fatalf("%s is %q, with %d members: %v", name, group.State, len(group.Members), group.Err)
		}
		members[name] = group.Members[0].MemberID
	}
	return members
}
