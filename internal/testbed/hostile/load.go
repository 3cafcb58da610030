// Package hostile has the loads with which an authenticated client could hurt a broker, a gateway or a neighbour, and
// the broker, gateway and neighbour to try them on. Every request is well formed, and all stays on loopback.
package hostile

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20

	// MaxGrowth is how far any loads may raise the resident memory of a gateway.
	MaxGrowth = 256 * mebibyte

	// maxConnections bounds one load's sockets, however many subscriptions run it.
	maxConnections = 2100
	// maxRunTime ends a load that nobody stops.
	maxRunTime = 2 * testbed.Timeout
	// maxResident stops the loads before a gateway with broken limits uses up the machine's memory.
	maxResident = 2048 * mebibyte
	// reconnectDelay is a client's pause before it connects again.
	reconnectDelay = time.Second
)

// A Load is one kind of harmful traffic. Each of its clients connects again when the gateway closes it.
type Load struct {
	Name string
	// Connections is how many one subscription has open at once.
	Connections int
	// Flood says that it repeats a request that moves no records, as fast as that is answered.
	Flood bool

	// topic, unless nil, describes a virtual topic that has the load's name and a new source in each scenario.
	topic *topic
	// send uses one connection, which stays open until the load stops if there is no error.
	send func(*client) error
}

// Loads returns every load.
func Loads() []Load {
	return slices.Concat(brokerMemoryLoads, expansionLoads, stateLoads, timestampLoads, producerLoads, gatewayMemoryLoads, floods, schemaLoads, slotLoads)
}

// A Run is a set of loads that are running.
type Run struct {
	// Stats has one for each load, by its name.
	Stats map[string]*Stats

	cancel  context.CancelFunc
	clients sync.WaitGroup
}

// Start has each of the scenario's hostile subscriptions run each of its loads, until Stop or the end of the test.
func (s *Scenario) Start() *Run {
	ctx, cancel := context.WithTimeout(context.Background(), maxRunTime)
	r := &Run{Stats: map[string]*Stats{}, cancel: cancel}
	s.t.Cleanup(r.Stop)
	r.clients.Go(func() {
		defer cancel()
		for pause(ctx) {
			if !s.Gateway.Running() || s.Gateway.Memory() > maxResident {
				return
			}
		}
	})
	for number, load := range s.loads {
		stats := &Stats{}
		r.Stats[load.Name] = stats
		for i := range min(load.Connections*len(s.Hostile), maxConnections) {
			c := client{scenario: s, subscription: s.Hostile[i%len(s.Hostile)], topic: load.Name, stats: stats}
			r.clients.Go(func() { c.run(ctx, number, load.send) })
		}
	}
	return r
}

// Stop returns when every client has left.
func (r *Run) Stop() {
	r.cancel()
	r.clients.Wait()
}

// run takes another address for each connection, so that a per-address limit cannot mask the limits under test.
func (c client) run(ctx context.Context, load int, send func(*client) error) {
	for running := true; running; running = pause(ctx) {
		n := c.stats.Connections.Add(1)
		_ = c.runConnection(ctx, testbed.Host(fmt.Sprintf("127.%d.%d.%d", 100+load, n/250%250, 1+n%250)), send) // The statistics show how far it got.
	}
}

// pause waits before the next attempt, and reports whether the run is still going.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(reconnectDelay):
		return true
	}
}
