package testbed

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// Audience is that of every token that a provider issues.
const Audience = "kafka"

// Provider is an OpenID provider. It gives a token to any client id whose secret is Password of that id.
type Provider struct {
	// Issuer is its URL.
	Issuer string

	t        T
	lifetime time.Duration

	mutex sync.Mutex
	// keys are published, and the last one signs.
	keys     []jose.JSONWebKey
	down     bool
	requests map[string]int
	// wantsAudience makes the provider refuse a token request that has no audience.
	wantsAudience bool
}

// The paths of a provider's keys and tokens. A query such as ?lifetime=15s sets the token's lifetime.
const (
	KeysPath  = "/keys"
	TokenPath = "/token"
)

// NewProvider returns a provider that listens nowhere, and whose tokens last that long.
func NewProvider(t T, issuer string, lifetime time.Duration) *Provider {
	t.Helper()
	p := &Provider{Issuer: issuer, t: t, lifetime: lifetime, requests: map[string]int{}}
	p.Rotate()
	return p
}

// StartProvider serves a provider on loopback, with TLS unless authority is nil.
func StartProvider(t T, authority *Authority, lifetime time.Duration) *Provider {
	t.Helper()
	p := NewProvider(t, "", lifetime)
	server := httptest.NewUnstartedServer(p)
	t.Cleanup(server.Close)
	if authority == nil {
		p.Issuer = "http://" + server.Listener.Addr().String()
		server.Start()
	} else {
		p.Issuer = "https://" + server.Listener.Addr().String()
		server.TLS = authority.TLS("127.0.0.1")
		server.StartTLS()
	}
	return p
}

// Settings returns the provider's settings for a gateway's configuration.
func (p *Provider) Settings() Object { return Object{"issuer": p.Issuer, "audience": Audience} }

// SASL returns the settings with which a gateway authenticates to a cluster with the provider's tokens.
func (p *Provider) SASL(client string) Object {
	grant := Object{"tokenUrl": p.Issuer + TokenPath, "clientId": client, "clientSecret": Secret(p.t, Password(client))}
	return Object{"mechanism": OAuthBearer, "oauth": grant}
}

// Option makes a franz-go client authenticate with a new token for the subject each time.
func (p *Provider) Option(subject string) kgo.Opt {
	return kgo.SASL(oauth.Oauth(func(context.Context) (oauth.Auth, error) { return oauth.Auth{Token: p.Token(subject)}, nil }))
}

// Rotate publishes a new key, and signs with it from now on.
func (p *Provider) Rotate() {
	p.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Must(p.t, err)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.keys = append(p.keys, jose.JSONWebKey{Key: key, KeyID: rand.Text(), Use: "sig", Algorithm: string(jose.RS256)})
}

// Withdraw stops publishing the oldest key.
func (p *Provider) Withdraw() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.keys = p.keys[1:]
}

// SetDown has every request fail, or succeed again.
func (p *Provider) SetDown(down bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.down = down
}

// RequireAudience has the provider refuse a request for a token that does not name [Audience], as Auth0 does.
func (p *Provider) RequireAudience() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.wantsAudience = true
}

// Requests counts the requests for a path, or all requests if path is empty.
func (p *Provider) Requests(path string) int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.requests[path]
}

// Claims returns the claims of a valid token for a subject.
func (p *Provider) Claims(subject string) Object {
	now := time.Now()
	return Object{"iss": p.Issuer, "aud": Audience, "sub": subject, "iat": now.Unix(), "exp": now.Add(p.lifetime).Unix()}
}

// Token returns a valid token for a subject.
func (p *Provider) Token(subject string) string { return p.Sign(p.Claims(subject)) }

// Sign returns a token with any claims.
func (p *Provider) Sign(claims Object) string {
	p.mutex.Lock()
	key := p.keys[len(p.keys)-1]
	p.mutex.Unlock()
	return SignToken(p.t, jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil, claims)
}

// SignToken returns a token that any key has signed.
func SignToken(t T, key jose.SigningKey, options *jose.SignerOptions, claims Object) string {
	t.Helper()
	signer, err := jose.NewSigner(key, options)
	Must(t, err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	Must(t, err)
	return token
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := p.respond(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (p *Provider) respond(r *http.Request) (status int, body any) {
	p.mutex.Lock()
	p.requests[""]++
	p.requests[r.URL.Path]++
	down := p.down
	wantsAudience := p.wantsAudience
	p.mutex.Unlock()

	if down {
		return http.StatusServiceUnavailable, Object{}
	}
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		return http.StatusOK, Object{"issuer": p.Issuer, "jwks_uri": p.Issuer + KeysPath}
	case KeysPath:
		return http.StatusOK, p.publicKeys()
	case TokenPath:
		return p.issueToken(r, wantsAudience)
	default:
		return http.StatusNotFound, Object{}
	}
}

func (p *Provider) publicKeys() jose.JSONWebKeySet {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	published := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	for _, key := range p.keys {
		published.Keys = append(published.Keys, key.Public())
	}
	return published
}

func (p *Provider) issueToken(r *http.Request, wantsAudience bool) (status int, body Object) {
	client, secret, _ := r.BasicAuth()
	if secret != Password(client) || r.FormValue("grant_type") != "client_credentials" {
		// The response repeats the secret, as a careless provider's might.
		return http.StatusUnauthorized, Object{"error": "invalid_client", "error_description": secret + r.FormValue("client_secret")}
	}
	if wantsAudience && r.PostFormValue("audience") != Audience {
		return http.StatusForbidden, Object{"error": "access_denied"}
	}
	claims := p.Claims(client)
	lifetime := p.lifetime
	if asked, err := time.ParseDuration(r.FormValue("lifetime")); err == nil {
		claims["exp"] = time.Now().Add(asked).Unix()
		lifetime = asked
	}
	return http.StatusOK, Object{"access_token": p.Sign(claims), "token_type": "Bearer", "expires_in": int(lifetime.Seconds())}
}
