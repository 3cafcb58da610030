package registry

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// fixture is a pool and a registry in one bubble of simulated time.
type fixture struct {
	*testing.T
	fake   *srfake.Registry
	pool   *Pool
	logged bytes.Buffer

	mutex sync.Mutex
	calls []string
}

func simulate(t *testing.T, test func(*fixture), options ...srfake.Option) {
	synctest.Test(t, func(t *testing.T) {
		r := &fixture{T: t, fake: srfake.NewRegistry(options...)}
		r.pool = NewPool(t.Context(), slog.New(slog.NewTextHandler(&r.logged, nil)))
		t.Cleanup(r.pool.Wait)
		test(r)
	})
}

func (r *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mutex.Lock()
	r.calls = append(r.calls, request.Method+" "+request.URL.Path)
	r.mutex.Unlock()
	recorder := httptest.NewRecorder()
	r.fake.Handler().ServeHTTP(recorder, request.Clone(request.Context()))
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// called counts the calls so far that start with a prefix.
func (r *fixture) called(prefix string) (count int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, call := range r.calls {
		if strings.HasPrefix(call, prefix) {
			count++
		}
	}
	return count
}

func (r *fixture) access(secret string) *Access {
	return &Access{tenant: tenant{"https://registry.test", "KEY42"}, credentials: &credentials{key: "KEY42", secret: secret}, transport: r}
}

// open returns a source whose first refresh has finished or is blocked.
func (r *fixture) open(spec *api.Schema, side policy.Access) *Source {
	s := r.pool.Open(r.access("hunter2"), spec, side)
	synctest.Wait()
	return s
}

func (r *fixture) openSubject(subject string) *Source {
	return r.open(&api.Schema{Subject: subject}, policy.Produce)
}

func (r *fixture) advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// refresh requests a refresh, and returns the view after it.
func (r *fixture) refresh(s *Source) *payload.View {
	r.Helper()
	done := make(chan struct{})
	if !s.Refresh("acme", func() { close(done) }) {
		r.Fatal("the refresh was refused")
	}
	<-done
	return s.View()
}

func (r *fixture) register(subject, definition string, references ...sr.SchemaReference) int32 {
	r.Helper()
	id, _, err := r.fake.RegisterSchema(subject, sr.Schema{Schema: definition, References: references})
	if err != nil {
		r.Fatal(err)
	}
	return int32(id)
}

func (r *fixture) delete(paths ...string) {
	r.Helper()
	for _, path := range paths {
		recorder := httptest.NewRecorder()
		r.fake.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodDelete, path, nil))
		if recorder.Code != http.StatusOK {
			r.Fatalf("deleting %s: %s", path, recorder.Body)
		}
	}
}

// answer replaces the answer to the calls that start with a prefix. The headers are pairs.
func (r *fixture) answer(prefix string, status int, body string, headers ...string) {
	r.fake.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasPrefix(request.Method+" "+request.URL.Path, prefix) {
			return false
		}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return true
	})
}

func (r *fixture) wantNamed(s *Source, id int32) *payload.View {
	r.Helper()
	view := s.View()
	if s.Err() != nil || view == nil || view.Named.ID != id || view.Named.Plan == nil {
		r.Fatalf("view %+v with error %v, want one that names id %d", view, s.Err(), id)
	}
	return view
}

func (r *fixture) wantError(err error, part string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		r.Fatalf("error %v, want one with %q", err, part)
	}
}

// record is a schema with one field.
func record(name, fieldType string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"f","type":%q}]}`, name, fieldType)
}
