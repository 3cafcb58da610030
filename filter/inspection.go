package filter

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"

	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/records"
)

// leastInspected is what an inspection counts as towards MaxInline, however small its batch.
const leastInspected = 1 << 10

func (u *usage) ShouldInspect() bool {
	oneIn := u.conn.rules().InspectOneIn
	return oneIn != policy.Unlimited && (rand.IntN(oneIn) == 0 || u.account.InspectsAll(u.conn.now))
}

func (u *usage) InspectAll() { u.account.InspectAll(u.conn.now) }

// inspect follows apis.ErrNeedsInspection, and reports whether that is done. A large batch goes to another goroutine.
func (c *Conn) inspect(e *entry) (done bool) {
	if room := MaxInline - c.inlined; len(e.Inspection.Batch) <= room {
		e.Inspection.Run(room)
		c.inlined = min(c.inlined+max(e.Inspection.Expanded, leastInspected), MaxInline)
		e.Inspected = !errors.Is(e.Inspection.Err, records.ErrTooLarge)
		if e.Inspected {
			return true
		}
	}
	// The connection empties queued if it closes first, so that the queue of jobs keeps no batch alive.
	queued, finished := new(atomic.Pointer[records.Inspection]), new(atomic.Bool)
	queued.Store(e.Inspection)
	e.inspecting = queued
	resume := c.holdFor(conversionTimeout, func() {
		e.Inspected = finished.Load()
		if !e.Inspected {
			c.end(Overloaded, errNoConverter)
		}
	})
	accepted := c.gateway.Convert(c.usage.account.Subscription, func() {
		defer resume()
		if inspection := queued.Swap(nil); inspection != nil {
			inspection.Run(inspection.Limit)
			finished.Store(true)
		}
	})
	if !accepted {
		c.end(Overloaded, errNoConverter)
	}
	return false
}

func (c *Conn) cancelInspection() {
	if e := c.intake.current; e != nil && e.inspecting != nil {
		e.inspecting.Store(nil)
	}
}
