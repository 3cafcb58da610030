// Package registry keeps schemas from Confluent-compatible registries up to date, off the data path.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

const (
	maxHeaders = 64 << 10
	// idleTimeout lets one connection serve a whole refresh, and closes it soon after its policy is removed.
	idleTimeout = 10 * time.Second
	// maxQuoted limits how much of a registry's response an error quotes.
	maxQuoted = 500
)

// Access is how to reach one registry, with its secrets read.
type Access struct {
	tenant
	*credentials
	lag       time.Duration
	transport http.RoundTripper
}

// tenant identifies a registry. A host may serve several at one URL, each with its own ids, and choose one by the caller's
// credentials. Secrets that rotate are not part of it, so the cached schemas survive a rotation.
type tenant struct{ url, principal string }

// NewAccess starts nothing, and uses no network.
func NewAccess(spec *api.Registry, read secret.Reader) (*Access, error) {
	if problems := policy.CheckRegistry(spec); len(problems) > 0 {
		return nil, errors.New(problems[0].Message)
	}
	secrets := secret.NewBundle("the registry", read)
	config := secrets.TLS(&api.ClusterTls{Ca: spec.GetCa(), Cert: spec.GetCert(), Key: spec.GetKey()})
	c, err := readCredentials(spec, secrets)
	if err := cmp.Or(secrets.Err(), err); err != nil {
		return nil, err
	}
	caller := []string{c.key, c.logicalCluster, spec.GetOauth().GetTokenUrl(), spec.GetOauth().GetClientId(), spec.GetOauth().GetAudience()}
	for _, rotating := range []*api.Secret{spec.GetBearerToken(), spec.GetCert()} {
		if rotating != nil {
			caller = append(caller, secret.Name(rotating))
		}
	}
	return &Access{
		tenant: tenant{strings.TrimRight(spec.GetUrl(), "/"), fmt.Sprintf("%q", caller)}, credentials: c, lag: policy.ReplicationLag(spec),
		transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, TLSHandshakeTimeout: callTimeout,
			IdleConnTimeout: idleTimeout, MaxResponseHeaderBytes: maxHeaders,
		},
	}, nil
}

// String keeps the credentials out of whatever prints an Access.
func (a *Access) String() string { return a.url }

// client follows no redirect, which could lead the credentials to an address that nobody checked.
func (a *Access) client(ctx context.Context, limits *breaker) (*sr.Client, error) {
	if err := a.renew(ctx); err != nil {
		return nil, err
	}
	return sr.NewClient(sr.URLs(a.url), sr.UserAgent("headgate"), sr.PreReq(a.prepare), sr.HTTPClient(&http.Client{
		Transport:     limitedTransport{limits, a.transport},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
}

func (a *Access) prepare(request *http.Request) error {
	// Confluent Cloud gives a schema's GUID only to clients that say this, as Confluent's own do.
	request.Header.Set("Confluent-Accept-Unknown-Properties", "true")
	a.addTo(request)
	return nil
}

// describeError turns a failed call into an error that contains no secret.
func (a *Access) describeError(err error) error {
	if outage, ok := errors.AsType[*outageError](err); ok {
		return errors.New(a.redact(outage.Error()))
	}
	rejection, ok := errors.AsType[*sr.ResponseError](err)
	switch {
	case !ok:
		return errors.New(a.redact(err.Error()))
	case rejection.StatusCode == http.StatusUnauthorized || rejection.StatusCode == http.StatusForbidden:
		return fmt.Errorf("the registry denies the gateway, with status %d; check %s, and what the gateway may do there", rejection.StatusCode, a.settings())
	case rejection.StatusCode < http.StatusBadRequest:
		return errors.New("the registry redirects, which the gateway does not follow; give its final address as url")
	case rejection.ErrorCode == 0:
		return fmt.Errorf("the answer has status %d, and does not seem to be a schema registry's; check url", rejection.StatusCode)
	default:
		return fmt.Errorf("the registry answers %.*q (code %d)", maxQuoted, a.redact(rejection.Message), rejection.ErrorCode)
	}
}

// hasStatus reports whether a call was answered with that HTTP status.
func hasStatus(err error, status int) bool {
	rejection, ok := errors.AsType[*sr.ResponseError](err)
	return ok && rejection.StatusCode == status
}

// isMissing tells the registry's own "not found" from that of some other server at its address.
func isMissing(err error) bool {
	rejection, ok := errors.AsType[*sr.ResponseError](err)
	return ok && sr.IsNotFoundError(rejection.ErrorCode)
}
