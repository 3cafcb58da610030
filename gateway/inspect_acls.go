package gateway

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/internal/secret"
)

// InspectACLs asks a cluster what a gateway's user may do with the resources of those names.
func InspectACLs(ctx context.Context, spec *api.Cluster, names map[kmsg.ACLResourceType][]string) (map[kmsg.ACLResourceType]directory.Operations, error) {
	access, err := directory.NewAccess(spec, secret.Read)
	if err != nil {
		return nil, err
	}
	return directory.Authorized(ctx, access, names)
}
