package filter

import (
	"net/netip"
	"time"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/wire"
)

// Input is what has happened since a connection's last turn.
type Input struct {
	Now time.Time
	// FromClient and FromBroker are the proxy's own buffers. The turn may edit them, and keeps no reference.
	FromClient, FromBroker [][]byte
	// ClientEnded and BrokerEnded say that nothing follows those bytes.
	ClientEnded, BrokerEnded bool
	// Congested says that the client is not taking what it has already been sent.
	Congested bool
	// Drained says that the proxy holds no more than SmallBuffer for the client. It answers WatchUnsent, in turns without FromBroker.
	Drained bool
	// Unread says that the proxy is leaving the client unread, because the broker is not taking what it has been sent.
	// Only a turn without bytes needs it.
	Unread bool
}

// Output is what a turn asks of the proxy. One serves any number of connections in turn, and is valid until the next.
type Output struct {
	Actions

	requests, responses wire.Editor
	entries             spares[entry]
	rooms               spares[apis.Room]
}

// Actions are carried out in the order in which they stand.
type Actions struct {
	// Dial comes once, before the first byte for the broker.
	Dial *Dial
	// Held says whether, from now on, the client's side must stay open when the broker's closes.
	Held               bool
	ToBroker, ToClient wire.Edit
	// EndBroker passes an end of stream to the broker.
	EndBroker bool
	// EndClient passes an end of stream to the client, while the broker is still taking its writes.
	EndClient bool
	// Paused says whether to leave the client unread from now on.
	Paused bool
	// BufferLimit, unless zero, is how much the proxy may read from the client at once, and hold for it uncongested.
	BufferLimit int
	// WatchUnsent asks for Drained in the turns that follow.
	WatchUnsent bool
	Close       Close
	// WakeAt is when the connection needs a turn even if nothing has happened. It may be zero.
	WakeAt time.Time
}

// Dial says which broker to connect to.
type Dial struct {
	Address netip.AddrPort
	// ServerName is sent in a TLS handshake unless it is empty. The broker's certificate must hold one of Names or, if
	// there are Digests instead, have one of those.
	ServerName     string
	Names, Digests []string
}

// Close says whether and how to close both sides.
type Close uint8

// The ways to close.
const (
	StayOpen Close = iota
	// Flush closes once the client has taken all that it was sent.
	Flush
	// Abort closes at once.
	Abort
	// Reset closes at once, with a TCP reset.
	Reset
)

// wakeBy makes sure of a turn no later than deadline, unless that is zero.
func (a *Actions) wakeBy(deadline time.Time) {
	if !deadline.IsZero() && (a.WakeAt.IsZero() || deadline.Before(a.WakeAt)) {
		a.WakeAt = deadline
	}
}
