package oidc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

// Trust is a policy's identity providers, with their secrets read.
type Trust []provider

type provider struct {
	policy.Provider
	endpoint  keyEndpoint
	transport http.RoundTripper
}

// keyEndpoint is where keys come from. Providers with the same one share them.
type keyEndpoint struct {
	issuer, jwksURL, ca string
	caMissing           bool
}

// ReadTrust starts nothing, and uses no network. It returns every provider even with an error, because a client whose token is
// rejected does not retry. A provider whose ca is missing is treated as one that does not answer.
func ReadTrust(specs map[string]*api.IdentityProvider, read secret.Reader) (trust Trust, errs error) {
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		spec := specs[name]
		p := provider{
			Provider: policy.ProviderOf(name, spec),
			endpoint: keyEndpoint{issuer: spec.GetIssuer(), jwksURL: spec.GetJwksUrl()},
		}
		var err error
		if spec.GetCa() != nil {
			p.endpoint.ca, err = read(spec.GetCa())
		}
		if err == nil {
			p.transport, err = newTransport(p.endpoint.ca)
		}
		if err != nil {
			err = fmt.Errorf("the ca of identity provider %q: %w", name, err)
			p.endpoint.caMissing, p.transport = true, failingTransport{err}
		}
		trust = append(trust, p)
		errs = errors.Join(errs, err)
	}
	return trust, errs
}

// Inspect fetches the providers' keys once, as a gateway would, and counts those that it could use.
func (t Trust) Inspect(ctx context.Context) (keys int, err error) {
	for _, p := range t {
		found, _, fetchErr := p.endpoint.fetch(ctx, newClient(p.transport))
		keys += len(found)
		err = errors.Join(err, fetchErr)
	}
	return keys, err
}
