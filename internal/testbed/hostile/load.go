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

	// MostGrowth is how far any loads may raise the resident memory of a gateway.
	MostGrowth = 256 * mebibyte

	// mostConnections bounds one load's sockets, however many subscriptions run it.
	mostConnections = 2100
	// longestRun ends a load that nobody stops.
	longestRun = 2 * testbed.Timeout
	// mostResident ends the loads before a gateway that has no limits takes the machine's memory.
	mostResident = 2048 * mebibyte
	// rest is a client's pause before it connects again.
	rest = time.Second
)

// A Load is one kind of harm. Each of its clients connects again when the gateway closes it.
type Load struct {
	Name string
	// Connections is how many one subscription has open at once.
	Connections int
	// Flood says that it repeats a request that moves no records, as fast as that is answered.
	Flood bool

	// topic, unless nil, describes a virtual topic that has the load's name and a new source in each scene.
	topic *topic
	// send uses one connection, which stays open until the load stops if there is no error.
	send func(*client) error
}

// Loads lists them all.
func Loads() []Load {
	return slices.Concat(brokerMemoryLoads, expansionLoads, stateLoads, timestampLoads, producerLoads, gatewayMemoryLoads, floods, schemaLoads, slotLoads)
}

// A Run is loads that are under way.
type Run struct {
	// Tallies has one for each load, by its name.
	Tallies map[string]*Tally

	cancel  context.CancelFunc
	clients sync.WaitGroup
}

// Start has each of the scene's hostile subscriptions run each of its loads, until Stop or the end of the test.
func (s *Scene) Start() *Run {
	ctx, cancel := context.WithTimeout(context.Background(), longestRun)
	r := &Run{Tallies: map[string]*Tally{}, cancel: cancel}
	s.t.Cleanup(r.Stop)
	r.clients.Go(func() {
		defer cancel()
		for pause(ctx) {
			if !s.Gateway.Running() || s.Gateway.Memory() > mostResident {
				return
			}
		}
	})
	for number, load := range s.loads {
		tally := &Tally{}
		r.Tallies[load.Name] = tally
		for i := range min(load.Connections*len(s.Hostile), mostConnections) {
			c := client{scene: s, subscription: s.Hostile[i%len(s.Hostile)], topic: load.Name, tally: tally}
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

// run takes another address for each connection, so that no limit on one address stands in for those under test.
func (c client) run(ctx context.Context, load int, send func(*client) error) {
	for goOn := true; goOn; goOn = pause(ctx) {
		n := c.tally.Connections.Add(1)
		_ = c.visit(ctx, testbed.Host(fmt.Sprintf("127.%d.%d.%d", 100+load, n/250%250, 1+n%250)), send) // The tally tells how far it got.
	}
}

// pause rests, and reports whether the run goes on.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(rest):
		return true
	}
}
