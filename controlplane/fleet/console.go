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

// glanceTimeout is how long a gateway can hold up a page. It leaves one that has lost a control plane time to say so.
const glanceTimeout = 2500 * time.Millisecond

var errNotLent = status.Error(codes.PermissionDenied, "information about the whole fleet is available only on its control planes")

// Console draws the whole fleet. Whoever serves it decides who may look. The flags go into the commands that it shows.
func (f *Fleet) Console(flags ...string) admin.Console { return console.New(view{f}, flags...).Page }

// ServeConsoleToGateway lets gateways ask for the console's pages, and how the configuration stands. It is for a control plane that
// has one gateway, and comes before Serve.
func (f *Fleet) ServeConsoleToGateway(flags ...string) { f.lent = f.Console(flags...) }

func (s lineService) Page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	if s.lent == nil {
		return nil, errNotLent
	}
	return s.lent(ctx, request)
}

func (s lineService) Standing(context.Context, *api.ConfigStatusRequest) (*api.ConfigStatusResponse, error) {
	if s.lent == nil {
		return nil, errNotLent
	}
	return &api.ConfigStatusResponse{ControlPlane: s.ownStatus()}, nil
}

// view is the fleet as its console sees it.
type view struct{ fleet *Fleet }

func (v view) Config() *config.Config {
	loaded, _ := v.fleet.server.Config()
	return loaded
}

func (v view) Status(ctx context.Context) *api.StatusResponse {
	replies := v.fleet.rollWithGone("")
	ask(ctx, replies, reportQuestion(), glanceTimeout)
	return v.fleet.statusFrom(replies)
}

func (v view) Activity(ctx context.Context, request *api.ActivityRequest) (reports []console.Report) {
	replies := v.fleet.roll("")
	ask(ctx, replies, &api.Command{Request: &api.Command_Activity{Activity: request}}, glanceTimeout)
	for _, r := range replies {
		reports = append(reports, console.Report{Gateway: r.id, Group: r.group, Activity: r.answer.GetActivity()})
	}
	return reports
}
