package registry

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

func basic(secret string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("KEY42:"+secret))
}

func TestLatestIsRefreshedInTheBackground(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		s := r.openSubject("s")
		id := r.register("s", record("A", "long"))
		r.advance(minRefreshInterval)
		r.wantNamed(s, id)
	})
}

func TestEqualSettingsShareTheirCallsUntilTheLastCloses(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		first := r.openSubject("s")
		calls := r.called("")
		second := r.open(&api.Schema{Subject: "s", Version: "latest", As: "json"}, policy.Consume)
		if second.View() != first.View() || r.called("") != calls {
			r.Error("the second source made calls of its own")
		}
		first.Close()
		first.Close()
		r.refresh(second)
		second.Close()
		r.pool.Wait()
		if second.Refresh("acme", func() {}) || len(r.pool.registries) > 0 {
			r.Error("a closed source is still refreshed")
		}
	})
}

func TestANewSecretLosesNothingEvenDuringAnOutage(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		old := r.openSubject("s")
		r.answer("", http.StatusServiceUnavailable, "")
		r.advance(time.Minute)
		rotated := r.pool.Open(r.access("swordfish"), &api.Schema{Subject: "s"}, policy.Produce)
		old.Close()
		r.wantError(rotated.Err(), "status 503")
		if rotated.View() == nil {
			r.Fatal("the view is lost")
		}
		r.fake.ClearInterceptors()
		r.fake.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
			if request.Header.Get("Authorization") != basic("swordfish") {
				r.Error("a call has the old secret")
			}
			return false
		})
		id := r.register("s", record("A", "long"))
		r.advance(maxBackoff + minRefreshGap)
		r.wantNamed(rotated, id)
	})
}

func TestRegistriesThatShareAURLKeepTheirIDsApart(t *testing.T) {
	simulate(t, func(r *fixture) {
		other := &fixture{T: r.T, fake: srfake.NewRegistry()}
		other.register("unrelated", record("B", "int"))
		ours, theirs := r.register("s", record("A", "int")), other.register("s", record("A", "int"))
		access := other.access("swordfish")
		access.principal, access.key = "KEY43", "KEY43"
		first, second := r.openSubject("s"), r.pool.Open(access, &api.Schema{Subject: "s"}, policy.Produce)
		r.advance(0)
		r.wantNamed(first, ours)
		r.wantNamed(second, theirs)
	})
}

func TestBadCredentialsDoNotFailThoseWhoShareASchema(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		good := r.openSubject("s")
		r.pool.Open(r.access("wrong"), &api.Schema{Subject: "s"}, policy.Produce)
		id := r.register("s", record("A", "long"))
		r.advance(minRefreshInterval + 2*time.Second)
		r.wantNamed(good, id)
	}, srfake.WithAuth(basic("hunter2")))
}

func TestACallerWaitsForARefreshThatStartsAfterItsRequest(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		r.fake.Intercept(func(http.ResponseWriter, *http.Request) bool { time.Sleep(time.Second); return false })
		s := r.openSubject("s")
		r.advance(2500 * time.Millisecond) // the first refresh has listed the versions
		id, asked := r.register("s", record("A", "long")), time.Now()
		if view := r.refresh(s); view.AsOf.Before(asked) || view.ByID[id] == nil {
			r.Errorf("asked at %v: %+v", asked, view)
		}
	})
}

func TestRefreshesAreMergedAndLimitedBySubscription(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		s := r.openSubject("s")
		var accepted, notified atomic.Int64
		for range 6000 {
			if s.Refresh("noisy", func() { notified.Add(1) }) {
				accepted.Add(1)
			}
			r.advance(10 * time.Millisecond)
		}
		r.advance(minRefreshGap)
		if refreshes, most := r.called("GET /subjects/s/versions/1"), 1+refreshBurst+int(time.Minute/refreshTokenInterval); refreshes > most || notified.Load() != accepted.Load() {
			r.Errorf("%d refreshes, want at most %d; %d of %d were notified", refreshes, most, notified.Load(), accepted.Load())
		}
		r.refresh(s)
	})
}

