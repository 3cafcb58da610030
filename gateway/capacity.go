package gateway

import (
	"net/netip"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/clientip"
)

// SetCapacity says how many client connections the proxy takes at most. It comes before the first of them.
func (g *Gateway) SetCapacity(connections int) { g.limits.Slots.SetCapacity(connections) }

// TakeSlot counts a health check's connection against the capacity, as an unauthenticated connection.
func (g *Gateway) TakeSlot(peer netip.Addr, wake func()) *admission.Slot {
	return g.limits.Slots.Take(clientip.AddressOf(peer), wake)
}

// Accept is [filter.Accept] on this gateway.
func (g *Gateway) Accept(peer netip.AddrPort, wake func()) *filter.Accepted {
	return filter.Accept(g.limits, peer, wake)
}

// Report tells the operator of a socket that never got a [filter.Conn].
func (g *Gateway) Report(listener string, event filter.Event) { g.report(listener, event) }
