//go:build e2e

package soak

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/badclients"
)

// The gateways' machines cannot answer 127.1.0.0/16, so the bad clients' addresses are moved here.
const badClientNetwork = "10.99.128.0/17"

// startBadClients spreads the bad clients over all gateways and brokers.
func startBadClients(t *testing.T, r *rig) *badclients.Run {
	kinds := badclients.Kinds(sink, victim)
	for i := range kinds {
		kinds[i].Clients = min(kinds[i].Clients, *maxBadClients)
	}
	return badclients.Start(t, badclients.Plan{Kinds: kinds, BuildUp: 5 * time.Second, Faults: true, Dial: func(from testbed.Host) (*testbed.Conn, error) {
		moved := strings.Replace(string(from), "127.1.", "10.99.20", 1)
		return r.dial(testbed.Host(moved), rand.IntN(len(zones)), anyBroker())
	}})
}

func stopBadClients(t *testing.T, s *badclients.Run) {
	t.Helper()
	s.AwaitActions(t)
	testbed.Must(t, s.Stop())
	for _, stats := range s.Stats {
		t.Logf("%s: %d at once, %d connections, done %d times", stats.Name, stats.Clients, stats.Connections.Load(), stats.Actions.Load())
	}
}
