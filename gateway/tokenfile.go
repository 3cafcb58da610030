package gateway

import (
	"crypto/rand"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

const tokenPollInterval = time.Second

// tokenFile reloads the admin token of a gateway that runs from a rendered file. Other gateways get it from a control plane.
type tokenFile struct {
	gateway         *Gateway
	unreadableSince time.Time // zero while it can be read
	revoked         bool
}

func (f *tokenFile) refresh() {
	g, settings := f.gateway, f.gateway.ownAdminSettings()
	if settings.GetToken().GetFile() == "" {
		return
	}
	token, err := readToken(settings, secret.Read)
	switch {
	case err == nil:
		f.unreadableSince, f.revoked = time.Time{}, false
		g.operations.token.Store(&token)
	case f.unreadableSince.IsZero():
		f.unreadableSince = time.Now()
	case !f.revoked && time.Since(f.unreadableSince) >= secret.RevokeAfter:
		f.revoked = true
		g.operations.token.Store(new(rand.Text())) // Having none would turn the check off.
		g.log.Error("the admin token is revoked until it can be read", "error", err)
	}
}

// ownAdminSettings is nil unless the gateway reads its secrets itself.
func (g *Gateway) ownAdminSettings() *api.Admin {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.membership != nil {
		return nil
	}
	return g.operations.settings.GetAdmin()
}
