package main

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/siege"
)

const (
	siegeCase = "siege"
	// The good client writes one record at this interval on each of its connections, one for each of Envoy's workers.
	pace = 4 * time.Millisecond
	// memorySamples are spread evenly over the siege.
	memorySamples = 12
)

// sinkTopic is the one that the good client writes to.
var sinkTopic = oneRecord.produce(byID).topics[0].name

// A siegePlan bounds a siege. It has as many sockets open as its bands have clients.
type siegePlan struct {
	bands []siege.Band
	// The good client is measured alone for quiet. The bad ones arrive over buildUp, and then it is measured for length.
	quiet, buildUp, length time.Duration
}

func fullSiege(length time.Duration) siegePlan {
	return siegePlan{bands: siege.Bands(sinkTopic, subscription), quiet: 15 * time.Second, buildUp: 10 * time.Second, length: length}
}

type siegeResult struct {
	siegePlan

	alone, besieged sample
	tallies         []*siege.Tally
	// seen counts the connections that the broker took from the first bad client's arrival on, whoever made them.
	seen int
	// memory is Envoy's resident bytes: before the siege, and then at each sample.
	memoryBefore int
	memory       []int
}

// besiege runs a gateway with the default restrictions. accepted counts the broker's connections.
func besiege(t testbed.T, kafka *cluster, accepted func() int, plan siegePlan) siegeResult {
	sockets := 0
	for _, b := range plan.bands {
		sockets += b.Clients
	}
	// A gateway lets in half as many clients as it may have files, and goes on holding some that have left.
	testbed.AllowOpenFiles(t, uint64(3*sockets+1024))
	writes := oneRecord.produce(byID)
	kafka.provide(t, writes.topics...)
	p := startGateway(t, kafka, setup{unrestricted: true}, writes.topics)
	t.Logf("%s: the gateway is process %d", siegeCase, p.PID())

	good := enter(t, p, writes, options{connections: testbed.Workers}).clients
	p.measurePaced(t, good, plan.quiet, func() {}) // warms the broker up
	r := siegeResult{siegePlan: plan, alone: p.measurePaced(t, good, plan.quiet, func() {}), memoryBefore: p.Memory()}

	t.Logf("%s: %d bad clients are arriving", siegeCase, sockets)
	before := accepted()
	laid := siege.Lay(t, siege.Plan{Bands: plan.bands, BuildUp: plan.buildUp, Dial: func(from testbed.Host) (*testbed.Conn, error) {
		return from.Dial(p.leader, nil)
	}})
	p.measurePaced(t, good, plan.buildUp, func() {})
	r.besieged = p.measurePaced(t, good, plan.length, func() {
		for range memorySamples {
			time.Sleep(plan.length / memorySamples)
			r.memory = append(r.memory, p.Memory())
		}
	})
	// On a slow machine a short siege can end before every band has had its turn.
	testbed.Eventually(t, func() error {
		for _, tally := range laid.Tallies {
			if tally.Deeds.Load() == 0 {
				return fmt.Errorf("%s: nothing was done on %d connections", tally.Name, tally.Connections.Load())
			}
		}
		return nil
	})
	testbed.Must(t, laid.Lift())
	r.tallies, r.seen = laid.Tallies, accepted()-before
	return r
}

// measurePaced calls meanwhile while the clients run.
func (p *proxy) measurePaced(t testbed.T, clients []*client, length time.Duration, meanwhile func()) sample {
	var running errgroup.Group
	cpu, start := p.CPU(), time.Now()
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

// paceUntil makes requests at a steady pace. A request whose time passes while the last is unanswered is not made up for.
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
