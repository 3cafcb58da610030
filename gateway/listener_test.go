package gateway

import (
	"errors"
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func checkToken(t *testing.T, l *Listener, token string) <-chan auth.Token {
	t.Helper()
	verdicts := make(chan auth.Token, 1)
	if !l.CheckToken(clientip.Address{}, token, func(verdict auth.Token) { verdicts <- verdict }) {
		t.Fatal("the gateway is too busy for one token")
	}
	return verdicts
}

// A client that is refused gives up, so a secret that is still on its way must not lead to a refusal.
func TestATokenWaitsForItsProvidersAuthorityToArrive(t *testing.T) {
	authority := testbed.NewAuthority(t)
	private, public := testbed.StartProvider(t, authority, time.Hour), testbed.StartProvider(t, nil, time.Hour)
	g := startJoined(t)
	l := mustLoad(t, g, edited(liveSpec(testbed.StartFake(t, 1)), func(p *api.Policy) {
		p.IdentityProviders = map[string]*api.IdentityProvider{
			"private": {Issuer: private.Issuer, Audience: testbed.Audience, Ca: theSecret},
			"public":  {Issuer: public.Issuer, Audience: testbed.Audience},
		}
	}))

	// Checks run in order, so the first is waiting once the second has its verdict.
	waiting := checkToken(t, l, private.Token("app"))
	if verdict := <-checkToken(t, l, public.Token("app")); verdict.Err != nil {
		t.Errorf("a provider that lacks nothing is delayed: %v", verdict.Err)
	}
	ca, err := os.ReadFile(authority.File)
	testbed.Must(t, err)
	sendSecret(g, string(ca), "g/a")
	if verdict := <-waiting; verdict.Err != nil || verdict.Holders[0].Subject != "app" {
		t.Errorf("got %+v", verdict)
	}
}

func TestReloadsKeepNoTokenWaitingForAProviderThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, provider := New(slog.New(slog.DiscardHandler), 1), testbed.NewProvider(t, "https://issuer.example.test", time.Hour)
		defer g.Close()
		// With its ca missing it is never dialled, and a listener that is not loaded has no cluster or admin address.
		spec := &api.IdentityProvider{Issuer: provider.Issuer, Audience: testbed.Audience, Ca: theSecret}
		l := newListener(g, "")
		l.trust, _ = oidc.ReadTrust(map[string]*api.IdentityProvider{"private": spec}, func(*api.Secret) (string, error) { return "", os.ErrNotExist })
		reload := func() {
			l.publish(&listenerState{}, &policy.Catalog{Policy: &policy.Policy{}})
		}
		reload()

		verdicts := checkToken(t, l, provider.Token("app"))
		for range 10 {
			time.Sleep(time.Second)
			reload()
		}
		if len(verdicts) == 0 {
			t.Fatal("the token is still waiting")
		}
		if err := (<-verdicts).Err; !errors.Is(err, auth.ErrProviderDown) || !errors.Is(err, os.ErrNotExist) {
			t.Errorf("got %v, want the failure of a fetch", err)
		}
	})
}

func TestATokenIsCheckedAgainstTheActivePolicyWhileTheNextWaitsForItsCluster(t *testing.T) {
	t.Parallel()
	g, provider, other := start(t), testbed.StartProvider(t, nil, time.Hour), testbed.StartFake(t, 1)
	l := loadReady(t, g, edited(liveSpec(testbed.StartFake(t, 1), "acme"), func(p *api.Policy) {
		p.IdentityProviders = map[string]*api.IdentityProvider{"public": {Issuer: provider.Issuer, Audience: testbed.Audience}}
	}))
	testbed.Must(t, (<-checkToken(t, l, provider.Token("app"))).Err)

	defer other.StopReading()()
	mustLoad(t, g, liveSpec(other, "other"))
	if verdict := <-checkToken(t, l, provider.Token("app")); verdict.Err != nil && admitsAcme(l) {
		t.Errorf("under the policy that has its provider: %v", verdict.Err)
	}
	eventually(t, "the next policy is in force", func() bool { return !admitsAcme(l) })
	if verdict := <-checkToken(t, l, provider.Token("app")); verdict.Err == nil {
		t.Error("the token has outlived its provider")
	}
}
