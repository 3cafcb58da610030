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
	// A subscription may cause this many looks at one registry at once, and then one in each askGap.
	refreshBurst = 10
	refreshTokenInterval   = 2 * time.Second

	// Each source is looked at every minRefreshInterval, or less often where that would make more than one subject in each
	// periodShare. One that has nothing new takes three calls.
	minRefreshInterval   = 30 * time.Second
	intervalPerSubject = 6 * time.Second
)

// Pool is the schemas that one process follows.
type Pool struct {
	ctx     context.Context
	log     *slog.Logger
	running safe.Group

	mutex      sync.Mutex
	registries map[tenant]*registry
}

// NewPool returns a pool that follows schemas until ctx ends.
func NewPool(ctx context.Context, log *slog.Logger) *Pool {
	return &Pool{ctx: ctx, log: log, registries: map[tenant]*registry{}}
}

// Open follows the schema that one side of a virtual topic names, until the source is closed. It does not block.
// Sources that name the same schema share what is known of it.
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
		p.running.Go(func() { f.run(ctx) })
	}
	return s
}

// Wait returns once every source is closed or the pool's context has ended, and no call is under way.
func (p *Pool) Wait() { p.running.Wait() }

// registry is what the followers of one registry share.
type registry struct {
	breaker *breaker

	mutex     sync.Mutex // also guards the followers' sources and waiters
	refreshers map[target]*refresher
	refreshLimits    map[string]*rate.Limiter // by subscription
}

// allowRefresh takes a look from a subscription's allowance. The caller holds the mutex.
func (r *registry) allowRefresh(subscription string) bool {
	if r.refreshLimits[subscription] == nil {
		r.refreshLimits[subscription] = rate.NewLimiter(rate.Every(refreshTokenInterval), refreshBurst)
	}
	return r.refreshLimits[subscription].Allow()
}

// refreshInterval is the time until a source's next look, if nobody asks for one.
func (r *registry) refreshInterval() time.Duration {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	subjects := 0
	for t := range r.refreshers {
		subjects += len(t.subjectNames())
	}
	return jitter(max(minRefreshInterval, time.Duration(subjects)*intervalPerSubject))
}

// Source is one user's hold on a schema.
type Source struct {
	pool   *Pool
	access *Access
	*refresher
}

var _ payload.Source = (*Source)(nil)

// Close lets go of the schema. The last view stays readable.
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
	// Subscriptions come and go with policies, and a full allowance is as good as none.
	maps.DeleteFunc(r.refreshLimits, func(_ string, allowance *rate.Limiter) bool { return allowance.Tokens() >= refreshBurst })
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
