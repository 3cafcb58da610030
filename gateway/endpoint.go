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

// endpoint is one place at which the admin server is meant to answer.
type endpoint struct {
	address string
	stop    func() // nil if the address could not be had
}

func (e *endpoint) serves(address string) bool { return e.stop != nil && e.address == address }

// switchTo takes a nil listener for an address that could not be had.
func (e *endpoint) switchTo(server *admin.Server, address string, listener net.Listener) {
	e.close()
	e.address = address
	if listener != nil {
		server.Log.Info("serving the operator", listener.Addr().Network(), listener.Addr().String())
		e.stop = server.Serve(listener)
	}
}

func (e *endpoint) close() {
	if e.stop != nil {
		e.stop()
	}
	*e = endpoint{}
}

// rebindTCP fails only for an address that somebody asked for, and then stays where it was.
func (g *Gateway) rebindTCP(settings *api.Admin) error {
	o, asked, address := &g.operations, settings != nil && settings.Bind != nil, g.defaultBind
	if m := g.membership; m != nil && m.join.GetAdminBind() != "" {
		asked, address = true, m.join.GetAdminBind()
	} else if asked {
		address = settings.GetBind()
	}
	if o.tcp.serves(address) || o.tcp.address == address && !asked {
		return nil
	}
	listener, err := admin.ListenTCP(address)
	if old := o.tcp.address; errors.Is(err, syscall.EADDRINUSE) && o.tcp.serves(old) && portOf(old) == portOf(address) {
		o.tcp.close() // 0.0.0.0 cannot have a port that 127.0.0.1 has
		listener, err = admin.ListenTCP(address)
		if err != nil && asked {
			back, backErr := admin.ListenTCP(old)
			o.tcp.switchTo(o.server, old, back)
			err = errors.Join(err, backErr)
		}
	}
	switch {
	case err != nil && asked:
		return fmt.Errorf("admin.bind: %w", err)
	case err != nil:
		g.log.Warn("serving no metrics or health checks; give this gateway an admin.bind of its own", "error", err)
	}
	o.tcp.switchTo(o.server, address, listener)
	return nil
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
