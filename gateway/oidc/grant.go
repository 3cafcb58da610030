package oidc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/headgate/headgate/api"
)

// unknownLifetime is assumed for a token that does not say when it expires.
const unknownLifetime = 2 * time.Minute

// Grant gets tokens by OAuth's client credentials grant.
type Grant struct {
	config clientcredentials.Config
	client *http.Client
}

// NewGrant takes the values of spec's secrets.
func NewGrant(spec *api.ClientCredentials, clientSecret, ca string) (*Grant, error) {
	transport, err := newTransport(ca)
	if err != nil {
		return nil, fmt.Errorf("oauth.ca: %w", err)
	}
	config := clientcredentials.Config{
		TokenURL: spec.GetTokenUrl(), ClientID: spec.GetClientId(), ClientSecret: clientSecret, Scopes: strings.Fields(spec.GetScope()),
	}
	if spec.GetAudience() != "" {
		config.EndpointParams = url.Values{"audience": {spec.GetAudience()}}
	}
	return &Grant{config: config, client: newClient(transport)}, nil
}

// Token implements [TokenSource].
func (g *Grant) Token(ctx context.Context) (string, time.Time, error) {
	token, err := g.config.Token(context.WithValue(ctx, oauth2.HTTPClient, g.client))
	if err != nil {
		return "", time.Time{}, g.withoutBody(err)
	}
	return token.AccessToken, expiryOf(token), nil
}

// withoutBody removes the provider's response from an error, because the response may repeat the secret.
func (g *Grant) withoutBody(err error) error {
	var rejection *oauth2.RetrieveError
	if !errors.As(err, &rejection) {
		return err
	}
	code := strings.ReplaceAll(rejection.ErrorCode, g.config.ClientSecret, "")
	return fmt.Errorf("%s answers with status %d and error %.40q", g.config.TokenURL, rejection.Response.StatusCode, code)
}

// expiryOf prefers the provider's expires_in, which clock skew does not affect.
func expiryOf(token *oauth2.Token) time.Time {
	if !token.Expiry.IsZero() {
		return token.Expiry
	}
	var claims jwt.Claims
	if parsed, err := jwt.ParseSigned(token.AccessToken, algorithms); err == nil && parsed.UnsafeClaimsWithoutVerification(&claims) == nil && claims.Expiry != nil {
		return claims.Expiry.Time()
	}
	return time.Now().Add(unknownLifetime)
}
