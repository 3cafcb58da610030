package gateway

import (
	"context"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

// Inspect reads a cluster's metadata once, as a gateway would.
func Inspect(ctx context.Context, spec *api.Cluster) (*policy.Cluster, error) {
	access, err := directory.NewAccess(spec, secret.Read)
	if err != nil {
		return nil, err
	}
	return directory.Inspect(ctx, access)
}

// InspectProvider fetches a provider's keys once, as a gateway would, and counts those that it could use.
func InspectProvider(ctx context.Context, name string, spec *api.IdentityProvider) (keys int, err error) {
	trust, err := oidc.ReadTrust(map[string]*api.IdentityProvider{name: spec}, secret.Read)
	if err != nil {
		return 0, err
	}
	return trust.Inspect(ctx)
}
