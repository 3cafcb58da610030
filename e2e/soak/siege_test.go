//go:build e2e

package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/siege"
)

// The gateways' machines cannot answer 127.1.0.0/16, so the siege's addresses are moved here.
const besiegersNetwork = "10.99.128.0/17"

// besiege spreads the bad clients over all gateways and brokers.
func besiege(t *testing.T, r *rig) *siege.Siege {
	bands := siege.Bands(sink, victim)
	for i := range bands {
		bands[i].Clients = min(bands[i].Clients, *band)
	}
	return siege.Lay(t, siege.Plan{Bands: bands, BuildUp: 5 * time.Second, Faults: true, Dial: func(from testbed.Host) (*testbed.Conn, error) {
		moved := strings.Replace(string(from), "127.1.", "10.99.20", 1)
		return r.dial(testbed.Host(moved), rand.IntN(len(zones)), anyBroker())
	}})
}

func lift(t *testing.T, s *siege.Siege) {
	t.Helper()
	testbed.Eventually(t, func() error {
		for _, tally := range s.Tallies {
			if tally.Deeds.Load() == 0 {
				return fmt.Errorf("%s: nothing was done on %d connections", tally.Name, tally.Connections.Load())
			}
		}
		return nil
	})
	testbed.Must(t, s.Lift())
	for _, tally := range s.Tallies {
		t.Logf("%s: %d at once, %d connections, done %d times", tally.Name, tally.Clients, tally.Connections.Load(), tally.Deeds.Load())
	}
}
