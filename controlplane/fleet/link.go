package fleet

import (
	"context"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

// ServeLink lets operators ask for a link to this control plane's console. It must be called before Serve.
func (f *Fleet) ServeLink(console api.ConsoleServiceServer) {
	api.RegisterConsoleServiceServer(f.server, linkService{f, console})
}

type linkService struct {
	fleet   *Fleet
	console api.ConsoleServiceServer
}

func (s linkService) Link(ctx context.Context, request *api.LinkRequest) (*api.LinkResponse, error) {
	operator, err := requireRole(ctx, certs.Operator)
	if err != nil {
		return nil, err
	}
	s.fleet.log.Info("an operator has asked for the console's link", "operator", operator.String())
	return s.console.Link(ctx, request)
}
