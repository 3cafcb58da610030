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

	"github.com/headgate/headgate/gateway/internal/background"
	"github.com/headgate/headgate/policy"
)

const (
	// The wait before the next fetch is half of what the token has left, within these bounds.
	minRenewalInterval = time.Second
	maxRenewalInterval  = time.Hour
)

// TokenSource gets the gateway a new token. Its errors hold no secret.
type TokenSource interface {
	Token(context.Context) (token string, expires time.Time, err error)
}

// Identity is the gateway's own sign-in to a cluster by OAUTHBEARER. As a [sasl.Mechanism] it never blocks: it hands
// out the token that [Identity.Fetch] or [Identity.Renew] last got.
type Identity struct {
	source     TokenSource
	extensions map[string]string
	cached       atomic.Pointer[cachedToken]
}

// cachedToken is the last token, and why there is none newer.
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

// Renew follows a first Fetch, and keeps the token fresh until ctx ends. It fetches at half of a token's life, so there
// is a new one before any connection renews its sign-in.
func (i *Identity) Renew(ctx context.Context, log *slog.Logger) {
	var trouble background.Outage
	for failures := 0; ; i.Fetch(ctx) {
		last := i.cached.Load()
		wait := min(max(time.Until(last.expires)/2, minRenewalInterval), maxRenewalInterval)
		if last.err == nil {
			failures = 0
		} else {
			failures++
			wait = min(time.Duration(failures)*minRenewalInterval, minFetchGap)
		}
		switch {
		case ctx.Err() != nil || !trouble.News(last.err):
		case last.err != nil:
			log.Warn("cannot get a new token for the cluster", "error", last.err)
		default:
			log.Info("got a new token for the cluster")
		}
		if !background.Pause(ctx, wait, nil) {
			return
		}
	}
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
	_ = json.Unmarshal(message, &rejection) // it is a refusal, readable or not
	return false, nil, fmt.Errorf("the broker refuses the gateway's token with status %.40q; check its issuer, audience and scope", rejection.Status)
}
