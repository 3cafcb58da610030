package testbed

import (
	"context"
	"sync"
	"time"
)

// WorkerPool is a set of goroutines that each repeat one step.
type WorkerPool struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewWorkerPool returns a pool that starts no further step once the test has ended.
func NewWorkerPool(t interface{ Context() context.Context }) *WorkerPool {
	ctx, cancel := context.WithCancel(t.Context())
	return &WorkerPool{ctx: ctx, cancel: cancel}
}

// Repeat adds a goroutine that runs step repeatedly, with a pause after each run.
func (c *WorkerPool) Repeat(rest time.Duration, step func()) {
	c.running.Go(func() {
		for c.ctx.Err() == nil {
			step()
			time.Sleep(rest)
		}
	})
}

// Stop returns when every goroutine has finished its current step.
func (c *WorkerPool) Stop() {
	c.cancel()
	c.running.Wait()
}
