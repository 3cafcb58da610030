package filter

import (
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/wait"
)

// directoryTimeout is how long a frame waits for a refresh of the directory.
const directoryTimeout = 5 * time.Second

// waiting is a wait that work on another goroutine may end early. When it is over it keeps its reason, so that the next
// attempt knows what to pick up.
type waiting struct {
	wait.Wait
	// signalled is nil for a wait that only time ends.
	signalled *atomic.Bool
}

// waitFor is a wait after which the step is tried whenever something happens on the connection.
func waitFor(reason wait.Reason) waiting { return waiting{Wait: wait.For(reason)} }

// waitUntil is a wait during which the step is not tried.
func waitUntil(reason wait.Reason, until time.Time) waiting {
	return waiting{Wait: wait.Wait{Reason: reason, Until: until}}
}

// waitForSignal is waitUntil, but any goroutine can end the wait early by calling signal.
func waitForSignal(reason wait.Reason, until time.Time, wake func()) (w waiting, signal func()) {
	signalled := new(atomic.Bool)
	return waiting{wait.Wait{Reason: reason, Until: until}, signalled}, func() {
		signalled.Store(true)
		wake()
	}
}

// blocks reports whether the step must not be tried yet.
func (w *waiting) blocks() bool { return !w.Until.IsZero() || w.Reason == wait.BrokerAnswer }

// expire ends a wait whose time or signal has come.
func (w *waiting) expire(now time.Time) {
	if !now.Before(w.Until) || w.signalled != nil && w.signalled.Load() {
		w.endEarly()
	}
}

func (w *waiting) endEarly() { w.Until, w.signalled = time.Time{}, nil }

// refreshDirectory starts a refresh, and returns the wait for it.
func (c *Conn) refreshDirectory(timeout time.Duration) waiting {
	w, signal := waitForSignal(wait.Directory, c.now.Add(timeout), c.wake)
	c.gateway.Refresh(signal)
	return w
}

// refreshOnce is refreshDirectory for the current request. It returns no wait if that request has had its refresh.
func (c *Conn) refreshOnce(timeout time.Duration) waiting {
	if c.request.refreshed {
		return waiting{}
	}
	c.request.refreshed = true
	return c.refreshDirectory(timeout)
}

// refreshOrFail gives up on the broker for that cause, if a refresh has not helped.
func (c *Conn) refreshOrFail(cause error) (waiting, error) {
	w := c.refreshOnce(directoryTimeout)
	if !w.Pending() {
		return w, &serverError{BrokerFault, cause}
	}
	return w, nil
}
