// Package leaky has a leaky-bucket counter, and a backoff that grows with one.
package leaky

import "time"

// Counter is a count that drains with time.
type Counter struct {
	Level float64
	// DrainedAt is the time at which Level was last brought up to date.
	DrainedAt time.Time
}

// Drain brings the level up to date, and returns it.
func (c *Counter) Drain(perSecond float64, now time.Time) float64 {
	if now.After(c.DrainedAt) {
		c.Level = max(0, c.Level-perSecond*now.Sub(c.DrainedAt).Seconds())
		c.DrainedAt = now
	}
	return c.Level
}

// Backoff is a delay that starts once a counter is above Free, and grows by Step for each further event, up to Max.
type Backoff struct {
	Free, DrainPerSecond float64
	Step, Max            time.Duration
}

// Delay is the current delay for a counter.
func (b Backoff) Delay(c *Counter, now time.Time) time.Duration {
	excess := max(0, c.Drain(b.DrainPerSecond, now)-b.Free)
	return min(b.Max, time.Duration(excess*float64(b.Step)))
}

// Add counts an event. The count stops growing where the delay does, so the delay ends soon after the events stop.
func (b Backoff) Add(c *Counter, now time.Time) {
	c.Level = min(c.Drain(b.DrainPerSecond, now)+1, b.Free+float64(b.Max/b.Step))
}
