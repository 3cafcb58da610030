package filter

import (
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/policy"
)

const (
	// proxyBuffer is how much Envoy reads from a client at once, and holds for one before it says that the client is congested.
	proxyBuffer = 1 << 20
	// SmallBuffer replaces it for a client whose requests may have to wait, or that may be slow to read.
	SmallBuffer = 16 << 10
	// A connection is given the full buffer after so many requests in a row for which it was neither.
	promptRequests = 16
	// A client is slow if it has not read an answer within slowAfter. It is then checked at slowInterval.
	slowAfter, slowInterval = 50 * time.Millisecond, time.Second
)

// memory accounts for what the gateway and the proxy hold for a connection.
type memory struct {
	*clock
	// charges is nil until the client has authenticated.
	charges *budget.Charges

	// These fields count bytes. reserved is for the current request, and answers is what the gateway itself holds of answers.
	reserved, answers int
	// unsent is the most that the proxy can still be holding for the client. It has been above [budget.UnreservedBytes] since unsentSince.
	unsent      int
	unsentSince time.Time
	// expected is set aside for the answer to a fetch, for a client that may be slow to read it.
	expected int
	// promptCount counts the requests since the client last waited or was slow.
	promptCount int
}

func (m *memory) smallBuffers() bool { return m.promptCount < promptRequests }

// noteReading lowers unsent if the client has read its answers, and goes back to small buffers if it is slow to.
func (m *memory) noteReading(in *Input, fromBroker bool) {
	switch {
	case m.unsent <= budget.UnreservedBytes:
	case in.Drained:
		m.unsent, m.unsentSince = 0, time.Time{}
		m.chargeAnswers()
	case !fromBroker && m.now.Sub(m.unsentSince) >= slowAfter:
		m.promptCount = 0
	}
	if !in.Congested {
		m.unsent = min(m.unsent, proxyBuffer)
	}
}

// mayStillRead reports whether the client's answers are all with the proxy, and so new that it may be reading them now.
func (m *memory) mayStillRead() bool {
	return m.answers <= budget.UnreservedBytes && !m.overdue(m.unsentSince.Add(slowAfter))
}

func (m *memory) chargeAnswers() {
	if m.charges != nil {
		m.charges.Set(policy.AnswerMemory, m.answers+m.unsent+m.expected)
	}
}

// reserveRequest reports whether there is memory for what the current request will hold.
func (m *memory) reserveRequest(size int) bool {
	if m.charges == nil {
		return size <= budget.UnreservedBytes
	}
	granted := m.charges.Reserve(policy.RequestMemory, size)
	if granted {
		m.reserved = size
	}
	return granted
}

// noteRequest is called once a request has been consumed. It sets memory aside for a fetch, so that when many come at once
// the later ones are made small before any is answered.
func (m *memory) noteRequest(e *entry) {
	m.reserved = 0
	m.promptCount++
	if m.smallBuffers() && e.AskedBytes > budget.UnreservedBytes && m.charges.MostlyFree(policy.AnswerMemory) {
		m.expected = min(e.AskedBytes, proxyBuffer)
	}
}

// noteSent counts what a call sends to the client, and asks the proxy to say when the client has read it.
func (m *memory) noteSent(actions *Actions, congested bool) {
	m.unsent += actions.ToClient.Len()
	m.chargeAnswers()
	if m.unsent <= budget.UnreservedBytes {
		return
	}
	actions.WatchUnsent = true
	if m.unsentSince.IsZero() {
		m.unsentSince = m.now
	}
	if m.overdue(m.unsentSince.Add(slowAfter)) && !congested { // the proxy says when congestion ends
		m.wakeBy(m.now.Add(slowInterval))
	}
}

// chargeRequests counts what has been read beyond the reservation. That cannot wait for memory, so when there is little left
// the connection reads less at a time.
func (m *memory) chargeRequests(backlog int, waitingForMemory bool) {
	if m.charges == nil {
		return
	}
	if !waitingForMemory {
		m.charges.Shrink(policy.RequestMemory, m.reserved)
	}
	unreserved := backlog - m.reserved
	m.charges.Set(policy.WaitingRequests, unreserved)
	if unreserved > budget.UnreservedBytes && (m.smallBuffers() || m.charges.Pressure(policy.WaitingRequests) >= budget.MediumPressure) {
		m.promptCount = 0
	}
}

// bufferLimit is zero for the proxy's own limit. missing is how much of the current request has yet to arrive.
func (m *memory) bufferLimit(missing int) int {
	if !m.smallBuffers() {
		return 0
	}
	return min(max(missing, SmallBuffer), proxyBuffer)
}
