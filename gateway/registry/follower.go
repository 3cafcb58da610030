package registry

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/gateway/internal/background"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/payload"
)

const (
	// minRefreshGap is the least time between the starts of two looks at one source, whatever clients send.
	minRefreshGap = time.Second
	// maxWaiting bounds the requests that wait for one source's next look.
	maxWaiting = 4096
)

// refresher keeps the view of one target current.
type refresher struct {
	registry *registry
	target   target
	log      *slog.Logger
	stop     context.CancelFunc
	wanted   chan struct{}
	latest   atomic.Pointer[outcome]

	// The registry's mutex guards these.
	sources []*Source // the first one's credentials are tried next
	waiting []func()  // for a look that has yet to begin
	stopped bool

	outage background.Outage
}

// outcome is how things stood after a look. One that failed has the view of the one before.
type outcome struct {
	view  *payload.View
	err error
}

func newRefresher(r *registry, t target, log *slog.Logger) *refresher {
	f := &refresher{registry: r, target: t, log: log, wanted: make(chan struct{}, 1)}
	f.latest.Store(&outcome{})
	return f
}

// View is nil until the registry has answered once.
func (f *refresher) View() *payload.View { return f.latest.Load().view }

// Fault says why the last look failed, or is nil.
func (f *refresher) Fault() error { return f.latest.Load().err }

// Refresh asks for a look that begins after this call. Only the request that causes a look is counted against its
// subscription: others join it for free.
func (f *refresher) Refresh(subscription string, done func()) bool {
	if _, err := f.registry.breaker.remainingBackoff(); err != nil {
		return false
	}
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	if f.stopped || len(f.waiting) == maxWaiting || len(f.waiting) == 0 && !f.registry.allowRefresh(subscription) {
		return false
	}
	f.waiting = append(f.waiting, done)
	f.wake()
	return true
}

// add puts a source's credentials first, since they may be what mends a fault. The caller holds the mutex.
func (f *refresher) add(s *Source) {
	f.sources = slices.Insert(f.sources, 0, s)
	if f.Fault() != nil {
		f.wake()
	}
}

func (f *refresher) wake() {
	select {
	case f.wanted <- struct{}{}:
	default:
	}
}

func (f *refresher) run(ctx context.Context) {
	defer func() { tell(f.end()) }()
	safe.Loop(ctx, func() { f.follow(ctx) })
}

func (f *refresher) follow(ctx context.Context) {
	known := newSchemaCache(f.target, f.log)
	for failures := 0; ; {
		began := time.Now()
		using, waiting := f.begin()
		if using == nil {
			return
		}
		view, err := known.refresh(ctx, using.access, f.registry.breaker)
		if ctx.Err() == nil {
			f.publish(view, err)
		}
		tell(waiting)
		rest := f.registry.refreshInterval()
		failures++
		if err == nil {
			failures = 0
		} else {
			f.passOver(using)
			shutFor, _ := f.registry.breaker.remainingBackoff()
			rest = max(backoff(failures), shutFor)
		}
		if !background.Pause(ctx, rest, f.wanted) || !background.Pause(ctx, minRefreshGap-time.Since(began), nil) {
			return
		}
	}
}

// begin takes those who wait for this look. It returns no source once the last is closed.
func (f *refresher) begin() (using *Source, waiting []func()) {
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	if len(f.sources) == 0 {
		return nil, nil
	}
	select {
	case <-f.wanted:
	default:
	}
	waiting, f.waiting = f.waiting, nil
	return f.sources[0], waiting
}

// passOver gives the next look to another source's credentials, so that one bad set does not fail those who share it.
func (f *refresher) passOver(failed *Source) {
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	if len(f.sources) > 0 && f.sources[0] == failed {
		f.sources = append(f.sources[1:], failed)
	}
}

// end returns those who still wait.
func (f *refresher) end() (waiting []func()) {
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	waiting, f.waiting, f.stopped = f.waiting, nil, true
	return waiting
}

func (f *refresher) publish(view *payload.View, err error) {
	before, news := f.latest.Load(), f.outage.News(err)
	if err == nil {
		f.latest.Store(&outcome{view: view})
		if news || before.view == nil || before.view.Named != view.Named {
			f.log.Info("read the schema from its registry", "id", view.Named.ID, "deleted", view.Named.Deleted, "versions", len(view.ByID))
		}
		return
	}
	f.latest.Store(&outcome{before.view, err})
	if !news {
		return
	}
	if before.view != nil {
		f.log.Warn("cannot follow the schema; the versions already read stay in use", "error", err)
	} else {
		f.log.Error("cannot read the schema; its topic's clients will wait or retry", "error", err)
	}
}

func tell(waiting []func()) {
	for _, done := range waiting {
		done()
	}
}
