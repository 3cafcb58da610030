package fleet

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/controlplaneconn"
)

// ErrNotFound says that the control plane does not know what a request names.
var ErrNotFound = errors.New("not found")

// Client is an operator's client of a control plane. Its calls share one connection, which the first call opens.
type Client struct {
	address string
	conn    *grpc.ClientConn
}

var _ admin.Service = (*Client)(nil)

// NewClient returns a client of the control plane at host:port.
func NewClient(address string, operator certs.Files) (*Client, error) {
	config, err := operator.ClientTLS()
	if err != nil {
		return nil, err
	}
	conn, err := controlplaneconn.Dial(address, config)
	if err != nil {
		return nil, err
	}
	return &Client{address, conn}, nil
}

// Close ends the connection.
func (c *Client) Close() { _ = c.conn.Close() }

// Status returns the state of the control plane and its gateways.
func (c *Client) Status(ctx context.Context, request *api.StatusRequest) (*api.StatusResponse, error) {
	return call(ctx, c, api.NewFleetServiceClient, api.FleetServiceClient.Status, request)
}

// Topology asks how the fleet's brokers are placed.
func (c *Client) Topology(ctx context.Context, request *api.TopologyRequest) (*api.TopologyResponse, error) {
	return call(ctx, c, api.NewTopologyServiceClient, api.TopologyServiceClient.Topology, request)
}

// Clients implements [admin.Service].
func (c *Client) Clients(ctx context.Context, request *api.ClientsRequest) (*api.ClientsResponse, error) {
	return call(ctx, c, api.NewAdminServiceClient, api.AdminServiceClient.Clients, request)
}

// Kick implements [admin.Service].
func (c *Client) Kick(ctx context.Context, request *api.KickRequest) (*api.KickResponse, error) {
	return call(ctx, c, api.NewAdminServiceClient, api.AdminServiceClient.Kick, request)
}

// Unlock implements [admin.Service].
func (c *Client) Unlock(ctx context.Context, request *api.UnlockRequest) (*api.UnlockResponse, error) {
	return call(ctx, c, api.NewAdminServiceClient, api.AdminServiceClient.Unlock, request)
}

// Trace implements [admin.Service].
func (c *Client) Trace(ctx context.Context, request *api.TraceRequest) (*api.TraceResponse, error) {
	return call(ctx, c, api.NewAdminServiceClient, api.AdminServiceClient.Trace, request)
}

// Forget has this control plane drop gateways that are no longer connected.
func (c *Client) Forget(ctx context.Context, request *api.ForgetRequest) (*api.ForgetResponse, error) {
	return call(ctx, c, api.NewFleetServiceClient, api.FleetServiceClient.Forget, request)
}

// Link asks for a link to this control plane's console.
func (c *Client) Link(ctx context.Context, request *api.LinkRequest) (*api.LinkResponse, error) {
	return call(ctx, c, api.NewConsoleServiceClient, api.ConsoleServiceClient.Link, request)
}

func call[Service, Request, M any](
	ctx context.Context, c *Client, open func(grpc.ClientConnInterface) Service,
	method func(Service, context.Context, Request, ...grpc.CallOption) (*M, error), request Request,
) (*M, error) {
	response, err := method(open(c.conn), ctx, request)
	switch outcome := status.Convert(err); outcome.Code() {
	case codes.OK:
		return response, nil
	case codes.Unavailable, codes.DeadlineExceeded:
		return nil, fmt.Errorf("no control plane answers at %s: %s\nIs it running, and is the certificate from its authority? Any other control plane will do", c.address, outcome.Message())
	case codes.NotFound:
		return nil, fmt.Errorf("%w: %s", ErrNotFound, outcome.Message())
	default:
		return nil, errors.New(outcome.Message())
	}
}
