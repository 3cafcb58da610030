package registry

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/gateway/internal/refresh"
	"github.com/headgate/headgate/payload"
)

const (
	// minRefreshGap is the minimum time between the starts of two refreshes of one target, whatever clients send.
	minRefreshGap = time.Second
	// maxWaiting limits the requests that wait for one refresh.
	maxWaiting = 4096
)

// refresher keeps the view of one target up to date.
type refresher struct {
	registry *registry
	target   target
	log      *slog.Logger
	loop     *refresh.Loop
	stop     context.CancelFunc
	latest   atomic.Pointer[refreshResult]

	// The registry's mutex guards sources. The next refresh uses the credentials of the first.
	sources []*Source

	// Only the loop uses these.
	cache  *schemaCache
	logged *payload.Version
}

// refreshResult is the result of one refresh. After a failure it still has the view of the last success.
type refreshResult struct {
	view *payload.View
	err  error
}

func newRefresher(r *registry, t target, log *slog.Logger) *refresher {
	f := &refresher{registry: r, target: t, log: log, cache: newSchemaCache(t, log)}
	f.latest.Store(&refreshResult{})
	f.loop = refresh.New(refresh.Config{Refresh: f.fetch, Log: f.logResult, Next: f.schedule, MaxWaiters: maxWaiting})
	return f
}

// View is nil until a refresh has succeeded.
func (f *refresher) View() *payload.View { return f.latest.Load().view }

// Err returns the error of the last refresh.
func (f *refresher) Err() error { return f.latest.Load().err }

// Refresh requests a refresh that starts after this call, and reports whether done will be called. Only the request that
// causes a refresh counts against its subscription's rate limit.
func (f *refresher) Refresh(subscription string, done func()) bool {
	if _, err := f.registry.breaker.remainingBackoff(); err != nil {
		return false
	}
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	err := f.loop.RequestIf(func() bool { return f.registry.allowRefresh(subscription) }, done)
	return err == nil
}

// add puts the new source's credentials first, because they may fix an error. The caller holds the registry's mutex.
func (f *refresher) add(s *Source) {
	f.sources = slices.Insert(f.sources, 0, s)
	if f.Err() != nil {
		f.loop.Trigger()
	}
}

func (f *refresher) fetch(ctx context.Context, _ int) error {
	source := f.firstSource()
	if source == nil { // Closing the last source has cancelled ctx.
		return ctx.Err()
	}
	view, err := f.cache.refresh(ctx, source.access, f.registry.breaker)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		view = f.View()
		f.moveToBack(source)
	}
	f.latest.Store(&refreshResult{view, err})
	return err
}

func (f *refresher) firstSource() *Source {
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	if len(f.sources) == 0 {
		return nil
	}
	return f.sources[0]
}

// moveToBack makes the next refresh use another source's credentials, so that one bad set does not fail every source.
func (f *refresher) moveToBack(failed *Source) {
	f.registry.mutex.Lock()
	defer f.registry.mutex.Unlock()
	if len(f.sources) > 0 && f.sources[0] == failed {
		f.sources = append(f.sources[1:], failed)
	}
}

func (f *refresher) schedule(last refresh.Result) refresh.Schedule {
	interval := f.registry.refreshInterval()
	if last.Err != nil {
		registryBackoff, _ := f.registry.breaker.remainingBackoff()
		interval = max(backoff(last.Failures), registryBackoff)
	}
	return refresh.Schedule{Earliest: last.Started.Add(minRefreshGap), Due: time.Now().Add(interval)}
}

func (f *refresher) logResult(result refresh.Result) {
	view := f.View()
	switch {
	case result.Err == nil:
		if result.LogOutage || view.Named != f.logged {
			f.logged = view.Named
			f.log.Info("read the schema from its registry", "id", view.Named.ID, "deleted", view.Named.Deleted, "versions", len(view.ByID))
		}
	case !result.LogOutage:
	case view != nil:
		f.log.Warn("cannot refresh the schema; the versions already read stay in use", "error", result.Err)
	default:
		f.log.Error("cannot read the schema; its topic's clients will wait or retry", "error", result.Err)
	}
}
