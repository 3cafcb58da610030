package main

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/badclients"
)

const (
	badClientCase = "siege"
	// The good client writes one record at this interval on each of its connections, one for each of Envoy's workers.
	pace = 4 * time.Millisecond
	// memorySamples are spread evenly over the measurement.
	memorySamples = 12
)

// sinkTopic is the one that the good client writes to.
var sinkTopic = oneRecord.produce(byID).topics[0].name

// A badClientPlan sets the bad clients and the length of each phase. Each client has one socket open.
type badClientPlan struct {
	kinds []badclients.Kind
	// The three phases: the good client runs alone, then the bad clients connect, and then it is measured among them.
	quiet, buildUp, length time.Duration
}

func fullBadClientPlan(length time.Duration) badClientPlan {
	return badClientPlan{kinds: badclients.Kinds(sinkTopic, subscription), quiet: 15 * time.Second, buildUp: 10 * time.Second, length: length}
}

type badClientResult struct {
	badClientPlan

	alone, amongBadClients sample
	stats                  []*badclients.Stats
	// seen counts all connections that the broker accepted after the first bad client arrived.
	seen int
	// memory is Envoy's resident bytes: before the bad clients arrive, and then at each sample.
	memoryBefore int
	memory       []int
}

// measureAmongBadClients measures a good client among bad ones, under the default restrictions.
// accepted counts the broker's connections.
func measureAmongBadClients(t testbed.T, kafka *cluster, accepted func() int, plan badClientPlan) badClientResult {
	sockets := 0
	for _, kind := range plan.kinds {
		sockets += kind.Clients
	}
	// A gateway admits one client for every two files that it may open, and its close delay keeps some open after they leave.
	testbed.AllowOpenFiles(t, uint64(3*sockets+1024))
	writes := oneRecord.produce(byID)
	kafka.ensureTopics(t, writes.topics...)
	p := startGateway(t, kafka, setup{unrestricted: true}, writes.topics)
	t.Logf("%s: the gateway is process %d", badClientCase, p.PID())

	good := connectClients(t, p, writes, options{connections: testbed.Workers}).clients
	p.measurePaced(t, good, plan.quiet, func() {}) // warms the broker up
	r := badClientResult{badClientPlan: plan, alone: p.measurePaced(t, good, plan.quiet, func() {}), memoryBefore: p.Memory()}

	t.Logf("%s: %d bad clients are arriving", badClientCase, sockets)
	before := accepted()
	badClients := badclients.Start(t, badclients.Plan{Kinds: plan.kinds, BuildUp: plan.buildUp, Dial: func(from testbed.Host) (*testbed.Conn, error) {
		return from.Dial(p.leader, nil)
	}})
	p.measurePaced(t, good, plan.buildUp, func() {})
	r.amongBadClients = p.measurePaced(t, good, plan.length, func() {
		for range memorySamples {
			time.Sleep(plan.length / memorySamples)
			r.memory = append(r.memory, p.Memory())
		}
	})
	badClients.AwaitActions(t)
	testbed.Must(t, badClients.Stop())
	r.stats = badClients.Stats
	r.seen = accepted() - before
	return r
}

// measurePaced calls meanwhile while the clients run.
func (p *proxy) measurePaced(t testbed.T, clients []*client, length time.Duration, meanwhile func()) sample {
	var running errgroup.Group
	cpu := p.CPU()
	start := time.Now()
	for _, c := range clients {
		running.Go(func() error { return c.paceUntil(start.Add(length)) })
	}
	meanwhile()
	if err := running.Wait(); err != nil {
		t.Fatalf("the good client: %v", err)
	}
	s := collect(clients, time.Since(start))
	s.cpu = p.CPU() - cpu
	return s
}

// paceUntil sends requests at a steady rate. It skips a request that falls due while the previous one is unanswered.
func (c *client) paceUntil(end time.Time) error {
	ticks := time.NewTicker(pace)
	defer ticks.Stop()
	for {
		<-ticks.C
		if err := c.request(time.Now()); err != nil || time.Now().After(end) {
			return err
		}
	}
}
