package filter

import (
	"math/rand/v2"
	"time"

	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

var errDisplaced = reason.Errorf("displaced", "the broker now has a better path, which the client finds when it connects again")

// crossing says which zones the link's traffic crosses. It stays empty without a placement.
type crossing struct {
	// broker is the id of the link's broker. It is set without a placement too.
	broker int32
	// paths is the map that flow and movesAt follow.
	paths *placement.Map
	flow  *placement.Flow
	// movesAt is set while the connection should reconnect by a better path.
	movesAt time.Time
}

// followPaths notes what the current placement means for an open link. Clients keep a connection for as long as it
// works, so one that a failover has left crossing zones is closed, at a random moment within the moveBack period.
func (c *Conn) followPaths() {
	catalog, x := c.session.Catalog, &c.link.crossing
	if catalog.Paths == x.paths || !c.link.dialled() {
		return
	}
	x.paths, x.flow = catalog.Paths, nil
	if x.paths != nil {
		x.flow = catalog.Traffic.Flow(x.paths.Path(x.broker).Home)
	}
	if !catalog.ShouldMove(c.route(), x.broker, c.Dialled.ServerName) {
		x.movesAt = time.Time{}
	} else if x.movesAt.IsZero() {
		// Never at once: a client that has just come back by its old address needs time to ask for the new one.
		spread := catalog.Policy.Topology.MoveBack
		x.movesAt = c.now.Add(spread/10 + rand.N(spread-spread/10))
	}
}

// count adds the bytes of one call. It costs one atomic addition for each direction that had any.
func (x *crossing) count(toBroker wire.Edit, fromBroker [][]byte) {
	if x.flow == nil {
		return
	}
	if sent := toBroker.Len(); sent > 0 {
		x.flow.ToBroker.Add(int64(sent))
	}
	if len(fromBroker) > 0 {
		x.flow.FromBroker.Add(int64(wire.Edit{Pieces: fromBroker}.Len()))
	}
}

// nearest keeps the brokers of the gateway's own zone, if there are any among the candidates.
func nearest(candidates []*policy.Broker, paths *placement.Map) (near []*policy.Broker) {
	for _, broker := range candidates {
		if paths != nil && paths.Local(broker.ID) {
			near = append(near, broker)
		}
	}
	if len(near) == 0 {
		return candidates
	}
	return near
}
