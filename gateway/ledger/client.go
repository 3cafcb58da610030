// Package ledger carries a gateway's exchanges to its group's Valkey or Redis, off the data path. What they mean is
// decided in filter/limit.
package ledger

import (
	"context"
	_ "embed" // for exchangeSource
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/internal/secret"
)

// Timeout is the longest that the ledger may take over one step of connecting, or over an exchange.
const Timeout = time.Second

//go:embed exchange.lua
var exchangeSource string

var exchangeScript = valkey.NewLuaScript(exchangeSource)

// Client is one gateway's connection to its ledger.
type Client struct {
	access *Access
	id     limit.GatewayID
	keys   []string
	seal   *seal
	valkey valkey.Client
}

// Dial connects, and finds out whether the ledger is one server or a cluster.
func Dial(a *Access, id limit.GatewayID) (_ *Client, err error) {
	defer a.explain(&err)
	if a.fault != nil {
		return nil, a.fault
	}
	c := &Client{access: a, id: id, keys: keysOf(a.group, id)}
	if c.seal, err = newSeal(a.group, a.password); err != nil {
		return nil, err
	}
	const buffer = 64 << 10
	c.valkey, err = valkey.NewClient(valkey.ClientOption{
		InitAddress: a.addresses, TLSConfig: a.tls, Username: a.username, Password: a.password,
		Dialer: net.Dialer{Timeout: Timeout}, ConnWriteTimeout: Timeout, ClientSetInfo: valkey.DisableClientSetInfo,
		DisableCache: true, DisableRetry: true, PipelineMultiplex: -1, ReadBufferEachConn: buffer, WriteBufferEachConn: buffer,
	})
	if err != nil {
		if c.valkey != nil {
			c.Close()
		}
		return nil, err
	}
	return c, nil
}

// Exchange is one round trip, in which the ledger does all that is asked as one step.
func (c *Client) Exchange(ctx context.Context, request *limit.Request) (_ *limit.Reply, err error) {
	defer c.access.explain(&err)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	fields, err := exchangeScript.Exec(ctx, c.valkey, c.keys, encode(request, c.id, c.seal)).ToArray()
	if err != nil {
		return nil, err
	}
	return decode(fields, c.seal)
}

// Close ends the connection. The gateway's claims run out by themselves.
func (c *Client) Close() { c.valkey.Close() }

// explain is deferred. It turns the client library's panic at a malformed answer into an error, and takes the password
// out of an error, since a server may repeat a command that it does not know.
func (a *Access) explain(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%w: %v", errMalformed, fault)
	}
	if *err != nil && a.password != "" && strings.Contains((*err).Error(), a.password) {
		*err = errors.New(strings.ReplaceAll((*err).Error(), a.password, "[password]"))
	}
}

// Inspect makes a real exchange, but under a name that no group can have, so that no gateway's share changes.
func Inspect(ctx context.Context, group string, spec *api.Ledger) error {
	access, err := NewAccess(group+".trial", spec, secret.Read)
	if err != nil {
		return err
	}
	client, err := Dial(access, limit.GatewayID{})
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Exchange(ctx, &limit.Request{Claims: []limit.Claim{{Tally: limit.Tally{byte(limit.Seats)}, Keep: 1, Ask: 1}}})
	return err
}
