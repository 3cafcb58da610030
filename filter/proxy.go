package filter

import (
	"net/netip"
	"time"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/wire"
)

// Input is what the proxy knows at the start of a call.
type Input struct {
	Now time.Time
	// Bytes are the proxy's own buffers. The connection may edit them, and keeps no reference. Ended says that nothing follows them.
	Bytes [][]byte
	Ended bool
	// Congested says that the client is not reading what it has already been sent.
	Congested bool
	// Drained says that the proxy holds no more than SmallBuffer for the client. It is set only after
	// [Actions.WatchUnsent] has asked for it, and never in BrokerBytes.
	Drained bool
	// BrokerCongested says that the proxy is not reading from the client, because the broker is not reading what it has been sent.
	// Only Wake needs it.
	BrokerCongested bool
}

// Output is what a call asks of the proxy. Any number of connections can share one Output, which is valid until the next call.
type Output struct {
	Actions

	requests, responses wire.Editor
	entries             spares[entry]
	scratch             datapath.Scratch
}

// Actions are carried out in the order of their fields.
type Actions struct {
	// Dial comes once, before the first byte for the broker.
	Dial *Dial
	// KeepOpen says whether, from now on, the client's side must stay open when the broker's closes.
	KeepOpen           bool
	ToBroker, ToClient wire.Edit
	// EndBroker passes an end of stream to the broker.
	EndBroker bool
	// EndClient passes an end of stream to the client, while the broker is still reading its writes.
	EndClient bool
	// Paused says whether to stop reading from the client from now on.
	Paused bool
	// BufferLimit, unless zero, is how much the proxy may read from the client at once, and hold for it before it is congested.
	BufferLimit int
	// WatchUnsent asks for Drained in the calls that follow.
	WatchUnsent bool
	Close       Close
	// WakeAt is when to call [Conn.Wake] even if nothing has happened. It may be zero.
	WakeAt time.Time
}

// Dial says which broker to connect to.
type Dial struct {
	Address netip.AddrPort
	// ServerName is sent in a TLS handshake unless it is empty. The broker's certificate must have one of Names or, if
	// there are Digests instead, one of those.
	ServerName     string
	Names, Digests []string
}

// Close says whether and how to close both sides.
type Close uint8

// The ways to close.
const (
	StayOpen Close = iota
	// Flush closes once the client has read all that it was sent.
	Flush
	// Abort closes at once.
	Abort
	// Reset closes at once, with a TCP reset.
	Reset
)
