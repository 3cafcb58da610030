package admission

import (
	"net/netip"
	"sync/atomic"
	"time"
)

// Connection is one authenticated connection.
type Connection struct {
	Listener, Username string
	Client             netip.AddrPort
	Since              time.Time
	// Wake schedules the connection on its worker. Any goroutine may call it.
	Wake func()

	set               *ConnectionSet
	kicked, overLimit atomic.Bool
	software          atomic.Pointer[Software]
}

// Kick has the connection close, as if its credential had been revoked.
func (c *Connection) Kick() {
	c.kicked.Store(true)
	c.Wake()
}

// Kicked reports whether Kick has been called.
func (c *Connection) Kicked() bool { return c != nil && c.kicked.Load() }

// OverLimit reports whether the ledger has found the connection to exceed the group's limit, so that it must close.
func (c *Connection) OverLimit() bool { return c != nil && c.overLimit.Load() }

// Release removes the connection from its set. It may be called more than once, and on nil.
func (c *Connection) Release(now time.Time) {
	if c != nil {
		c.set.remove(c, now)
	}
}

// Software is what a client reports about itself. Both fields are the client's own text, cut to a bounded length.
type Software struct {
	// ClientID is from its first request. Library is a name and a version from ApiVersions, as in "librdkafka 2.0.2".
	ClientID, Library string
}

// Software may be called from any goroutine. Some clients name their library only after they have authenticated.
func (c *Connection) Software() Software {
	if software := c.software.Load(); software != nil {
		return *software
	}
	return Software{}
}

// SetSoftware may be called on nil.
func (c *Connection) SetSoftware(software Software) {
	if c != nil {
		c.software.Store(&software)
	}
}
