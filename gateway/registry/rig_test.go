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

// rig is a pool and a registry in one bubble of simulated time.
type rig struct {
	*testing.T
	fake   *srfake.Registry
	pool   *Pool
	logged bytes.Buffer

	mutex sync.Mutex
	calls []string
}

func simulate(t *testing.T, test func(*rig), options ...srfake.Option) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, fake: srfake.NewRegistry(options...)}
		r.pool = NewPool(t.Context(), slog.New(slog.NewTextHandler(&r.logged, nil)))
		t.Cleanup(r.pool.Wait)
		test(r)
	})
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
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
func (r *rig) called(prefix string) (count int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, call := range r.calls {
		if strings.HasPrefix(call, prefix) {
			count++
		}
	}
	return count
}

func (r *rig) access(secret string) *Access {
	return &Access{tenant: tenant{"https://registry.test", "KEY42"}, credentials: &credentials{key: "KEY42", secret: secret}, transport: r}
}

// open returns a source whose first look has gone as far as it can at once.
func (r *rig) open(spec *api.Schema, side policy.Access) *Source {
	s := r.pool.Open(r.access("hunter2"), spec, side)
	synctest.Wait()
	return s
}

func (r *rig) follow(subject string) *Source {
	return r.open(&api.Schema{Subject: subject}, policy.Produce)
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// refresh returns the view after a look that it has asked for.
func (r *rig) refresh(s *Source) *payload.View {
	r.Helper()
	done := make(chan struct{})
	if !s.Refresh("acme", func() { close(done) }) {
		r.Fatal("the refresh was refused")
	}
	<-done
	return s.View()
}

func (r *rig) register(subject, definition string, references ...sr.SchemaReference) int32 {
	r.Helper()
	id, _, err := r.fake.RegisterSchema(subject, sr.Schema{Schema: definition, References: references})
	if err != nil {
		r.Fatal(err)
	}
	return int32(id)
}

func (r *rig) delete(paths ...string) {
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
func (r *rig) answer(prefix string, status int, body string, headers ...string) {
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

func (r *rig) wantNamed(s *Source, id int32) *payload.View {
	r.Helper()
	view := s.View()
	if s.Fault() != nil || view == nil || view.Named.ID != id || view.Named.Plan == nil {
		r.Fatalf("view %+v with fault %v, want one that names id %d", view, s.Fault(), id)
	}
	return view
}

func (r *rig) wantFault(fault error, part string) {
	r.Helper()
	if fault == nil || !strings.Contains(fault.Error(), part) {
		r.Fatalf("fault %v, want one with %q", fault, part)
	}
}

// record is a schema with one field.
func record(name, fieldType string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"f","type":%q}]}`, name, fieldType)
}
