package registry

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/secret"
)

// credentials are what the gateway sends in a call's headers. At most one of a key, a token and a grant is set.
type credentials struct {
	key, secret string
	grant       *oidc.Identity
	// token is the configured one, or the last that the grant gave.
	token atomic.Pointer[string]
	// Confluent Cloud wants these beside a token.
	logicalCluster, identityPool string
}

func readCredentials(spec *api.Registry, secrets *secret.Bundle) (*credentials, error) {
	c := &credentials{
		key: secrets.Read("apiKey", spec.GetApiKey()), secret: secrets.Read("apiSecret", spec.GetApiSecret()),
		logicalCluster: spec.GetLogicalCluster(), identityPool: spec.GetIdentityPoolId(),
	}
	if spec.GetBearerToken() != nil {
		c.token.Store(new(secrets.Read("bearerToken", spec.GetBearerToken())))
	}
	if oauth := spec.GetOauth(); oauth != nil {
		grant, err := oidc.NewGrant(oauth, secrets.Read("oauth.clientSecret", oauth.GetClientSecret()), secrets.Read("oauth.ca", oauth.GetCa()))
		if err != nil {
			return nil, err
		}
		c.grant = oidc.NewIdentity(grant, nil)
	}
	return c, nil
}

// renew fetches a new OAuth token if the last one is about to expire.
func (c *credentials) renew(ctx context.Context) error {
	if c.grant == nil {
		return nil
	}
	token, err := c.grant.Token(ctx)
	if err != nil {
		return fmt.Errorf("cannot get a token for the registry: %w", err)
	}
	c.token.Store(&token)
	return nil
}

func (c *credentials) addTo(request *http.Request) {
	if c.key != "" {
		request.SetBasicAuth(c.key, c.secret)
	}
	if token := c.token.Load(); token != nil {
		request.Header.Set("Authorization", "Bearer "+*token)
	}
	if c.logicalCluster != "" {
		request.Header.Set("Target-Sr-Cluster", c.logicalCluster)
	}
	if c.identityPool != "" {
		request.Header.Set("Confluent-Identity-Pool-Id", c.identityPool)
	}
}

// settings names the settings to check when the registry denies access.
func (c *credentials) settings() string {
	switch {
	case c.key != "":
		return "apiKey and apiSecret"
	case c.grant != nil:
		return "oauth"
	case c.token.Load() != nil:
		return "bearerToken"
	}
	return "its credentials"
}

// redact removes the credentials from a text, since a server may repeat what it was sent.
func (c *credentials) redact(text string) string {
	const hidden = "[hidden]"
	if token := c.token.Load(); token != nil {
		return strings.ReplaceAll(text, *token, hidden)
	}
	if c.key == "" {
		return text
	}
	basic := base64.StdEncoding.EncodeToString([]byte(c.key + ":" + c.secret))
	return strings.NewReplacer(basic, hidden, c.secret, hidden, c.key, hidden).Replace(text)
}
