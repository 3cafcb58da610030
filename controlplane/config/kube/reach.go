package kube

import (
	"log/slog"
	"net/http"
	"slices"
	"sync"
)

// cutOff are the answers that end a watch for as long as they last.
var cutOff = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway, http.StatusServiceUnavailable}

// reach notices the watches of one namespace that fail. Kubernetes' client retries them, some in silence, and does not
// say when they work again.
type reach struct {
	next http.RoundTripper
	log  *slog.Logger

	mutex   sync.Mutex
	failing map[string]bool // by path
}

func (r *reach) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if request.Context().Err() != nil {
		return response, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before := len(r.failing)
	if err != nil || slices.Contains(cutOff, response.StatusCode) {
		r.failing[request.URL.Path] = true
	} else {
		delete(r.failing, request.URL.Path)
	}
	switch {
	case before == 0 && err != nil:
		r.log.Error("the API server is out of reach", "error", err)
	case before > 0 && len(r.failing) == 0:
		r.log.Info("the API server answers again")
	}
	return response, err
}

func (r *reach) isLost() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.failing) > 0
}
