package gateway

import (
	"context"
	"log/slog"
	"runtime/debug"
)

// maxWaitingJobs is about what one goroutine hashes in a few seconds, so a job that is let in is done before its deadline.
const maxWaitingJobs = 4096

// pool runs slow jobs on a fixed number of goroutines.
type pool struct {
	log  *slog.Logger
	jobs chan func()
}

func newPool(log *slog.Logger) *pool {
	return &pool{log: log, jobs: make(chan func(), maxWaitingJobs)}
}

func (p *pool) submit(job func()) bool {
	select {
	case p.jobs <- job:
		return true
	default:
		return false
	}
}

func (p *pool) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-p.jobs:
			contain(p.log, job)
		}
	}
}

// contain runs a job, and keeps its panic from the process.
func contain(log *slog.Logger, job func()) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("a job panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	job()
}
