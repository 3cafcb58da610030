// Package background paces the loops that keep asking a server, and their complaints.
package background

import (
	"context"
	"time"
)

// Pause waits so long, or until the channel, which may be nil, is ready. It reports false if ctx has ended.
func Pause(ctx context.Context, length time.Duration, orUntil <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	case <-orUntil:
	}
	return ctx.Err() == nil
}

// repeatComplaint is how often a fault that lasts is logged again.
const repeatComplaint = time.Minute

// Outage follows the outcomes of repeated work. Its zero value has seen no failure.
type Outage struct{ toldAt time.Time }

// News reports whether an outcome is worth logging: a first failure, one that has lasted, or the success that ends them.
func (o *Outage) News(err error) bool {
	switch {
	case err == nil:
		over := !o.toldAt.IsZero()
		o.toldAt = time.Time{}
		return over
	case time.Since(o.toldAt) < repeatComplaint:
		return false
	default:
		o.toldAt = time.Now()
		return true
	}
}
