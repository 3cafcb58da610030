package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"golang.org/x/net/netutil"

	"github.com/headgate/headgate/internal/safe"
)

// The server shares its process's descriptors and memory with the traffic, so callers get little of either.
const (
	maxConnections = 256
	maxHeader      = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second
)

// Process is the program that a server speaks for.
type Process interface {
	// Drain begins to end the work in hand, and AwaitDrained returns nil once none is left.
	Drain()
	AwaitDrained(context.Context) error
}

// Server answers the operator over HTTP.
type Server struct {
	// Service and Process are nil on a control plane, whose admin address takes no commands.
	Service Service
	Process Process
	// Ready returns nil, or what stands in the way. Anyone who can reach the address may read it.
	Ready   func() error
	Metrics http.Handler
	Console Console
	// Token returns what commands must now bring over TCP. With none, TCP changes nothing.
	Token func() string
	// Record is told of each command, refused or not.
	Record func(Command)
	Log    *slog.Logger
}

// ListenTCP opens an IP address and port.
func ListenTCP(address string) (net.Listener, error) {
	if parsed, _ := netip.ParseAddrPort(address); parsed.Addr().Is4() {
		return net.Listen("tcp4", address) // or 0.0.0.0 would open IPv6 as well
	}
	return net.Listen("tcp", address)
}

// Serve answers on a listener from [ListenTCP] or [ListenSocket], until stop is called.
func (s *Server) Serve(listener net.Listener) (stop func()) {
	g := guard{token: s.Token}
	server := &http.Server{
		ReadTimeout: readTimeout, MaxHeaderBytes: maxHeader, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	switch address := listener.Addr().(type) {
	case *net.UnixAddr:
		g.socket, server.ConnContext = true, withPeerUser // and no time limit on answers, since a drain is slow
	case *net.TCPAddr:
		g.loopback, server.WriteTimeout = address.IP.IsLoopback(), writeTimeout
		listener = netutil.LimitListener(listener, maxConnections)
	}
	server.Handler = s.handler(g)
	stopped := make(chan struct{})
	safe.Go(func() {
		defer close(stopped)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Log.Error("the admin server has stopped", "address", listener.Addr(), "error", err)
		}
	})
	return func() {
		_ = server.Close() // fails only for a listener that is closed already
		<-stopped
	}
}

func (s *Server) handler(g guard) http.Handler {
	r := router{http.NewServeMux(), g, s.Record}
	if r.addConsole(s.Console); s.Service != nil {
		r.addCommands(s)
	}
	r.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	r.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	r.HandleFunc("GET /metrics", func(w http.ResponseWriter, call *http.Request) {
		if g.rebound(call) {
			http.Error(w, errHost.Message, errHost.Status)
			return
		}
		s.Metrics.ServeHTTP(w, call)
	})
	return r
}
