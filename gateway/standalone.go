package gateway

import (
	"context"
	"net/http"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

var errNoConsole = &admin.Refusal{
	Status: http.StatusNotFound, Reason: "no_console",
	Message: "this gateway has no console of its own; open the admin address of a control plane, or start it with `headgate run -c`",
}

// consolePage asks the gateway's own control plane to render the page, because only that knows the whole configuration.
func (g *Gateway) consolePage(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	if err := g.checkConsole(); err != nil {
		return nil, err
	}
	return g.joined().streams.Page(ctx, request)
}

func (g *Gateway) checkConsole() error {
	if m := g.joined(); m == nil || !m.join.GetStandalone() {
		return errNoConsole
	}
	return nil
}

// controlPlaneStatus is nil unless the gateway has a control plane of its own, whose metrics nobody else serves.
func (g *Gateway) controlPlaneStatus() *api.ControlPlaneStatus {
	if m := g.joined(); m != nil && m.join.GetStandalone() {
		return m.streams.ConfigStatus(g.ctx)
	}
	return nil
}
