package oidc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/headgate/headgate/gateway/internal/refresh"
	"github.com/headgate/headgate/policy"
)

const (
	// The wait before the next fetch is half of what the token has left, within these bounds.
	minRenewalInterval = time.Second
	maxRenewalInterval = time.Hour
)

// TokenSource gets the gateway a new token. Its errors hold no secret.
type TokenSource interface {
	Token(context.Context) (token string, expires time.Time, err error)
}

// Identity authenticates the gateway to a cluster with OAUTHBEARER. As a [sasl.Mechanism] it never blocks: it uses the token
// that [Identity.Fetch] or [Identity.Renew] last fetched.
type Identity struct {
	source     TokenSource
	extensions map[string]string
	cached     atomic.Pointer[cachedToken]
}

// cachedToken is the last token, and the error of the last fetch.
type cachedToken struct {
	token   string
	expires time.Time
	err     error
}

// NewIdentity starts nothing.
func NewIdentity(source TokenSource, extensions map[string]string) *Identity {
	i := &Identity{source: source, extensions: extensions}
	i.cached.Store(&cachedToken{err: errors.New("none has been asked for yet")})
	return i
}

// Fetch asks for a new token. If that fails the last one stays in use until it expires.
func (i *Identity) Fetch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	next := *i.cached.Load()
	token, expires, err := i.source.Token(ctx)
	next.err = err
	if err == nil {
		next.token, next.expires = token, expires
	}
	i.cached.Store(&next)
}

// Renew keeps the token fresh until ctx ends. Call it after a first Fetch. It fetches at half of a token's lifetime, so
// that there is a new token before any connection re-authenticates.
func (i *Identity) Renew(ctx context.Context, log *slog.Logger) {
	fetch := func(ctx context.Context, number int) error {
		if number > 1 { // The caller has done the first.
			i.Fetch(ctx)
		}
		return i.cached.Load().err
	}
	logResult := func(result refresh.Result) {
		switch {
		case !result.LogOutage:
		case result.Err != nil:
			log.Warn("cannot get a new token for the cluster", "error", result.Err)
		default:
			log.Info("got a new token for the cluster")
		}
	}
	refresh.New(refresh.Config{Refresh: fetch, Log: logResult, Next: i.schedule}).Run(ctx)
}

func (i *Identity) schedule(last refresh.Result) refresh.Schedule {
	if last.Err != nil {
		backoff := min(time.Duration(last.Failures)*minRenewalInterval, minFetchGap)
		return refresh.Schedule{Due: last.Ended.Add(backoff)}
	}
	half := time.Until(i.cached.Load().expires) / 2
	return refresh.Schedule{Due: last.Ended.Add(min(max(half, minRenewalInterval), maxRenewalInterval))}
}

// Name implements [sasl.Mechanism].
func (*Identity) Name() string { return policy.OAuthBearer }

// Authenticate implements [sasl.Mechanism].
func (i *Identity) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	last := i.cached.Load()
	if !time.Now().Before(last.expires) {
		return nil, nil, fmt.Errorf("the gateway has no token: %w", cmp.Or(last.err, errExpired))
	}
	_, first, err := oauth.Auth{Token: last.token, Extensions: i.extensions}.AsMechanism().Authenticate(ctx, host)
	return bearerSession{}, first, err
}

type bearerSession struct{}

// Challenge gets a message only from a broker that refuses the token.
func (bearerSession) Challenge(message []byte) (done bool, reply []byte, err error) {
	if len(message) == 0 {
		return true, nil, nil
	}
	var rejection struct{ Status string }
	_ = json.Unmarshal(message, &rejection) // the token was rejected, whether or not this parses
	return false, nil, fmt.Errorf("the broker refuses the gateway's token with status %.40q; check its issuer, audience and scope", rejection.Status)
}
