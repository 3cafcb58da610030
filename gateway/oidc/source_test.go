package oidc

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/internal/testbed"
)

func TestANewKeyWorksAtItsFirstUseAndAWithdrawnOneStops(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		v, old := r.open(), r.Token("app")
		r.expect(v, old, nil)
		r.Rotate()
		if took := r.expect(v, r.Token("app"), nil); took > minFetchGap {
			t.Errorf("the new key took %v", took)
		}
		r.Withdraw()
		time.Sleep(keyLifetime)
		synctest.Wait()
		r.expect(v, old, errSignature)
		r.expect(v, r.Token("app"), nil)
	})
}

func TestKeysAreKeptNoLongerThanTheProviderSays(t *testing.T) {
	simulate(t, func(_ *testing.T, r *fixture) {
		r.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Cache-Control", "public, max-age=20")
			return false
		}
		v, token := r.open(), r.Token("app")
		r.expect(v, token, nil)
		r.Withdraw()
		time.Sleep(21 * time.Second)
		r.expect(v, token, errSignature)
	})
}

func TestAFloodOfUnknownKeysCausesFewFetchesAndDelaysNoKnownKey(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		v, good, forged := r.open(), r.Token("app"), testbed.NewProvider(t, issuer, time.Hour).Token("app")
		r.expect(v, good, nil)
		const flood, rounds = maxWaiting + 10, 4
		var refused, overLimit atomic.Int32
		for range rounds {
			for range flood {
				v.Check(forged, runInline, func(got auth.Token) {
					if errors.Is(got.Err, errSignature) {
						refused.Add(1)
					} else if errors.Is(got.Err, auth.ErrProviderDown) {
						overLimit.Add(1)
					}
				})
			}
			if took := r.expect(v, good, nil); took > 0 {
				t.Errorf("a good token waited %v", took)
			}
			time.Sleep(minFetchGap)
			synctest.Wait()
		}
		if fetches := r.Requests(testbed.KeysPath); fetches != 1+rounds || refused.Load() != rounds*maxWaiting || overLimit.Load() != rounds*(flood-maxWaiting) {
			t.Errorf("%d fetches, %d refused and %d turned away", fetches, refused.Load(), overLimit.Load())
		}
	})
}

func TestInAnOutageKnownKeysWorkAndOtherTokensGetARetriableError(t *testing.T) {
	simulate(t, func(_ *testing.T, r *fixture) {
		v, old := r.open(), r.Token("app")
		r.expect(v, old, nil)
		r.SetDown(true)
		r.Rotate()
		time.Sleep(12 * time.Hour)
		r.expect(v, old, nil)
		r.expect(v, r.Token("app"), auth.ErrProviderDown)
		r.SetDown(false)
		r.expect(v, r.Token("app"), nil)
	})
}

func TestAFetchThatHangsTimesOutBeforeAuthenticationDoes(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		r.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
			<-request.Context().Done()
			return true
		}
		v := r.open()
		synctest.Wait()
		if took := r.expect(v, r.Token("app"), auth.ErrProviderDown); took >= filter.AuthenticationTimeout {
			t.Errorf("it took %v", took)
		}
	})
}

func TestAnAnswerThatIsNotTheProvidersKeysIsAFailure(t *testing.T) {
	const discovery = "/.well-known/openid-configuration"
	simulate(t, func(t *testing.T, r *fixture) {
		inspect := func(says string) {
			if _, err := r.trust(testbed.Audience).Inspect(t.Context()); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v, want %q", err, says)
			}
		}
		for says, answer := range map[string][2]string{
			"names the issuer":       {discovery, `{"issuer": "https://elsewhere.test"}`},
			"no https address":       {discovery, `{"issuer": "` + issuer + `", "jwks_uri": "http://localhost/keys"}`},
			"JSON expected":          {testbed.KeysPath, "<html>"},
			"not a JSON Web Key Set": {testbed.KeysPath, `{"error": "busy"}`},
			"more than 1 MiB":        {testbed.KeysPath, strings.Repeat(" ", maxDocument) + `{"keys": []}`},
			"more than 100 keys":     {testbed.KeysPath, `{"keys": [` + strings.Repeat("{},", maxKeys) + "{}]}"},
		} {
			r.serve(answer[0], answer[1])
			inspect(says)
		}
		r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
			http.Redirect(w, request, "https://elsewhere.test/", http.StatusFound)
			return true
		}
		inspect("status 302")
	})
}

func TestKeysOutliveAChangeOfPolicyAndEndWithTheLast(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		r.trust(testbed.Audience)
		synctest.Wait()
		if r.Requests("") > 0 {
			t.Error("reading the providers has called one")
		}
		old := r.open()
		r.expect(old, r.Token("app"), nil)
		r.SetDown(true)
		next := r.open()
		old.Close()
		r.expect(next, r.Token("app"), nil)

		r.Rotate()
		time.AfterFunc(time.Second, next.Close)
		r.expect(next, r.Token("app"), auth.ErrProviderDown)
		r.keyring.Wait()
	})
}

func TestAProviderWhoseAuthorityIsMissingIsDownAndSharesNoKeys(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		missing := errors.New("it has not come")
		spec := &api.IdentityProvider{Issuer: issuer, Audience: testbed.Audience, Ca: &api.Secret{}}
		trust, err := ReadTrust(map[string]*api.IdentityProvider{"private": spec}, func(*api.Secret) (string, error) { return "", missing })
		if !errors.Is(err, missing) {
			t.Errorf("reading gave %v", err)
		}
		r.expect(r.open(), r.Token("app"), nil)
		v := r.keyring.Open(trust)
		if took := r.expect(v, r.Token("app"), auth.ErrProviderDown); took > minFetchGap+fetchTimeout {
			t.Errorf("the verdict took %v", took)
		}
		r.expect(v, r.Token("app"), missing)
	})
}
