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

	"github.com/headgate/headgate/filter/ledgerproto"

	"github.com/valkey-io/valkey-go"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
)

const (
	// Timeout is the longest that the ledger may take over one step of connecting, or over an exchange.
	Timeout = time.Second
	// reconnectInterval keeps a whole group from flooding a ledger that rejects connections with handshakes.
	reconnectInterval = time.Second
)

//go:embed exchange.lua
var exchangeSource string

var exchangeScript = valkey.NewLuaScript(exchangeSource)

// Client is one gateway's client of its ledger. A group's keys share one hash slot, so even a Valkey cluster needs only one
// connection.
type Client struct {
	access *Access
	id     ledgerproto.GatewayID
	keys   []string
	cipher *entryCipher

	valkey valkey.Client // nil while there is no connection
	// After a failure the client waits until reconnectAt, and then tries the next address.
	lastErr     error
	reconnectAt time.Time
	next        int
}

// NewClient returns a client that connects when it is first used.
func NewClient(a *Access, id ledgerproto.GatewayID) *Client {
	c := &Client{access: a, id: id, keys: keysOf(a.group, id)}
	c.cipher, c.lastErr = newEntryCipher(a.group, a.password)
	c.lastErr = errors.Join(c.lastErr, a.secretsErr)
	return c
}

// Exchange is one round trip, in which the ledger does all that is asked as one step.
func (c *Client) Exchange(ctx context.Context, request *ledgerproto.Request) (*ledgerproto.Reply, error) {
	if c.cipher == nil || c.access.secretsErr != nil || c.valkey == nil && time.Now().Before(c.reconnectAt) {
		return nil, c.lastErr
	}
	seed := c.access.addresses[c.next]
	reply, err := c.try(ctx, node{seed, c.access.tls}, request)
	if owner := movedTo(err); owner != "" {
		c.Close()
		reply, err = c.try(ctx, c.access.redirected(seed, owner), request)
	}
	c.lastErr = err
	if err != nil {
		c.Close() // a name may lead elsewhere now, as after a failover
		c.next = (c.next + 1) % len(c.access.addresses)
	}
	return reply, err
}

// try dials the node only if there is no connection.
func (c *Client) try(ctx context.Context, to node, request *ledgerproto.Request) (_ *ledgerproto.Reply, err error) {
	defer c.access.sanitizeError(&err)
	if c.valkey == nil {
		c.reconnectAt = time.Now().Add(reconnectInterval)
		if err := c.access.checkAddress(to.address); err != nil {
			return nil, err
		}
		c.valkey, err = valkey.NewClient(c.access.options(to))
		if err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	fields, err := exchangeScript.Exec(ctx, c.valkey, c.keys, encode(request, c.id, c.cipher)).ToArray()
	if err != nil {
		return nil, err
	}
	return decode(fields, c.cipher)
}

func (a *Access) options(to node) valkey.ClientOption {
	const buffer = 64 << 10
	return valkey.ClientOption{
		InitAddress: []string{to.address}, TLSConfig: to.tls, Username: a.username, Password: a.password,
		DialCtxFn: dialValidating, Dialer: net.Dialer{Timeout: Timeout}, ConnWriteTimeout: Timeout,
		ForceSingleClient: true, AlwaysRESP2: true, ClientSetInfo: valkey.DisableClientSetInfo, DisableCache: true, DisableRetry: true,
		PipelineMultiplex: -1, ReadBufferEachConn: buffer, WriteBufferEachConn: buffer,
	}
}

// Close closes any connection. The gateway's claims expire by themselves.
func (c *Client) Close() {
	if c.valkey != nil {
		c.valkey.Close()
		c.valkey = nil
	}
}

// sanitizeError is deferred. It turns the client library's panic at a malformed answer into an error, and takes the password
// out of an error, since a server may repeat a command that it does not know.
func (a *Access) sanitizeError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errMalformed, cause)
	}
	if *err == nil || a.password == "" {
		return
	}
	// Valkey and Redis repeat only the start of a long argument.
	text, _, _ := strings.Cut((*err).Error(), ", with args beginning with")
	text = strings.ReplaceAll(text, a.password, "[password]")
	if text != (*err).Error() {
		*err = errors.New(text)
	}
}

// Inspect makes a real exchange, but under a name that no group can have, so that no gateway's share changes.
func Inspect(ctx context.Context, group string, spec *api.Ledger) error {
	access, err := NewAccess(group+".trial", spec, secret.Read)
	if err != nil {
		return err
	}
	client := NewClient(access, ledgerproto.GatewayID{})
	defer client.Close()
	for range access.addresses {
		client.reconnectAt = time.Time{}
		_, err = client.Exchange(ctx, &ledgerproto.Request{Claims: []ledgerproto.Claim{{Counter: ledgerproto.CounterID{byte(ledgerproto.Connections)}, Keep: 1, Ask: 1}}})
		if err == nil {
			break
		}
	}
	return err
}
