package gateway

import (
	"net/netip"

	"github.com/headgate/headgate/filter/limit"
)

// SetCapacity says how many client connections the proxy takes at most. It comes before the first of them.
func (g *Gateway) SetCapacity(connections int) { g.limits.Slots.SetCapacity(connections) }

// TakeSlot counts a socket that has no [filter.Conn] against the capacity, as one that has not authenticated.
func (g *Gateway) TakeSlot(peer netip.Addr, wake func()) *limit.Slot {
	return g.limits.Slots.Take(limit.AddressOf(peer), wake)
}
