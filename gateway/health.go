package gateway

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy/placement"
)

// minObserveInterval is the least time between two looks at the peers' health, however often the gateway is checked.
const minObserveInterval = 100 * time.Millisecond

// HostCounter asks Envoy how many addresses a cluster has, and how many are healthy or degraded. It reports false until
// the cluster has been checked once.
type HostCounter func(cluster string) (addresses, healthy, degraded int, ok bool)

// ReadRoster decodes the JSON of a roster.
func ReadRoster(text []byte) (*api.Roster, error) {
	roster := &api.Roster{}
	if err := protojson.Unmarshal(text, roster); err != nil {
		return nil, fmt.Errorf("filter_config is not a roster: %w", err)
	}
	return roster, nil
}

// LoadRoster sets the gateways whose health Envoy checks, until release is called. If several are loaded, the last is used.
func (g *Gateway) LoadRoster(roster *api.Roster) (release func()) {
	g.editRosters(func(loaded []*api.Roster) []*api.Roster { return append(loaded, roster) })
	return func() {
		g.editRosters(func(loaded []*api.Roster) []*api.Roster {
			return slices.DeleteFunc(loaded, func(r *api.Roster) bool { return r == roster })
		})
		g.applyPolicies()
	}
}

func (g *Gateway) editRosters(edit func([]*api.Roster) []*api.Roster) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	z := &g.zones
	z.rosters = edit(z.rosters)
	if len(z.rosters) > 0 {
		z.roster.Store(z.rosters[len(z.rosters)-1])
		return
	}
	z.roster.Store(nil)
	z.healthState.Store(nil)
	z.watch, z.view = placement.Watch{}, nil
}

// Checked returns the answer to a health check, and takes the chance to look at the results of the gateway's own.
// It runs on Envoy's workers, and so waits for nothing.
func (g *Gateway) Checked(count HostCounter) placement.State {
	z := &g.zones
	if roster := z.roster.Load(); roster != nil && z.observing.CompareAndSwap(false, true) {
		checks := make([]placement.Check, len(roster.GetPeers()))
		for i, peer := range roster.GetPeers() {
			c := &checks[i]
			c.Peer = peer
			c.Addresses, c.Serving, c.Returning, c.Done = count(peer.GetCluster())
		}
		safe.Go(func() {
			defer safe.AfterFunc(minObserveInterval, func() { z.observing.Store(false) })
			g.observe(checks, time.Now())
		})
	}
	if answer := z.healthState.Load(); answer != nil && !g.draining.Load() {
		return *answer
	}
	return placement.Down
}
