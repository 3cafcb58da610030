package oidc

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/internal/testbed"
)

const issuer = "https://login.example.test"

// fixture is a keyring and a provider, in simulated time and with no socket between them.
type fixture struct {
	*testbed.Provider

	t       *testing.T
	keyring *Keyring
	// intercept, unless nil, sees each request first, and returns true if it has answered.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func simulate(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	simulateAlone(t, test)
}

func simulateAlone(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		r := &fixture{Provider: testbed.NewProvider(t, issuer, 24*time.Hour), t: t}
		r.keyring = NewKeyring(ctx, slog.New(slog.DiscardHandler))
		defer r.keyring.Wait()
		defer stop()
		test(t, r)
	})
}

func (r *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme+"://"+request.URL.Host != issuer {
		r.t.Errorf("a request went to %v", request.URL)
	}
	recorder := httptest.NewRecorder()
	if r.intercept == nil || !r.intercept(recorder, request) {
		r.ServeHTTP(recorder, request)
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// trust names a provider after each audience.
func (r *fixture) trust(audiences ...string) Trust {
	specs := map[string]*api.IdentityProvider{}
	for _, audience := range audiences {
		specs[audience] = &api.IdentityProvider{Issuer: issuer, Audience: audience}
	}
	trust, err := ReadTrust(specs, nil)
	testbed.Must(r.t, err)
	for i := range trust {
		trust[i].transport = r
	}
	return trust
}

func (r *fixture) open() *Verifier { return r.keyring.Open(r.trust(testbed.Audience)) }

// serve has a path answered with body.
func (r *fixture) serve(path, body string) {
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path == path {
			_, _ = w.Write([]byte(body))
		}
		return request.URL.Path == path
	}
}

func runInline(job func()) bool {
	job()
	return true
}

func checkToken(v *Verifier, token string) auth.Token {
	verdicts := make(chan auth.Token, 1)
	v.Check(token, runInline, func(t auth.Token) { verdicts <- t })
	return <-verdicts
}

// expect returns how long the verdict took.
func (r *fixture) expect(v *Verifier, token string, want error) time.Duration {
	r.t.Helper()
	start := time.Now()
	if got := checkToken(v, token); !errors.Is(got.Err, want) || (got.Err == nil) == (got.Holders == nil) {
		r.t.Errorf("got %+v, want the error %v", got, want)
	}
	return time.Since(start)
}
