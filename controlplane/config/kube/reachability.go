package kube

import (
	"log/slog"
	"net/http"
	"slices"
	"sync"
)

// unreachableStatuses are the HTTP statuses that keep a watch from working for as long as they last.
var unreachableStatuses = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway, http.StatusServiceUnavailable}

// reachability tracks which watches of one namespace are failing. The Kubernetes client retries them, some silently, and does not
// report when they work again.
type reachability struct {
	next http.RoundTripper
	log  *slog.Logger

	mutex   sync.Mutex
	failing map[string]bool // by path
}

func (r *reachability) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if request.Context().Err() != nil {
		return response, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before := len(r.failing)
	if err != nil || slices.Contains(unreachableStatuses, response.StatusCode) {
		r.failing[request.URL.Path] = true
	} else {
		delete(r.failing, request.URL.Path)
	}
	switch {
	case before == 0 && err != nil:
		r.log.Error("the API server is unreachable", "error", err)
	case before > 0 && len(r.failing) == 0:
		r.log.Info("the API server is reachable again")
	}
	return response, err
}

func (r *reachability) isFailing() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.failing) > 0
}
