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

func TestLatestIsFollowedInTheBackground(t *testing.T) {
	simulate(t, func(r *rig) {
		r.register("s", record("A", "int"))
		s := r.follow("s")
		id := r.register("s", record("A", "long"))
		r.pass(minPeriod)
		r.wantNamed(s, id)
	})
}

func TestEqualSettingsShareTheirCallsUntilTheLastCloses(t *testing.T) {
	simulate(t, func(r *rig) {
		r.register("s", record("A", "int"))
		first := r.follow("s")
		calls := r.called("")
		second := r.open(&api.Schema{Subject: "s", Version: "latest", As: "json"}, policy.Consume)
		if second.View() != first.View() || r.called("") != calls {
			r.Error("the second source looked for itself")
		}
		first.Close()
		first.Close()
		r.refresh(second)
		second.Close()
		r.pool.Wait()
		if second.Refresh("acme", func() {}) || len(r.pool.registries) > 0 {
			r.Error("a closed source is still followed")
		}
	})
}

func TestANewSecretLosesNothingEvenDuringAnOutage(t *testing.T) {
	simulate(t, func(r *rig) {
		r.register("s", record("A", "int"))
		old := r.follow("s")
		r.answer("", http.StatusServiceUnavailable, "")
		r.pass(time.Minute)
		rotated := r.pool.Open(r.access("swordfish"), &api.Schema{Subject: "s"}, policy.Produce)
		old.Close()
		r.wantFault(rotated.Fault(), "status 503")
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
		r.pass(maxBackoff + lookGap)
		r.wantNamed(rotated, id)
	})
}

func TestRegistriesThatShareAURLKeepTheirIDsApart(t *testing.T) {
	simulate(t, func(r *rig) {
		other := &rig{T: r.T, fake: srfake.NewRegistry()}
		other.register("unrelated", record("B", "int"))
		ours, theirs := r.register("s", record("A", "int")), other.register("s", record("A", "int"))
		access := other.access("swordfish")
		access.caller, access.key = "KEY43", "KEY43"
		first, second := r.follow("s"), r.pool.Open(access, &api.Schema{Subject: "s"}, policy.Produce)
		r.pass(0)
		r.wantNamed(first, ours)
		r.wantNamed(second, theirs)
	})
}

func TestBadCredentialsDoNotFailThoseWhoShareASchema(t *testing.T) {
	simulate(t, func(r *rig) {
		r.register("s", record("A", "int"))
		good := r.follow("s")
		r.pool.Open(r.access("wrong"), &api.Schema{Subject: "s"}, policy.Produce)
		id := r.register("s", record("A", "long"))
		r.pass(minPeriod + 2*time.Second)
		r.wantNamed(good, id)
	}, srfake.WithAuth(basic("hunter2")))
}

func TestARefreshIsAnsweredByALookThatBeginsAfterIt(t *testing.T) {
	simulate(t, func(r *rig) {
		r.register("s", record("A", "int"))
		r.fake.Intercept(func(http.ResponseWriter, *http.Request) bool { time.Sleep(time.Second); return false })
		s := r.follow("s")
		r.pass(2500 * time.Millisecond) // the first look has its listings
		id, asked := r.register("s", record("A", "long")), time.Now()
		if view := r.refresh(s); view.AsOf.Before(asked) || view.ByID[id] == nil {
			r.Errorf("asked at %v: %+v", asked, view)
		}
	})
}

func TestRefreshesAreMergedAndLimitedBySubscription(t *testing.T) {
	simulate(t, func(r *rig) {
		r.register("s", record("A", "int"))
		s := r.follow("s")
		var promised, told atomic.Int64
		for range 6000 {
			if s.Refresh("noisy", func() { told.Add(1) }) {
				promised.Add(1)
			}
			r.pass(10 * time.Millisecond)
		}
		r.pass(lookGap)
		if looks, most := r.called("GET /subjects/s/versions/1"), 1+askBurst+int(time.Minute/askGap); looks > most || told.Load() != promised.Load() {
			r.Errorf("%d looks, want at most %d; %d of %d were told", looks, most, told.Load(), promised.Load())
		}
		r.refresh(s)
	})
}

func TestClosingTellsThoseWhoWait(t *testing.T) {
	simulate(t, func(r *rig) {
		s, told := r.follow("s"), false
		s.Refresh("acme", func() { told = true })
		s.Close()
		r.pool.Wait()
		if !told {
			r.Error("a request waits for ever")
		}
	})
}

func TestManySubjectsKeepToAGatewaysShareOfCalls(t *testing.T) {
	simulate(t, func(r *rig) {
		var sources []*Source
		for i := range 100 {
			r.register(fmt.Sprint(i), record("A", "int"))
			sources = append(sources, r.follow(fmt.Sprint(i)))
		}
		r.pass(10 * time.Second)
		if r.called("") > callBurst+10*callsPerSecond {
			r.Errorf("%d calls in the first ten seconds", r.called(""))
		}
		r.pass(2 * time.Minute)
		for _, s := range sources {
			r.wantNamed(s, 1)
		}
		before := r.called("")
		r.pass(time.Hour)
		if r.called("")-before > 3600*2/3 {
			r.Errorf("%d calls in a quiet hour", r.called("")-before)
		}
	})
}

func TestRetryAfterIsObeyedByEverySource(t *testing.T) {
	simulate(t, func(r *rig) {
		id := r.register("s", record("A", "int"))
		r.answer("", http.StatusTooManyRequests, "", "Retry-After", "100")
		s := r.follow("s")
		r.fake.ClearInterceptors()
		r.wantFault(r.follow("other").Fault(), "status 429")
		r.pass(99 * time.Second)
		if r.called("") != 1 || s.Refresh("acme", func() {}) {
			r.Errorf("%d calls, or a refresh was accepted", r.called(""))
		}
		r.pass(2 * time.Second)
		r.wantNamed(s, id)
	})
}

func TestAnOutageCostsFewCallsAndFewLogLines(t *testing.T) {
	simulate(t, func(r *rig) {
		r.answer("", http.StatusInternalServerError, "")
		r.follow("s")
		r.pass(10 * time.Minute)
		if lines := strings.Count(r.logged.String(), "\n"); r.called("") > 60 || lines == 0 || lines > 11 {
			r.Errorf("%d calls and %d lines", r.called(""), lines)
		}
	})
}

func TestASilentRegistryTimesOut(t *testing.T) {
	simulate(t, func(r *rig) {
		r.fake.Intercept(func(_ http.ResponseWriter, request *http.Request) bool { <-request.Context().Done(); return true })
		s := r.follow("s")
		r.pass(callTimeout)
		r.wantFault(s.Fault(), "cannot be reached")
	})
}

func TestOddAnswersAreFaultsThatHoldNoSecret(t *testing.T) {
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
		simulate(t, func(r *rig) {
			r.answer("", c.status, c.body, "Location", "https://elsewhere.test/")
			s := r.follow("s")
			r.wantFault(s.Fault(), c.want)
			synctest.Wait()
			for word := range strings.FieldsSeq(echo) {
				if told := s.Fault().Error() + r.logged.String(); word != "Basic" && strings.Contains(told, word) {
					r.Errorf("%q is in: %s", word, told)
				}
			}
			if r.called("") != 1 {
				r.Errorf("calls: %v", r.calls)
			}
		})
	}
}
