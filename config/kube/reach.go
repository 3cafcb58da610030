package kube

import (
	"log/slog"
	"net/http"
	"sync/atomic"
)

const outOfReach = "the API server is out of reach, so no change arrives, revocations included"

// reach notices an API server that cannot be reached. Kubernetes' client retries that in silence.
type reach struct {
	next http.RoundTripper
	log  *slog.Logger
	lost atomic.Bool
}

func (r *reach) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	switch {
	case request.Context().Err() != nil:
	case err != nil && !r.lost.Swap(true):
		r.log.Error(outOfReach, "error", err)
	case err == nil && r.lost.Swap(false):
		r.log.Info("the API server answers again")
	}
	return response, err
}
