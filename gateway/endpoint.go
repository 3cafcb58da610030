package gateway

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

// endpoint is one address on which the admin server should listen.
type endpoint struct {
	address string
	stop    func() // nil if listening failed
}

func (e *endpoint) serves(address string) bool { return e.stop != nil && e.address == address }

// switchTo takes a nil listener if listening on the address failed.
func (e *endpoint) switchTo(server *admin.Server, address string, listener net.Listener) {
	e.close()
	e.address = address
	if listener != nil {
		server.Log.Info("listening for admin requests", listener.Addr().Network(), listener.Addr().String())
		e.stop = server.Serve(listener)
	}
}

func (e *endpoint) close() {
	if e.stop != nil {
		e.stop()
	}
	*e = endpoint{}
}

// rebindTCP fails only for an address that the operator has set, and then keeps the old one.
func (g *Gateway) rebindTCP(settings *api.Admin) error {
	o := &g.operations
	address, explicit := g.adminBind(settings)
	if o.tcp.serves(address) || o.tcp.address == address && !explicit {
		return nil
	}
	listener, err := admin.ListenTCP(address)
	if old := o.tcp.address; errors.Is(err, syscall.EADDRINUSE) && o.tcp.serves(old) && portOf(old) == portOf(address) {
		o.tcp.close() // 0.0.0.0 cannot bind a port that 127.0.0.1 has bound
		listener, err = admin.ListenTCP(address)
		if err != nil && explicit {
			restored, restoreErr := admin.ListenTCP(old)
			o.tcp.switchTo(o.server, old, restored)
			err = errors.Join(err, restoreErr)
		}
	}
	switch {
	case err != nil && explicit:
		return fmt.Errorf("admin.bind: %w", err)
	case err != nil:
		g.log.Warn("serving no metrics or health checks; give this gateway an admin.bind of its own", "error", err)
	}
	o.tcp.switchTo(o.server, address, listener)
	return nil
}

// adminBind returns the admin server's TCP address, and whether the operator has set it.
func (g *Gateway) adminBind(settings *api.Admin) (address string, explicit bool) {
	switch m := g.membership; {
	case m != nil && m.join.GetAdminBind() != "":
		return m.join.GetAdminBind(), true
	case settings != nil && settings.Bind != nil:
		return settings.GetBind(), true
	default:
		return g.defaultBind, false
	}
}

func portOf(address string) uint16 { return netip.MustParseAddrPort(address).Port() }

// rebindDefaultSocket keeps the socket where a command that is given the current configuration looks for it.
func (g *Gateway) rebindDefaultSocket() {
	o := &g.operations
	if o.settings.GetAdmin().GetSocket() != "" {
		return
	}
	var paths []string
	for _, l := range g.serving() {
		paths = append(paths, admin.DefaultSocket(l.spec))
	}
	switch {
	case len(paths) == 0:
		o.socket.close()
	case !slices.Contains(paths, o.socket.address):
		listener, err := admin.ListenDefaultSocket(paths[0])
		if err != nil {
			g.log.Warn("taking no commands over a socket; give this gateway an admin.socket of its own", "error", err)
		}
		o.socket.switchTo(o.server, paths[0], listener)
	}
}
