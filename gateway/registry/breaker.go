package registry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Confluent Cloud allows 75 reads a second to all of a registry's users together.
	callsPerSecond = 10
	callBurst      = 50

	callTimeout = 5 * time.Second
	maxBody     = 4 << 20

	firstBackoff  = time.Second
	maxBackoff    = 16 * time.Second
	maxRetryAfter = 5 * time.Minute
)

// outageError is a failure of the whole registry, as opposed to its answer about one subject.
type outageError struct{ error }

// breaker is a rate limit and a circuit breaker for all of one process's calls to a registry.
type breaker struct {
	limiter *rate.Limiter

	mutex        sync.Mutex
	failures     int
	cause        *outageError
	backoffUntil time.Time
}

func newBreaker() *breaker {
	return &breaker{limiter: rate.NewLimiter(callsPerSecond, callBurst)}
}

// remainingBackoff returns how much longer calls are blocked, and why. The error is nil if calls are allowed.
func (g *breaker) remainingBackoff() (time.Duration, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if left := time.Until(g.backoffUntil); left > 0 {
		return left, g.cause
	}
	return 0, nil
}

func (g *breaker) wait(ctx context.Context) error {
	if _, err := g.remainingBackoff(); err != nil {
		return err
	}
	if err := g.limiter.Wait(ctx); err != nil {
		return err
	}
	_, err := g.remainingBackoff()
	return err
}

func (g *breaker) recordFailure(cause error, atLeast time.Duration) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	left := time.Until(g.backoffUntil)
	if left <= 0 { // calls that fail together count once
		g.failures++
		left = backoff(g.failures)
	}
	g.cause = &outageError{cause}
	g.backoffUntil = time.Now().Add(max(left, atLeast))
	return g.cause
}

func (g *breaker) recordSuccess() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.failures = 0
}

// limitedTransport sends calls through a breaker, and limits their duration and the size of their responses.
type limitedTransport struct {
	breaker   *breaker
	transport http.RoundTripper
}

func (g limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.breaker.wait(request.Context()); err != nil {
		return nil, err
	}
	response, body, err := g.call(request)
	switch {
	case request.Context().Err() != nil:
		return nil, request.Context().Err()
	case err != nil:
		return nil, g.breaker.recordFailure(fmt.Errorf("the registry cannot be reached: %w", err), 0)
	case response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError:
		return nil, g.breaker.recordFailure(fmt.Errorf("the registry answers with status %d", response.StatusCode), retryAfter(response.Header))
	case len(body) > maxBody:
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxBody>>20)
	}
	g.breaker.recordSuccess()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (g limitedTransport) call(request *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(request.Context(), callTimeout)
	defer cancel()
	response, err := g.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	return response, body, err
}

func retryAfter(header http.Header) time.Duration {
	written := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(written, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(written); err == nil {
		return min(time.Until(date), maxRetryAfter)
	}
	return 0
}

// backoff doubles with each failure in a row.
func backoff(failures int) time.Duration {
	wait := firstBackoff
	for ; failures > 1 && wait < maxBackoff; failures-- {
		wait *= 2
	}
	return jitter(wait)
}

// jitter takes off up to a quarter, so that gateways which started together drift apart.
func jitter(wait time.Duration) time.Duration {
	return wait - rand.N(wait/4)
}
