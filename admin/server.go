package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/safe"
)

// The server shares its process's file descriptors and memory with Kafka traffic, so its limits are low.
const (
	maxConnections = 256
	maxHeader      = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second
)

// Process is the program that a server controls.
type Process interface {
	// Drain starts to end the current connections, and AwaitDrained returns nil once none is left.
	Drain()
	AwaitDrained(context.Context) error
}

// Server answers the operator over HTTP.
type Server struct {
	// Service, Inspector and Process are nil on a control plane, whose admin address takes no commands.
	Service   Service
	Inspector Inspector
	Process   Process
	// Ready returns nil, or the reason why the process is not ready. Anyone who can reach the address may read it.
	Ready   func() error
	Metrics http.Handler
	Console Console
	// CheckConsole, if set, says why there is no console.
	CheckConsole func() error
	// Token returns the current admin token. Without one, no command over TCP can change anything.
	Token func() string
	// Record is called for each command, including those that are refused.
	Record func(Command)
	Log    *slog.Logger

	// link is nil while no TCP address is served.
	link atomic.Pointer[api.LinkResponse]
}

var errNoAddress = &Refusal{http.StatusNotFound, "no_console", "there is no console, since the default admin address was taken; set admin.bind or --admin-bind"}

// Link implements ConsoleService of api/admin.proto.
func (s *Server) Link(context.Context, *api.LinkRequest) (*api.LinkResponse, error) {
	if s.CheckConsole != nil {
		if err := s.CheckConsole(); err != nil {
			return nil, err
		}
	}
	link := s.link.Load()
	switch {
	case link == nil:
		return nil, errNoAddress
	case s.Token() != "":
		return &api.LinkResponse{Address: link.GetAddress()}, nil
	}
	return link, nil
}

// publishToken lets this user's commands find the generated token of an address, until unpublish is called.
func (s *Server) publishToken(address, token string) (unpublish func()) {
	link := &api.LinkResponse{Address: address, Token: token}
	s.link.Store(link)
	s.SaveTokenFiles()
	return func() {
		s.link.CompareAndSwap(link, nil)
		removeToken(address)
	}
}

// SaveTokenFiles writes the files of the generated token, as [Server.Serve] does.
func (s *Server) SaveTokenFiles() {
	link := s.link.Load()
	if link == nil {
		return
	}
	if err := saveToken(link.GetAddress(), link.GetToken()); err != nil {
		s.Log.Warn("cannot save the generated token, so commands with --admin need an admin token", "error", err)
	}
}

// RemoveTokenFiles is for a process that may end without stopping its server.
func (s *Server) RemoveTokenFiles() {
	if link := s.link.Load(); link != nil {
		removeToken(link.GetAddress())
	}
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
	unpublish := func() {}
	server := &http.Server{
		ReadTimeout: readTimeout, MaxHeaderBytes: maxHeader, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	switch address := listener.Addr().(type) {
	case *net.UnixAddr:
		g.socket = true
		server.ConnContext = withPeerUser // no write timeout here, because a drain is slow
	case *net.TCPAddr:
		server.WriteTimeout = writeTimeout
		g.loopback = address.IP.IsLoopback()
		g.generatedToken = rand.Text()
		unpublish = s.publishToken(address.String(), g.generatedToken)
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
		unpublish()        // first, since the next owner of the port writes the same files
		_ = server.Close() // fails only for a listener that is closed already
		<-stopped
	}
}

func (s *Server) handler(g guard) http.Handler {
	r := router{http.NewServeMux(), g, s.Record}
	r.addConsole(s.Console)
	r.addCommands(s)
	r.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	r.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	r.HandleFunc("GET /metrics", func(w http.ResponseWriter, call *http.Request) {
		if g.isDNSRebinding(call) {
			http.Error(w, errHost.Message, errHost.Status)
			return
		}
		s.Metrics.ServeHTTP(w, call)
	})
	return r
}
