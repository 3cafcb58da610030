package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
)

// maxResponse is large enough to list a million connections.
const maxResponse = 256 << 20

// Client calls a [Server]. It uses no proxy and follows no redirect, so its token goes only to the given address.
type Client struct {
	host, token string
	transport   *http.Transport
}

var _ Service = (*Client)(nil)

// OverSocket returns a client of the server at a Unix socket.
func OverSocket(path string) *Client { return newClient("unix", path, "localhost", "") }

// OverTCP returns a client of the server at a host:port. The token may be empty.
func OverTCP(address, token string) *Client { return newClient("tcp", address, address, token) }

func newClient(network, address, host, token string) *Client {
	return &Client{host: host, token: strings.TrimSpace(token), transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
}

// Close releases the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Clients implements [Service].
func (c *Client) Clients(ctx context.Context, request *api.ClientsRequest) (*api.ClientsResponse, error) {
	return call[api.ClientsResponse](ctx, c, Clients, request)
}

// Kick implements [Service].
func (c *Client) Kick(ctx context.Context, request *api.KickRequest) (*api.KickResponse, error) {
	return call[api.KickResponse](ctx, c, Kick, request)
}

// Unlock implements [Service].
func (c *Client) Unlock(ctx context.Context, request *api.UnlockRequest) (*api.UnlockResponse, error) {
	return call[api.UnlockResponse](ctx, c, Unlock, request)
}

// Trace implements [Service].
func (c *Client) Trace(ctx context.Context, request *api.TraceRequest) (*api.TraceResponse, error) {
	return call[api.TraceResponse](ctx, c, Trace, request)
}

// Status implements [Inspector].
func (c *Client) Status(ctx context.Context, request *api.StatusRequest) (*api.StatusResponse, error) {
	return call[api.StatusResponse](ctx, c, Status, request)
}

// Topology implements [Inspector].
func (c *Client) Topology(ctx context.Context, request *api.TopologyRequest) (*api.TopologyResponse, error) {
	return call[api.TopologyResponse](ctx, c, Topology, request)
}

// Link asks for a link to the console.
func (c *Client) Link(ctx context.Context, request *api.LinkRequest) (*api.LinkResponse, error) {
	return call[api.LinkResponse](ctx, c, ConsoleLink, request)
}

// Drain returns once the gateway has no authenticated connection left. If ctx ends first, the drain continues.
func (c *Client) Drain(ctx context.Context) error {
	_, err := call[api.DrainResponse](ctx, c, Drain, &api.DrainRequest{})
	return err
}

func call[M any, Response message[M]](ctx context.Context, c *Client, name string, request proto.Message) (Response, error) {
	status, body, err := c.post(ctx, name, request)
	if err != nil {
		return nil, err
	}
	response, refusal := Response(new(M)), &Refusal{Status: status}
	switch {
	case status == http.StatusOK && protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, response) == nil:
		return response, nil
	case status != http.StatusOK && json.Unmarshal(body, refusal) == nil && refusal.Reason != "":
		return nil, refusal
	}
	return nil, fmt.Errorf("the answer, with HTTP status %d, is not a gateway's; is that its admin address?", status)
}

func (c *Client) post(ctx context.Context, name string, request proto.Message) (status int, body []byte, err error) {
	body, err = protojson.Marshal(request)
	if err != nil {
		return 0, nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.host+commandPath+name, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	post.Header.Set("Content-Type", jsonType)
	if c.token != "" {
		post.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return 0, nil, unreachable(err)
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxResponse))
	return response.StatusCode, body, err
}

func unreachable(err error) error {
	return fmt.Errorf("no gateway answers: %w\nIs it running? Its log says where it takes commands, and only its own user can open its socket", err)
}
