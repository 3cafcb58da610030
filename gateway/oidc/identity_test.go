package oidc

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/internal/testbed"
)

func (r *fixture) identity(secret string) *Identity {
	spec := &api.ClientCredentials{TokenUrl: issuer + testbed.TokenPath, ClientId: "gateway"}
	grant, err := NewGrant(spec, secret, "")
	testbed.Must(r.t, err)
	grant.client.Transport = r
	identity := NewIdentity(grant, map[string]string{"pool": "one"})
	identity.Fetch(r.t.Context())
	go identity.Renew(r.t.Context(), slog.New(slog.DiscardHandler))
	return identity
}

// remainingLifetime says how long the token that a connection would now show has to live.
func (r *fixture) remainingLifetime(identity *Identity, v *Verifier) time.Duration {
	r.t.Helper()
	synctest.Wait()
	_, message, err := identity.Authenticate(r.t.Context(), "")
	testbed.Must(r.t, err)
	_, token, err := auth.ParseBearer(message)
	if err != nil || !strings.Contains(string(message), "\x01pool=one\x01") {
		r.t.Fatalf("the message is %q", message)
	}
	return time.Until(checkToken(v, token).Expires)
}

func TestTheGatewaysTokenIsRenewedAtHalfItsLifeAndServesThroughAnOutageUntilItExpires(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		r.Provider = testbed.NewProvider(t, issuer, 10*time.Minute)
		identity, v := r.identity(testbed.Password("gateway")), r.open()
		for range 30 {
			time.Sleep(time.Minute)
			if r.remainingLifetime(identity, v) < 5*time.Minute {
				t.Fatalf("the token has %v left", r.remainingLifetime(identity, v))
			}
		}
		if fetches := r.Requests(testbed.TokenPath); fetches != 7 {
			t.Errorf("%d fetches in half an hour", fetches)
		}
		r.SetDown(true)
		time.Sleep(9 * time.Minute)
		if r.remainingLifetime(identity, v) != time.Minute {
			t.Errorf("in the outage the token has %v left", r.remainingLifetime(identity, v))
		}
		time.Sleep(time.Minute)
		if _, _, err := identity.Authenticate(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "status 503") {
			t.Errorf("with an expired token: %v", err)
		}
		r.SetDown(false)
		time.Sleep(minFetchGap)
		if r.remainingLifetime(identity, v) < 9*time.Minute {
			t.Errorf("after the outage the token has %v left", r.remainingLifetime(identity, v))
		}
	})
}

func TestATokenThatComesWithNoLifetimeLastsAsItsOwnClaimSays(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		r.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": %q}`, r.Token("gateway"))
			return true
		}
		if left := time.Until(r.identity("").cached.Load().expires); left != 24*time.Hour {
			t.Errorf("it lasts %v", left)
		}
	})
}

func TestRefusalsSayWhyAndRepeatNoSecret(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		_, _, err := r.identity("hunter2").Authenticate(t.Context(), "")
		if err == nil || !strings.Contains(err.Error(), "invalid_client") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("of a wrong secret: %v", err)
		}
		if done, _, err := (bearerSession{}).Challenge([]byte(`{"status":"invalid_token"}`)); done || err == nil || !strings.Contains(err.Error(), "invalid_token") {
			t.Errorf("of a broker's challenge: %v", err)
		}
	})
}
