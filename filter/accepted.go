package filter

import (
	"net/netip"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
)

// Accepted is a socket that has no [Conn] yet, because the proxy awaits its PROXY header or its TLS server name.
// It counts as a connection that has not authenticated, under the address of its direct peer.
type Accepted struct {
	peer   netip.AddrPort
	slot   *admission.Slot
	ticket *admission.Ticket
}

// Accept counts a socket until End. If the socket is evicted, any goroutine may call wake, but none once End has returned.
func Accept(limits *limit.Group, peer netip.AddrPort, wake func()) *Accepted {
	address := clientip.AddressOf(peer.Addr())
	return &Accepted{peer: peer, slot: limits.Slots.Take(address, wake), ticket: limits.Handshakes.Enter(address, wake)}
}

// Eviction reports whether the socket has been evicted, with the event that tells of it.
func (a *Accepted) Eviction() (Event, bool) {
	var why error
	switch {
	case a.slot.Evicted():
		why = errAtCapacity
	case a.ticket.Evicted():
		why = errHandshakeLimit
	}
	return Event{Kind: Overloaded, Reason: reasonOf(Overloaded, why), Client: a.peer, Err: why}, why != nil
}

// End says that the socket has closed, or is about to get its Conn. It may be called more than once.
func (a *Accepted) End() {
	a.slot.Release()
	a.ticket.Leave()
}
