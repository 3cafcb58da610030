// Package safe runs work so that a panic does not end the process, which for the module is all of Envoy. A panic is counted, and
// logged through [slog.Default]. Every goroutine and timer in the module starts here: use [Go], [AfterFunc] and [Group] instead
// of their counterparts in the standard library.
package safe

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// RestartPause keeps a loop that panics every time from using a whole CPU.
const RestartPause = time.Second

var (
	panics atomic.Int64
	// logLimiter keeps a panic that a client can repeat from flooding the log.
	logLimiter = rate.NewLimiter(rate.Every(10*time.Second), 10)
)

// Panics returns how many panics the process has recovered from.
func Panics() int64 { return panics.Load() }

// Report counts and logs a panic that the caller has recovered itself.
func Report(cause any) {
	panics.Add(1)
	if logLimiter.Allow() {
		slog.Error("recovered from a panic; please report this", "panic", cause, "stack", string(debug.Stack()))
	}
}

// Do runs job on this goroutine, and reports whether it returned rather than panicked.
func Do(job func()) (returned bool) {
	defer func() {
		if cause := recover(); cause != nil {
			Report(cause)
		}
	}()
	job()
	return true
}

// Loop runs loop on this goroutine, and again after each panic, until it returns or ctx ends.
func Loop(ctx context.Context, loop func()) {
	for !Do(loop) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(RestartPause):
		}
	}
}

// Go runs job on a new goroutine.
func Go(job func()) { go Do(job) }

// AfterFunc is [time.AfterFunc].
func AfterFunc(wait time.Duration, job func()) *time.Timer {
	return time.AfterFunc(wait, func() { Do(job) })
}

// OnDone is [context.AfterFunc].
func OnDone(ctx context.Context, job func()) (stop func() bool) {
	return context.AfterFunc(ctx, func() { Do(job) })
}

// Group is a set of goroutines that can be waited for. Its zero value is ready to use.
type Group struct{ running sync.WaitGroup }

// Go runs job once on a new goroutine.
func (g *Group) Go(job func()) { g.running.Go(func() { Do(job) }) }

// Loop is [Loop] on a new goroutine.
func (g *Group) Loop(ctx context.Context, loop func()) { g.running.Go(func() { Loop(ctx, loop) }) }

// Wait returns when they have all ended.
func (g *Group) Wait() { g.running.Wait() }

// AfterCollection runs job once the garbage collector has next finished.
func AfterCollection(job func()) {
	runtime.AddCleanup(new(*int), func(job func()) { Do(job) }, job)
}