func TestClosingReleasesTheWaiters(t *testing.T) {
	simulate(t, func(r *fixture) {
		s, notified := r.openSubject("s"), false
		s.Refresh("acme", func() { notified = true })
		s.Close()
		r.pool.Wait()
		if !notified {
			r.Error("a request waits for ever")
		}
	})
}

func TestManySubjectsKeepToAGatewaysShareOfCalls(t *testing.T) {
	simulate(t, func(r *fixture) {
		var sources []*Source
		for i := range 100 {
			r.register(fmt.Sprint(i), record("A", "int"))
			sources = append(sources, r.openSubject(fmt.Sprint(i)))
		}
		r.advance(10 * time.Second)
		if r.called("") > callBurst+10*callsPerSecond {
			r.Errorf("%d calls in the first ten seconds", r.called(""))
		}
		r.advance(2 * time.Minute)
		for _, s := range sources {
			r.wantNamed(s, 1)
		}
		before := r.called("")
		r.advance(time.Hour)
		if r.called("")-before > 3600*2/3 {
			r.Errorf("%d calls in a quiet hour", r.called("")-before)
		}
	})
}

func TestRetryAfterIsObeyedByEverySource(t *testing.T) {
	simulate(t, func(r *fixture) {
		id := r.register("s", record("A", "int"))
		r.answer("", http.StatusTooManyRequests, "", "Retry-After", "100")
		s := r.openSubject("s")
		r.fake.ClearInterceptors()
		r.wantError(r.openSubject("other").Err(), "status 429")
		r.advance(99 * time.Second)
		if r.called("") != 1 || s.Refresh("acme", func() {}) {
			r.Errorf("%d calls, or a refresh was accepted", r.called(""))
		}
		r.advance(2 * time.Second)
		r.wantNamed(s, id)
	})
}

func TestAnOutageCostsFewCallsAndFewLogLines(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.answer("", http.StatusInternalServerError, "")
		r.openSubject("s")
		r.advance(10 * time.Minute)
		if lines := strings.Count(r.logged.String(), "\n"); r.called("") > 60 || lines == 0 || lines > 11 {
			r.Errorf("%d calls and %d lines", r.called(""), lines)
		}
	})
}

func TestASilentRegistryTimesOut(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.fake.Intercept(func(_ http.ResponseWriter, request *http.Request) bool { <-request.Context().Done(); return true })
		s := r.openSubject("s")
		r.advance(callTimeout)
		r.wantError(s.Err(), "cannot be reached")
	})
}

func TestUnexpectedResponsesAreErrorsThatContainNoSecret(t *testing.T) {
	echo := "hunter2 KEY42 " + basic("hunter2")
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusUnauthorized, echo, "check apiKey and apiSecret"},
		{http.StatusNotFound, "<html>" + echo, "does not seem to be a schema registry's"},
		{http.StatusUnprocessableEntity, `{"error_code":42208,"message":"` + echo + `"}`, "code 42208"},
		{http.StatusTemporaryRedirect, echo, "does not follow"},
		{http.StatusOK, echo, "unable to decode"},
		{http.StatusOK, strings.Repeat(" ", maxBody+1), "larger than 4 MiB"},
	} {
		simulate(t, func(r *fixture) {
			r.answer("", c.status, c.body, "Location", "https://elsewhere.test/")
			s := r.openSubject("s")
			r.wantError(s.Err(), c.want)
			synctest.Wait()
			for word := range strings.FieldsSeq(echo) {
				if output := s.Err().Error() + r.logged.String(); word != "Basic" && strings.Contains(output, word) {
					r.Errorf("%q is in: %s", word, output)
				}
			}
			if r.called("") != 1 {
				r.Errorf("calls: %v", r.calls)
			}
		})
	}
}
