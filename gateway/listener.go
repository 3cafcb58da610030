package gateway

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy"
)

// noDirectoryRetryDelay is how long a request waits when its listener has no directory because secrets are missing.
const noDirectoryRetryDelay = time.Second

// Listener is one listener, through all the policies that it is given.
type Listener struct {
	gateway *Gateway
	name    string
	current atomic.Pointer[listenerState]

	loads int // guarded by the gateway's loadMutex

	// The gateway's mutex guards the rest, which is what the last load asked for.
	spec       *api.Policy
	compiled   *policy.Policy
	target     *cluster // nil while its secrets are missing
	secretsErr error    // why some secrets cannot be read
	schemas    *schemas
	trust      oidc.Trust
	// switchDeadline is set while the policy waits for another cluster.
	switchDeadline time.Time
}

// newListener returns a listener that admits nobody until its first policy is applied.
func newListener(g *Gateway, name string) *Listener {
	l := &Listener{gateway: g, name: name}
	l.current.Store(&listenerState{catalog: &policy.Catalog{Policy: &policy.Policy{Listener: name}}})
	return l
}

// groupOf takes a listener's name, which is group/listener.
func groupOf(listener string) string {
	group, _, _ := strings.Cut(listener, "/")
	return group
}

// listenerState is what a listener's connections see at one moment. It never changes once published.
type listenerState struct {
	catalog  *policy.Catalog
	cluster  *cluster // nil if its secrets are missing, or the listener is retired
	schemas  *schemas
	verifier *oidc.Verifier
	zoneView zoneView
	socket   string
	// generation increases whenever the open connections have to be drained.
	generation int
	retired    bool
}

// Catalog returns the listener's current policy, applied to its cluster's current metadata.
func (l *Listener) Catalog() *policy.Catalog { return l.current.Load().catalog }

// Retired says that the listener has been removed, and admits nobody.
func (l *Listener) Retired() bool { return l.current.Load().retired }

// Accept returns the gateway as one new connection sees it.
func (l *Listener) Accept() filter.Gateway {
	now := l.current.Load()
	return &connectionView{Listener: l, seen: now, generation: now.generation}
}

// CheckToken implements [filter.Gateway]. If the providers change while a token waits for keys, the token is checked again
// against the new ones.
func (l *Listener) CheckToken(from clientip.Address, token string, done func(auth.Token)) bool {
	verifier := l.current.Load().verifier
	compute := func(job func()) bool { return l.gateway.hashers.submit(from, job) }
	return verifier.Check(token, compute, func(verdict auth.Token) {
		providersChanged := errors.Is(verdict.Err, oidc.ErrStopped) && l.current.Load().verifier != verifier
		if providersChanged {
			queued := l.CheckToken(from, token, done)
			if queued {
				return
			}
		}
		done(verdict)
	})
}

// connectionView is the gateway as one connection sees it. Its methods all use the state that the last call of Catalog
// returned, so one cluster's password is never sent to another cluster's broker.
type connectionView struct {
	*Listener
	seen       *listenerState
	generation int
}

func (v *connectionView) Catalog() *policy.Catalog {
	v.seen = v.current.Load()
	return v.seen.catalog
}

func (v *connectionView) Identity() sasl.Mechanism {
	if v.seen.cluster == nil {
		return nil
	}
	return v.seen.cluster.access.Identity
}

func (v *connectionView) Refresh(done func()) {
	switch {
	case v.seen.cluster != nil:
		v.seen.cluster.directory.Refresh(done)
	case done != nil:
		safe.AfterFunc(noDirectoryRetryDelay, done)
	}
}

func (v *connectionView) Draining() bool {
	return v.seen.generation != v.generation || v.seen.retired || v.gateway.draining.Load()
}

func (v *connectionView) Compute(from clientip.Address, job func()) bool {
	return v.gateway.hashers.submit(from, job)
}

func (v *connectionView) KeyWithdrawn(provider policy.Provider, key auth.SigningKey) bool {
	return v.seen.verifier.Withdrawn(provider, key)
}

func (v *connectionView) Traces() *trace.Recorder { return &v.gateway.traces }

func (v *connectionView) Limits() *limit.Group { return v.gateway.limits }

func (v *connectionView) Report(event filter.Event) {
	if event.Kind == filter.BrokerFault && v.seen.cluster != nil {
		v.seen.cluster.directory.Redial()
	}
	v.gateway.report(v.name, event)
}
