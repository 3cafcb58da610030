package oidc

import (
	"cmp"
	"context"
	"time"
)

// tokenMargin is how long a token must still last for [Identity.Token] to use it again.
const tokenMargin = time.Minute

// Token is for callers that may block, in place of [Identity.Renew]. It fetches a token unless the last is still good.
func (i *Identity) Token(ctx context.Context) (string, error) {
	if time.Until(i.cached.Load().expires) < tokenMargin {
		i.Fetch(ctx)
	}
	last := i.cached.Load()
	if !time.Now().Before(last.expires) {
		return "", cmp.Or(last.err, errExpired)
	}
	return last.token, nil
}
