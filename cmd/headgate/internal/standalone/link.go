package standalone

import (
	"context"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

const linkTimeout = 5 * time.Second

// Link asks a gateway from [Start] for the link to its console.
func (g *Gateway) Link(ctx context.Context) (*api.LinkResponse, error) {
	socket, err := admin.FindSocket(g.Group.Policies())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	return admin.OverSocket(socket).Link(ctx, &api.LinkRequest{})
}
