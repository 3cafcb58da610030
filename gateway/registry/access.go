// Package registry follows schemas in Confluent-compatible registries, off the data path.
package registry

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/internal/secret"
)

const (
	maxHeaders = 64 << 10
	// idleTime lets one connection serve the calls of a look, and leaves none behind a policy that has gone.
	idleTime = 10 * time.Second
	// maxQuoted bounds how much of a registry's own words a fault repeats.
	maxQuoted = 500
)

// Access is how to reach one registry, with its secrets read.
type Access struct {
	tenant
	secret    string
	lag       time.Duration
	transport http.RoundTripper
}

// tenant tells registries apart. A host may serve several at one URL, each with ids of its own, and pick one by the key.
// The secret has no part in it, so that a new one loses nothing that is known.
type tenant struct{ url, key string }

// NewAccess starts nothing, and uses no network.
func NewAccess(spec *api.Registry, read secret.Reader) (*Access, error) {
	if problems := policy.CheckRegistry(spec); len(problems) > 0 {
		return nil, errors.New(problems[0].Message)
	}
	a := &Access{tenant: tenant{url: strings.TrimRight(spec.GetUrl(), "/")}, lag: policy.ReplicationLag(spec)}
	var err error
	if spec.GetApiKey() != nil {
		if a.key, err = read(spec.GetApiKey()); err != nil {
			return nil, fmt.Errorf("apiKey: %w", err)
		}
		if a.secret, err = read(spec.GetApiSecret()); err != nil {
			return nil, fmt.Errorf("apiSecret: %w", err)
		}
	}
	var ca string
	if spec.GetCa() != nil {
		if ca, err = read(spec.GetCa()); err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
	}
	config, err := secret.Trusting(ca)
	if err != nil {
		return nil, fmt.Errorf("ca: %w", err)
	}
	a.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, TLSHandshakeTimeout: callTimeout,
		IdleConnTimeout: idleTime, MaxResponseHeaderBytes: maxHeaders,
	}
	return a, nil
}

// String keeps the credentials out of whatever prints an Access.
func (a *Access) String() string { return a.url }

// client follows no redirect, which could lead the credentials to an address that nobody checked.
func (a *Access) client(through *gate) (*sr.Client, error) {
	options := []sr.ClientOpt{sr.URLs(a.url), sr.UserAgent("headgate"), sr.HTTPClient(&http.Client{
		Transport:     gated{through, a.transport},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
	if a.key != "" {
		options = append(options, sr.BasicAuth(a.key, a.secret))
	}
	return sr.NewClient(options...)
}

// scrub removes the credentials from a text, since a server may repeat what it was sent.
func (a *Access) scrub(text string) string {
	if a.key == "" {
		return text
	}
	const hidden = "[hidden]"
	basic := base64.StdEncoding.EncodeToString([]byte(a.key + ":" + a.secret))
	return strings.NewReplacer(basic, hidden, a.secret, hidden, a.key, hidden).Replace(text)
}

// explain puts a failed call into words that hold no secret.
func (a *Access) explain(err error) error {
	if trouble, ok := errors.AsType[*outage](err); ok {
		return errors.New(a.scrub(trouble.Error()))
	}
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	switch {
	case !ok:
		return errors.New(a.scrub(err.Error()))
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return fmt.Errorf("the registry denies the gateway, with status %d; check apiKey and apiSecret, and what they may do", refusal.StatusCode)
	case refusal.StatusCode < http.StatusBadRequest:
		return errors.New("the registry redirects, which the gateway does not follow; give its final address as url")
	case refusal.ErrorCode == 0:
		return fmt.Errorf("the answer has status %d, and does not seem to be a schema registry's; check url", refusal.StatusCode)
	default:
		return fmt.Errorf("the registry answers %.*q (code %d)", maxQuoted, a.scrub(refusal.Message), refusal.ErrorCode)
	}
}

// hasStatus reports whether a call was answered with that HTTP status.
func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && refusal.StatusCode == status
}

// isMissing tells the registry's own "not found" from that of some other server at its address.
func isMissing(err error) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && sr.IsNotFoundError(refusal.ErrorCode)
}
