package fleet

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/console"
)

// consoleTimeout is how long one gateway can delay a page. It is long enough for a gateway that has lost another control plane to
// report that.
const consoleTimeout = 2500 * time.Millisecond

var errNotStandalone = status.Error(codes.PermissionDenied, "information about the whole fleet is available only on its control planes")

// Console renders the pages of the whole fleet. The caller must authenticate readers. The flags go into the commands that the
// pages show.
func (f *Fleet) Console(flags ...string) admin.Console {
	return console.New(consoleSource{f}, flags...).Page
}

// ServeConsoleToGateway lets gateways ask for the console's pages and the configuration's status. It is for a control plane that
// has one gateway, and must be called before Serve.
func (f *Fleet) ServeConsoleToGateway(flags ...string) { f.standaloneConsole = f.Console(flags...) }

func (s gatewayService) Page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	if s.standaloneConsole == nil {
		return nil, errNotStandalone
	}
	return s.standaloneConsole(ctx, request)
}

// Standing returns the configuration's status. The method's name is part of the wire protocol.
func (s gatewayService) Standing(context.Context, *api.ConfigStatusRequest) (*api.ConfigStatusResponse, error) {
	if s.standaloneConsole == nil {
		return nil, errNotStandalone
	}
	return &api.ConfigStatusResponse{ControlPlane: s.ownStatus()}, nil
}

// consoleSource implements [console.Source].
type consoleSource struct{ fleet *Fleet }

func (v consoleSource) Config() *config.Config {
	loaded, _ := v.fleet.server.Config()
	return loaded
}

func (v consoleSource) Status(ctx context.Context) *api.StatusResponse {
	replies := v.fleet.listGatewaysWithGone("")
	sendToAll(ctx, replies, reportCommand(), consoleTimeout)
	return v.fleet.statusFrom(replies)
}

func (v consoleSource) Activity(ctx context.Context, request *api.ActivityRequest) (reports []console.Report) {
	replies := v.fleet.listGateways("")
	sendToAll(ctx, replies, &api.Command{Request: &api.Command_Activity{Activity: request}}, consoleTimeout)
	for _, r := range replies {
		reports = append(reports, console.Report{Gateway: r.id, Group: r.group, Activity: r.result.GetActivity()})
	}
	return reports
}
