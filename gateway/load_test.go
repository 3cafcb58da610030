package gateway

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// breakpoint pauses one goroutine in a slow step of loading a policy.
type breakpoint struct {
	armed            atomic.Bool
	reached, resumed chan struct{}
}

func newBreakpoint() *breakpoint {
	return &breakpoint{reached: make(chan struct{}), resumed: make(chan struct{})}
}

func (b *breakpoint) pass() {
	if b.armed.CompareAndSwap(true, false) {
		close(b.reached)
		<-b.resumed
	}
}

// pause runs the action on another goroutine, and returns once a goroutine is at the breakpoint. Resume lets it go on,
// and waits for the action to end.
func (b *breakpoint) pause(t *testing.T, action func()) (resume func()) {
	var running sync.WaitGroup
	b.armed.Store(true)
	running.Go(action)
	<-b.reached
	resume = sync.OnceFunc(func() {
		close(b.resumed)
		running.Wait()
	})
	t.Cleanup(resume)
	return resume
}

func breakInCompile(g *Gateway) *breakpoint {
	b := newBreakpoint()
	g.compile = func(spec *api.Policy) (*policy.Policy, error) {
		b.pass()
		return compile(spec)
	}
	return b
}

func breakInNewCatalog(g *Gateway) *breakpoint {
	b := newBreakpoint()
	g.newCatalog = func(p *policy.Policy, cluster *policy.Cluster) *policy.Catalog {
		b.pass()
		return policy.NewCatalog(p, cluster)
	}
	return b
}

var slowSteps = map[string]func(*Gateway) *breakpoint{"compile": breakInCompile, "catalog": breakInNewCatalog}

// loader is mustLoad for another goroutine.
func loader(t *testing.T, g *Gateway, spec *api.Policy) func() {
	return func() {
		if _, err := g.Load(spec); err != nil {
			t.Error(err)
		}
	}
}

func TestCommandsAndScrapesDoNotWaitForAPolicyToCompile(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	for name, breakIn := range slowSteps {
		t.Run(name, func(t *testing.T) {
			g, fake := start(t), testbed.StartFake(t, 1)
			b := breakIn(g)
			first, second := liveSpec(fake, "acme"), liveSpec(fake, "other")
			first.Admin = &api.Admin{Socket: &socket}
			second.Admin = first.Admin
			l := loadReady(t, g, first)
			resume := b.pause(t, loader(t, g, second))

			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			client := admin.OverSocket(socket)
			_, err := client.Status(ctx, &api.StatusRequest{})
			testbed.Must(t, err)
			_, err = client.Kick(ctx, &api.KickRequest{Selector: &api.ClientSelector{Username: "acme"}})
			testbed.Must(t, err)
			for _, path := range []string{"/metrics", "/readyz"} {
				if status, text := get(t, g.defaultBind, path); status != http.StatusOK {
					t.Errorf("%s has status %d: %s", path, status, text)
				}
			}
			if !admitsAcme(l) {
				t.Error("the old policy ended before the new one was built")
			}
			resume()
			if admitsAcme(l) {
				t.Error("Load returned before its policy was active")
			}
		})
	}
}

func TestASlowLoadDoesNotReplaceALaterOne(t *testing.T) {
	for name, breakIn := range slowSteps {
		t.Run(name, func(t *testing.T) {
			g, fake := start(t), testbed.StartFake(t, 1)
			b := breakIn(g)
			l := loadReady(t, g, liveSpec(fake))
			resume := b.pause(t, loader(t, g, liveSpec(fake, "acme")))
			var later sync.WaitGroup
			later.Go(loader(t, g, liveSpec(fake, "other")))
			time.Sleep(200 * time.Millisecond) // time for it to overtake, if it could
			resume()
			later.Wait()
			if admitsAcme(l) || l.Catalog().Policy.Credential("other") == nil {
				t.Error("the earlier policy is active")
			}
		})
	}
}

func TestACatalogThatARefreshWasBuildingDoesNotUndoARevocation(t *testing.T) {
	t.Parallel()
	g, fake := start(t), testbed.StartFake(t, 1)
	b := breakInNewCatalog(g)
	l := loadReady(t, g, liveSpec(fake, "acme"))
	resume := b.pause(t, func() {
		fake.AddBroker(1)
		refreshAndWait(l)
	})
	mustLoad(t, g, liveSpec(fake, "other"))
	revoked := l.Catalog()
	if admitsAcme(l) || len(revoked.Cluster.Brokers) != 2 {
		t.Fatal("the revocation waits for the refresh, or lacks its metadata")
	}
	resume()
	if l.Catalog().Policy != revoked.Policy {
		t.Error("the older policy is back")
	}
}

func TestACatalogThatALoadWasBuildingDoesNotUndoARefresh(t *testing.T) {
	t.Parallel()
	g, fake := start(t), testbed.StartFake(t, 1)
	b := breakInNewCatalog(g)
	l := loadReady(t, g, liveSpec(fake, "acme"))
	resume := b.pause(t, loader(t, g, liveSpec(fake, "other")))
	fake.AddBroker(1)
	refreshAndWait(l)
	resume()
	if admitsAcme(l) || len(l.Catalog().Cluster.Brokers) != 2 {
		t.Errorf("admits acme: %t, with %d brokers", admitsAcme(l), len(l.Catalog().Cluster.Brokers))
	}
}

func refreshAndWait(l *Listener) {
	done := make(chan struct{})
	l.Accept().Refresh(func() { close(done) })
	<-done
}
