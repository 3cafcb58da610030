package vitals

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAScrapeHasOwnMetricsTheUsualOnesAndTheLiveHeap(t *testing.T) {
	answer := httptest.NewRecorder()
	Handler(1, prometheus.NewGauge(prometheus.GaugeOpts{Name: "own"})).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))

	for _, name := range []string{"own", "process_open_fds", "go_goroutines", "go_gc_heap_live_bytes"} {
		if !strings.Contains(answer.Body.String(), "\n"+name+" ") {
			t.Errorf("%s is missing from:\n%s", name, answer.Body)
		}
	}
}
