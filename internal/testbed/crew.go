package testbed

import (
	"context"
	"sync"
	"time"
)

// Crew is goroutines that each repeat one step.
type Crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewCrew returns a crew that starts no further step once the test has ended.
func NewCrew(t interface{ Context() context.Context }) *Crew {
	ctx, cancel := context.WithCancel(t.Context())
	return &Crew{ctx: ctx, cancel: cancel}
}

// Repeat adds a goroutine, which rests after each step.
func (c *Crew) Repeat(rest time.Duration, step func()) {
	c.running.Go(func() {
		for c.ctx.Err() == nil {
			step()
			time.Sleep(rest)
		}
	})
}

// Stop returns when each has finished its step.
func (c *Crew) Stop() {
	c.cancel()
	c.running.Wait()
}
