package registry

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

const (
	// The rate limit on the refreshes that one subscription may cause at one registry.
	refreshBurst         = 10
	refreshTokenInterval = 2 * time.Second

	// Each target is refreshed every minRefreshInterval, or every intervalPerSubject times the number of subjects if that is
	// longer. A subject with no new version takes three calls.
	minRefreshInterval = 30 * time.Second
	intervalPerSubject = 6 * time.Second
)

// Pool is the schemas that one process keeps up to date.
type Pool struct {
	ctx     context.Context
	log     *slog.Logger
	running safe.Group

	mutex      sync.Mutex
	registries map[tenant]*registry
}

// NewPool returns a pool that refreshes schemas until ctx ends.
func NewPool(ctx context.Context, log *slog.Logger) *Pool {
	return &Pool{ctx: ctx, log: log, registries: map[tenant]*registry{}}
}

// Open keeps the schema of one side of a virtual topic up to date until the source is closed. It does not block. Sources that
// name the same schema share one cache.
func (p *Pool) Open(access *Access, spec *api.Schema, side policy.Access) *Source {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	r := p.registries[access.tenant]
	if r == nil {
		r = &registry{breaker: newBreaker(), refreshers: map[target]*refresher{}, refreshLimits: map[string]*rate.Limiter{}}
		p.registries[access.tenant] = r
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	named := targetOf(spec, side)
	f, known := r.refreshers[named]
	if !known {
		f = newRefresher(r, named, p.log.With("registry", access.url, "schema", named.String()))
		r.refreshers[named] = f
	}
	s := &Source{pool: p, access: access, refresher: f}
	f.add(s)
	if !known {
		ctx, stop := context.WithCancel(p.ctx)
		f.stop = stop
		p.running.Go(func() { f.loop.Run(ctx) })
	}
	return s
}

// Wait returns once every source is closed or the pool's context has ended, and no call is under way.
func (p *Pool) Wait() { p.running.Wait() }

// registry is the state that all the refreshers of one registry share.
type registry struct {
	breaker *breaker

	mutex         sync.Mutex // also guards each refresher's sources
	refreshers    map[target]*refresher
	refreshLimits map[string]*rate.Limiter // by subscription
}

// allowRefresh takes a token from a subscription's bucket. The caller holds the mutex.
func (r *registry) allowRefresh(subscription string) bool {
	if r.refreshLimits[subscription] == nil {
		r.refreshLimits[subscription] = rate.NewLimiter(rate.Every(refreshTokenInterval), refreshBurst)
	}
	return r.refreshLimits[subscription].Allow()
}

// refreshInterval is the time until a target's next refresh, if nobody requests one.
func (r *registry) refreshInterval() time.Duration {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	subjects := 0
	for t := range r.refreshers {
		subjects += len(t.subjectNames())
	}
	return jitter(max(minRefreshInterval, time.Duration(subjects)*intervalPerSubject))
}

// Source is one user's reference to a schema.
type Source struct {
	pool   *Pool
	access *Access
	*refresher
}

var _ payload.Source = (*Source)(nil)

// Close releases the schema. The last view stays readable.
func (s *Source) Close() {
	p, r := s.pool, s.registry
	p.mutex.Lock()
	defer p.mutex.Unlock()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i := slices.Index(s.sources, s)
	if i < 0 {
		return
	}
	// Drop the full token buckets, which are the same as new ones, so that removed subscriptions leave nothing behind.
	maps.DeleteFunc(r.refreshLimits, func(_ string, bucket *rate.Limiter) bool { return bucket.Tokens() >= refreshBurst })
	s.sources = slices.Delete(s.sources, i, i+1)
	if len(s.sources) > 0 {
		return
	}
	s.stop()
	delete(r.refreshers, s.target)
	if len(r.refreshers) == 0 {
		delete(p.registries, s.access.tenant)
	}
}
