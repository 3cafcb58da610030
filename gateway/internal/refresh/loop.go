// Package refresh runs the loop that keeps a copy of something remote up to date: a cluster's metadata, an identity
// provider's signing keys, a registry's schemas or the gateway's own token.
//
// A [Loop] refreshes periodically and on request, but never sooner than its [Schedule] allows, so clients cannot make
// the gateway flood a server. Any number of requests share one refresh. Callers wait through a callback, because
// nothing may block an Envoy worker.
package refresh

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/internal/safe"
)

// The reasons why a caller cannot wait. After any of them its callback is never called.
var (
	ErrStopped         = errors.New("the refresh loop has stopped")
	ErrTooManyWaiters  = errors.New("too many callers are waiting for the refresh")
	ErrNotAllowed      = errors.New("the caller may not cause a refresh")
	ErrAlreadyFinished = errors.New("the refresh has already finished")
)

// Config says what a loop refreshes, and when. Its functions all run on the goroutine of [Loop.Run].
type Config struct {
	// Refresh fetches the data and publishes it. Refreshes are numbered from 1.
	Refresh func(ctx context.Context, number int) error
	// Log and then Next are called after each refresh, unless the loop is stopping.
	Log  func(Result)
	Next func(Result) Schedule

	// Probe is optional. It is a cheap check that runs every ProbeInterval while the loop is idle, and that starts a
	// refresh by returning false.
	Probe         func(context.Context) (healthy bool)
	ProbeInterval time.Duration

	// MaxWaiters limits the callers that wait for one refresh. Zero means no limit.
	MaxWaiters int
	// FirstSuccessReleasesAll makes the first successful refresh release even the callers that asked after it started.
	FirstSuccessReleasesAll bool
}

// Result describes a refresh that has ended.
type Result struct {
	Started, Ended time.Time
	Err            error
	// Failures counts the consecutive refreshes that have failed, including this one.
	Failures int
	// FirstSuccess is true if this refresh succeeded and no earlier one did.
	FirstSuccess bool
	// LogOutage is what [Outage.Record] returned for Err.
	LogOutage bool
}

// Schedule says when the next refresh starts.
type Schedule struct {
	// Earliest is the minimum gap: nothing starts a refresh before it.
	Earliest time.Time
	// Due is when the refresh starts if nobody has requested it.
	Due time.Time
}

// Loop runs one refresh at a time. Any goroutine may use it.
type Loop struct {
	config    Config
	requested chan struct{}

	mutex sync.Mutex
	// started and finished are the numbers of the last refresh that did so.
	started, finished int
	// The callbacks of those who wait for the refresh that is running, and for the one after it.
	currentWaiters, nextWaiters []func()
	stopped                     bool

	// Only Run uses these.
	outage    Outage
	failures  int
	succeeded bool
}

// New returns a loop that does nothing until Run.
func New(config Config) *Loop {
	return &Loop{config: config, requested: make(chan struct{}, 1)}
}

// Trigger requests a refresh that starts after this call, and does not wait for it.
func (l *Loop) Trigger() {
	select {
	case l.requested <- struct{}{}:
	default:
	}
}

// Request requests a refresh that starts after this call. It calls done, on the loop's goroutine, when that refresh
// has succeeded or failed, or when the loop stops.
func (l *Loop) Request(done func()) error {
	return l.RequestIf(func() bool { return true }, done)
}

// RequestIf is Request with a rate limit. Only the first caller to wait for a refresh causes it, so only for that caller
// is allow called. It must not use the loop.
func (l *Loop) RequestIf(allow func() bool, done func()) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.stopped {
		return ErrStopped
	}
	if len(l.nextWaiters) == 0 && !allow() {
		return ErrNotAllowed
	}
	return l.waitForNext(done)
}

// Started returns the number of the last refresh that has started.
func (l *Loop) Started() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.started
}

// RequestNewerThan is Request for a caller that has seen the result of the refresh with that number, and can use any
// later one. If a later one is running, the caller waits for that and causes no other.
func (l *Loop) RequestNewerThan(number int, done func()) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case l.stopped:
		return ErrStopped
	case l.finished > number:
		return ErrAlreadyFinished
	case l.started > number:
		return l.addWaiter(&l.currentWaiters, done)
	default:
		return l.waitForNext(done)
	}
}

func (l *Loop) waitForNext(done func()) error {
	err := l.addWaiter(&l.nextWaiters, done)
	if err == nil {
		l.Trigger()
	}
	return err
}

func (l *Loop) addWaiter(waiters *[]func(), done func()) error {
	if l.config.MaxWaiters > 0 && len(*waiters) >= l.config.MaxWaiters {
		return ErrTooManyWaiters
	}
	*waiters = append(*waiters, done)
	return nil
}

// Run refreshes at once, and then by the schedule until ctx ends. After a panic it starts a new refresh, which also
// serves those who waited for the one that panicked. Call it once.
func (l *Loop) Run(ctx context.Context) {
	safe.Loop(ctx, func() {
		for ctx.Err() == nil {
			result := l.refresh(ctx)
			if ctx.Err() != nil {
				return
			}
			l.config.Log(result)
			schedule := l.config.Next(result)
			release(l.finish(result))
			l.waitUntilDue(ctx, schedule)
		}
	})
	release(l.stop())
}

func (l *Loop) refresh(ctx context.Context) Result {
	number := l.start()
	result := Result{Started: time.Now()}
	result.Err = l.config.Refresh(ctx, number)
	result.Ended = time.Now()
	result.LogOutage = l.outage.Record(result.Err)
	if result.Err != nil {
		l.failures++
		result.Failures = l.failures
		return result
	}
	l.failures = 0
	result.FirstSuccess = !l.succeeded
	l.succeeded = true
	return result
}

// start assigns all the requests so far to the refresh that is about to run.
func (l *Loop) start() (number int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	select {
	case <-l.requested:
	default:
	}
	l.currentWaiters = append(l.currentWaiters, l.nextWaiters...)
	l.nextWaiters = nil
	l.started++
	return l.started
}

func (l *Loop) finish(result Result) (waiters []func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.finished = l.started
	if result.FirstSuccess && l.config.FirstSuccessReleasesAll {
		return l.takeAllWaiters()
	}
	waiters = l.currentWaiters
	l.currentWaiters = nil
	return waiters
}

func (l *Loop) stop() (waiters []func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.stopped = true
	return l.takeAllWaiters()
}

func (l *Loop) takeAllWaiters() []func() {
	waiters := slices.Concat(l.currentWaiters, l.nextWaiters)
	l.currentWaiters, l.nextWaiters = nil, nil
	return waiters
}

// release calls every waiter, even if one of them panics.
func release(waiters []func()) {
	for _, done := range waiters {
		safe.Do(done)
	}
}

func (l *Loop) waitUntilDue(ctx context.Context, schedule Schedule) {
	Sleep(ctx, time.Until(schedule.Earliest))
	due := time.After(time.Until(schedule.Due))
	var probes <-chan time.Time
	if l.config.Probe != nil {
		probes = time.Tick(l.config.ProbeInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case <-l.requested:
			return
		case <-probes:
			if !l.config.Probe(ctx) {
				return
			}
		}
	}
}

// Sleep is [time.Sleep] that returns early when ctx ends.
func Sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
