package filter

import (
	"time"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

const (
	// proxyBuffer is how much Envoy reads from a client at once, and holds for one before it says that the client is congested.
	proxyBuffer = 1 << 20
	// SmallBuffer takes its place for a client whose requests may have to wait, or that may be slow to read.
	SmallBuffer = 16 << 10
	// A connection is given the full buffer after so many requests in a row for which it was neither.
	promptRequests = 16

	// A client is slow if it has not read an answer within slowAfter. It is then checked at slowInterval.
	slowAfter, slowInterval = 50 * time.Millisecond, time.Second
)

// memory is what the gateway and the proxy hold for a connection.
type memory struct {
	// reserved is for the request in hand, and answers is what the gateway itself holds of those.
	reserved, answers int
	// unsent is the most that the proxy can be holding for the client, which has not been seen to have read all since unsentSince.
	unsent      int
	unsentSince time.Time
	// expected is set aside for the answer to a fetch, for a client that may be slow to read it.
	expected int
	prompt   int
}

// careful says that the proxy's buffers are kept small.
func (m *memory) careful() bool { return m.prompt < promptRequests }

// noteReading takes what the proxy knows of the client's reading.
func (c *Conn) noteReading(in *Input) {
	m := &c.memory
	switch {
	case m.unsent <= limit.Unmetered:
	case in.Drained:
		m.unsent, m.unsentSince = 0, time.Time{}
		c.chargeAnswers()
	case len(in.FromBroker) == 0 && c.now.Sub(m.unsentSince) >= slowAfter:
		m.prompt = 0
	}
	if !in.Congested {
		m.unsent = min(m.unsent, proxyBuffer)
	}
	c.session.SlowReader = m.careful()
}

// mayStillRead reports whether the client's answers are all with the proxy, and so new that it may be reading them now.
func (c *Conn) mayStillRead() bool {
	m := &c.memory
	return m.answers <= limit.Unmetered && !c.overdue(m.unsentSince.Add(slowAfter))
}

func (c *Conn) chargeAnswers() {
	if c.charges != nil {
		c.charges.Set(policy.AnswerMemory, c.memory.answers+c.memory.unsent+c.memory.expected)
	}
}

// expectAnswer sets memory aside for a fetch, so that a wave of them is made small before any is answered.
func (c *Conn) expectAnswer(e *entry) {
	if m := &c.memory; m.careful() && e.Asked > limit.Unmetered && c.charges.Plentiful(policy.AnswerMemory) {
		m.expected = min(e.Asked, proxyBuffer)
	}
}

// reserveRequest reports whether there is memory for what the request in hand will hold.
func (c *Conn) reserveRequest(size int) bool {
	if c.charges == nil {
		return size <= limit.Unmetered
	}
	granted := c.charges.Reserve(policy.RequestMemory, size)
	if granted {
		c.memory.reserved = size
	}
	return granted
}

// chargeMemory ends a turn. missing is how much of the request in hand has yet to arrive, if the connection is reading it.
func (c *Conn) chargeMemory(missing int) {
	m, out := &c.memory, c.out
	m.unsent += out.ToClient.Len()
	out.WatchUnsent = m.unsent > limit.Unmetered
	if out.WatchUnsent {
		c.watchUnsent()
	}
	if c.charges != nil {
		c.chargeAnswers()
		c.chargeRequests()
	}
	if m.careful() {
		out.BufferLimit = min(max(missing, SmallBuffer), proxyBuffer)
	}
}

func (c *Conn) watchUnsent() {
	m := &c.memory
	if m.unsentSince.IsZero() {
		m.unsentSince = c.now
	}
	if c.overdue(m.unsentSince.Add(slowAfter)) && !c.congested { // the proxy says when congestion ends
		c.out.wakeBy(c.now.Add(slowInterval))
	}
}

// chargeRequests counts what has been read beyond the reservation. That cannot wait for room, so when there is little left
// the connection reads less at a time.
func (c *Conn) chargeRequests() {
	m := &c.memory
	if !c.intake.cramped {
		c.charges.Shrink(policy.RequestMemory, m.reserved)
	}
	waiting := c.client.backlog.Len() - m.reserved
	c.charges.Set(policy.WaitingRequests, waiting)
	if waiting > limit.Unmetered && (m.careful() || c.charges.Pressure(policy.WaitingRequests) >= limit.Tight) {
		m.prompt = 0
	}
}
