package oidc

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/headgate/headgate/gateway/internal/background"
	"github.com/headgate/headgate/internal/safe"
)

const (
	// minFetchGap is the least time between the starts of two fetches, whatever clients send. With fetchTimeout it stays
	// under the time that a connection gives a token's check.
	minFetchGap = 5 * time.Second
	// retryInterval is the time between fetches that fail, while no token waits for one.
	retryInterval = 30 * time.Second
	// maxWaiting bounds the tokens that wait for one origin's next fetch.
	maxWaiting = 1024
)

var (
	errTooManyWaiting   = errors.New("too many tokens are waiting for them")
	errOvertaken = errors.New("there is a newer outcome already")
	// ErrStopped is wrapped by the verdict on a token whose provider was replaced before it could be judged.
	ErrStopped = errors.New("the policy no longer has this provider")
)

// keySource keeps one origin's keys current.
type keySource struct {
	endpoint keyEndpoint
	client *http.Client
	log    *slog.Logger
	wanted chan struct{}
	// published is nil until a fetch has succeeded.
	published    atomic.Pointer[keySet]
	onWithdrawal func()

	// The keyring's mutex guards these.
	users int
	stop  context.CancelFunc

	mutex   sync.Mutex
	begun   int // fetches
	latest  outcome
	waiting []func()
	stopped bool
}

// outcome is how things stood after a fetch. One that failed has the keys of the one before.
type outcome struct {
	fetch int
	keys  []jose.JSONWebKey
	err   error
}

func (s *keySource) state() (latest outcome, begun int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.latest, s.begun
}

// await asks for a fetch, and calls then when there is an outcome after seen.
func (s *keySource) await(seen outcome, then func()) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.stopped:
		return ErrStopped
	case s.latest.fetch != seen.fetch:
		return errOvertaken
	case len(s.waiting) == maxWaiting:
		return errTooManyWaiting
	}
	s.waiting = append(s.waiting, then)
	if s.begun == seen.fetch { // a fetch under way may well bring what is wanted
		select {
		case s.wanted <- struct{}{}:
		default:
		}
	}
	return nil
}

func (s *keySource) run(ctx context.Context) {
	defer s.change(func() { s.stopped = true })
	safe.Loop(ctx, func() { s.follow(ctx) })
}

func (s *keySource) follow(ctx context.Context) {
	var trouble background.Outage
	for {
		began := time.Now()
		s.begin()
		keys, lifetime, err := s.endpoint.fetch(ctx, s.client)
		if ctx.Err() != nil {
			return
		}
		if err == nil && s.publish(keys) {
			s.onWithdrawal()
		}
		s.change(func() {
			s.latest.fetch, s.latest.err = s.begun, err
			if err == nil {
				s.latest.keys = keys
			}
		})
		s.tell(trouble.News(err), err)
		if err != nil {
			lifetime = retryInterval
		}
		if !background.Pause(ctx, minFetchGap-time.Since(began), nil) || !background.Pause(ctx, lifetime-time.Since(began), s.wanted) {
			return
		}
	}
}

func (s *keySource) begin() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.begun++
	select {
	case <-s.wanted:
	default:
	}
}

// change makes a change, and then tells those that wait.
func (s *keySource) change(apply func()) {
	waiting := s.applyLocked(apply)
	for _, then := range waiting {
		then()
	}
}

func (s *keySource) tell(news bool, err error) {
	switch latest, _ := s.state(); {
	case !news:
	case err == nil:
		s.log.Info("reached the identity provider", "keys", len(latest.keys))
	case len(latest.keys) > 0:
		s.log.Warn("cannot fetch the identity provider's keys; the last ones stay in use", "error", err)
	default:
		s.log.Error("cannot fetch the identity provider's keys; its clients will retry", "error", err)
	}
}

func (s *keySource) applyLocked(apply func()) (waiting []func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	apply()
	waiting, s.waiting = s.waiting, nil
	return waiting
}
