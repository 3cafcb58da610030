package oidc

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/headgate/headgate/gateway/internal/refresh"
)

const (
	// minFetchGap is the minimum time between the starts of two fetches, whatever clients send. Added to fetchTimeout, it
	// is less than the time that a connection allows for checking a token.
	minFetchGap = 5 * time.Second
	// retryInterval is the time between failed fetches while no token is waiting.
	retryInterval = 30 * time.Second
	// maxWaiting limits the tokens that wait for one fetch.
	maxWaiting = 1024
)

var (
	errTooManyWaiting = errors.New("too many tokens are waiting for them")
	// ErrStopped is wrapped by the error for a token whose provider was replaced before the token could be verified.
	ErrStopped = errors.New("the policy no longer has this provider")
)

// keySource keeps the signing keys of one endpoint up to date.
type keySource struct {
	endpoint     keyEndpoint
	client       *http.Client
	log          *slog.Logger
	onWithdrawal func()
	loop         *refresh.Loop

	latest atomic.Pointer[fetchResult]
	// published is nil until a fetch has succeeded.
	published atomic.Pointer[keySet]
	// lifetime is how long the provider lets its keys be cached. Only the loop uses it.
	lifetime time.Duration

	// The keyring's mutex guards these.
	users int
	stop  context.CancelFunc
}

// fetchResult is the result of one fetch. After a failure it still has the keys of the last success.
type fetchResult struct {
	number int // zero before the first fetch
	keys   []jose.JSONWebKey
	err    error
}

func newKeySource(p provider, log *slog.Logger, onWithdrawal func()) *keySource {
	s := &keySource{endpoint: p.endpoint, client: newClient(p.transport), log: log.With("issuer", p.Issuer), onWithdrawal: onWithdrawal}
	s.latest.Store(&fetchResult{})
	s.loop = refresh.New(refresh.Config{Refresh: s.fetch, Log: s.logResult, Next: s.schedule, MaxWaiters: maxWaiting})
	return s
}

func (s *keySource) fetch(ctx context.Context, number int) error {
	keys, lifetime, err := s.endpoint.fetch(ctx, s.client)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		s.latest.Store(&fetchResult{number: number, keys: s.latest.Load().keys, err: err})
		return err
	}
	s.lifetime = lifetime
	withdrawn := s.publish(keys)
	if withdrawn {
		s.onWithdrawal()
	}
	s.latest.Store(&fetchResult{number: number, keys: keys})
	return nil
}

func (s *keySource) schedule(last refresh.Result) refresh.Schedule {
	interval := s.lifetime
	if last.Err != nil {
		interval = retryInterval
	}
	return refresh.Schedule{Earliest: last.Started.Add(minFetchGap), Due: last.Started.Add(interval)}
}

func (s *keySource) logResult(result refresh.Result) {
	keys := len(s.latest.Load().keys)
	switch {
	case !result.LogOutage:
	case result.Err == nil:
		s.log.Info("reached the identity provider", "keys", keys)
	case keys > 0:
		s.log.Warn("cannot fetch the identity provider's keys; the last ones stay in use", "error", result.Err)
	default:
		s.log.Error("cannot fetch the identity provider's keys; its clients will retry", "error", result.Err)
	}
}
