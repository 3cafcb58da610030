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

// minObserveInterval is the minimum time between two readings of the peers' health, however often the gateway is checked.
const minObserveInterval = 100 * time.Millisecond

// HostCounter asks Envoy how many addresses a cluster has, and how many are healthy or degraded. It reports false until
// the cluster has been checked once.
type HostCounter func(cluster string) (addresses, healthy, degraded int, ok bool)

// ReadPeers decodes the JSON list of the gateways whose health Envoy checks.
func ReadPeers(text []byte) (*api.Roster, error) {
	peers := &api.Roster{}
	if err := protojson.Unmarshal(text, peers); err != nil {
		return nil, fmt.Errorf("filter_config is not a list of peers: %w", err)
	}
	return peers, nil
}

// LoadPeers sets the gateways whose health Envoy checks, until release is called. If several are loaded, the last is used.
func (g *Gateway) LoadPeers(peers *api.Roster) (release func()) {
	g.editPeerLists(func(loaded []*api.Roster) []*api.Roster { return append(loaded, peers) })
	return func() {
		g.editPeerLists(func(loaded []*api.Roster) []*api.Roster {
			return slices.DeleteFunc(loaded, func(r *api.Roster) bool { return r == peers })
		})
		g.applyPolicies()
	}
}

func (g *Gateway) editPeerLists(edit func([]*api.Roster) []*api.Roster) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	z := &g.zones
	z.peerLists = edit(z.peerLists)
	if len(z.peerLists) > 0 {
		z.peers.Store(z.peerLists[len(z.peerLists)-1])
		return
	}
	z.peers.Store(nil)
	z.healthState.Store(nil)
	z.watch, z.view = placement.Watch{}, nil
}

// AnswerHealthCheck returns the answer to a peer's health check. It also reads the results of this gateway's own checks, which only an
// Envoy worker can do. It never blocks.
func (g *Gateway) AnswerHealthCheck(count HostCounter) placement.State {
	z := &g.zones
	if peers := z.peers.Load(); peers != nil && z.observing.CompareAndSwap(false, true) {
		checks := make([]placement.Check, len(peers.GetPeers()))
		for i, peer := range peers.GetPeers() {
			c := &checks[i]
			c.Peer = peer
			c.Addresses, c.Serving, c.Returning, c.Done = count(peer.GetCluster())
		}
		safe.Go(func() {
			defer safe.AfterFunc(minObserveInterval, func() { z.observing.Store(false) })
			g.observe(checks, time.Now())
		})
	}
	if state := z.healthState.Load(); state != nil && !g.draining.Load() {
		return *state
	}
	return placement.Down
}
