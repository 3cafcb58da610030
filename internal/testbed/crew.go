package testbed

import (
	"context"
	"sync"
	"time"
)

// WorkerPool is goroutines that each repeat one step.
type WorkerPool struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewWorkerPool returns a crew that starts no further step once the test has ended.
func NewWorkerPool(t interface{ Context() context.Context }) *WorkerPool {
	ctx, cancel := context.WithCancel(t.Context())
	return &WorkerPool{ctx: ctx, cancel: cancel}
}

// Repeat adds a goroutine, which rests after each step.
func (c *WorkerPool) Repeat(rest time.Duration, step func()) {
	c.running.Go(func() {
		for c.ctx.Err() == nil {
			step()
			time.Sleep(rest)
		}
	})
}

// Stop returns when each has finished its step.
func (c *WorkerPool) Stop() {
	c.cancel()
	c.running.Wait()
}
