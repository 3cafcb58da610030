package filter

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
)

// Timeouts for an authenticated client.
const (
	// A half-sent request must grow by MinProgress bytes in every ProgressTimeout.
	MinProgress     = 32 << 10
	ProgressTimeout = 30 * time.Second
	// IdleTimeout is for connections that have never needed a broker, and for clients that read nothing. It is the default
	// with which brokers end the rest.
	IdleTimeout = 10 * time.Minute
)

var (
	errStalled  = reason.Errorf("stalled", "a request stopped arriving half way")
	errNoMemory = reason.Errorf("memory", "the memory for requests that are kept until they are whole is used up")
	errUnread   = reason.Errorf("stalled", "the client did not read its answers for %v", IdleTimeout)
	errIdle     = reason.Errorf("idle", "the client sent nothing for %v", IdleTimeout)
	errDraining = reason.Errorf("drain", "the listener is going away")
)

// clientTimeouts are the deadlines that a client must meet, and the limits on how often it may repeat itself.
type clientTimeouts struct {
	lastRequest time.Time
	// progressBy is set while a request is half sent, and arrived counts the bytes since it was set.
	progressBy time.Time
	arrived    int
	// readBy is set while the client is congested.
	readBy time.Time
	// certificateBy is set once the listener has lost an authority, which may be that of the client's certificate.
	certificateBy time.Time

	// Before refreshFrom, an unknown topic id does not wait for the directory.
	refreshFrom        time.Time
	reauthenticateFrom time.Time
	versionsRequests   int
}

// update starts and stops the timeouts. While the proxy is not reading, the client is not blamed for a request that does not grow.
func (t *clientTimeouts) update(now time.Time, halfSent, congested, unread bool) {
	switch {
	case !halfSent:
		t.progressBy = time.Time{}
	case t.progressBy.IsZero() || t.arrived >= MinProgress || unread:
		t.progressBy, t.arrived = now.Add(ProgressTimeout), 0
	}
	switch {
	case !congested:
		t.readBy = time.Time{}
	case t.readBy.IsZero():
		t.readBy = now.Add(IdleTimeout)
	}
}

// watchClient applies the client's timeouts, and notices when it has no more to say.
func (c *Conn) watchClient(unread bool) {
	if c.phase >= closing {
		return
	}
	if c.wait.Reason == wait.Queue && !c.queue.full() && !c.congested {
		c.wakeBy(c.now) // rather than loop, so that a flood of requests leaves the worker time for other connections
	}
	t := &c.timeouts
	needMoreData, waitingForMemory := c.wait.Reason == wait.MoreData, c.wait.Reason == wait.RequestMemory
	halfSent := waitingForMemory || needMoreData && (c.request.entry != nil || c.out.requests.Len() > 0)
	between := !halfSent && c.request.entry == nil
	t.update(c.now, halfSent, c.congested, unread)
	stalled := c.overdue(t.progressBy)
	brokerWillNotTimeOut := !c.link.dialled() || c.client.ended && c.wait.Until.IsZero()

	switch {
	case c.client.ended && (needMoreData || c.waitsInVain()):
		c.end(Ended, errClientLeft)
	case between && c.gateway.Draining():
		c.end(Ended, errDraining)
	case between && c.overdue(c.link.crossing.movesAt):
		c.end(Ended, errDisplaced)
	case c.phase != relaying:
		c.authentication.watch()
	case c.overdue(t.readBy): // the broker is not being read either, so its close would go unseen
		c.abandon(ClientFault, errUnread)
	case stalled && waitingForMemory:
		c.end(Overloaded, errNoMemory)
	case stalled:
		c.end(ClientFault, errStalled)
	case brokerWillNotTimeOut && c.overdue(t.lastRequest.Add(IdleTimeout)):
		c.end(Ended, errIdle)
	}
}

// waitsInVain reports whether a client that has left was waiting only for an answer, which it would ask for again.
// Its writes with acks=0 still have to reach the broker, and it may have sent some behind its SASL messages.
func (c *Conn) waitsInVain() bool {
	switch {
	case c.phase != relaying:
		return c.out.requests.Len() == 0
	case c.wait.Reason == wait.Budget:
		return c.request.entry.Header.Key != kmsg.Produce.Int16()
	case c.wait.Reason == wait.Quota:
		return !c.request.entry.Unacknowledged()
	}
	return false
}
