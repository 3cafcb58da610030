package ads

import (
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/xds"
)

const (
	handshakeTimeout = 10 * time.Second
	// maxMessage is large enough for a gateway's list of all its clients.
	maxMessage = 32 << 20
	// maxStreams is for one connection. An Envoy needs one.
	maxStreams = 16
)

// Server serves ADS, and any other service that is registered with it, to peers that it has identified.
type Server struct {
	log     *slog.Logger
	grpc    *grpc.Server
	auth    *authenticator // nil on a private socket
	current atomic.Pointer[publication]
	// publishing is locked while the next publication is built from the current one.
	publishing sync.Mutex
	// policyWait is maxPolicyWait, except in tests that need a policy to wait however slow the machine is.
	policyWait time.Duration

	publishError atomic.Pointer[error]

	mutex  sync.Mutex
	envoys map[*stream]Envoy
}

// New returns a server that speaks mutual TLS with these files, and follows their changes.
func New(log *slog.Logger, files certs.Files) (*Server, error) {
	auth, err := newAuthenticator(log, files)
	if err != nil {
		return nil, err
	}
	s := newServer(log, auth, grpc.InTapHandle(auth.refuseRevoked))
	s.auth = auth
	return s, nil
}

// NewPrivate returns a server with no TLS, for a socket that only one gateway can reach. That gateway is in the first
// group of the configuration, which must be published before Serve.
func NewPrivate(log *slog.Logger) (s *Server) {
	s = newServer(log, privateCredentials{identity: func() certs.Identity {
		loaded, _ := s.Config()
		return certs.Identity{Role: certs.Gateway, Name: loaded.Groups[0].Name}
	}})
	s.current.Load().membersKnown = true
	return s
}

func newServer(log *slog.Logger, transport credentials.TransportCredentials, options ...grpc.ServerOption) *Server {
	s := &Server{log: log, policyWait: maxPolicyWait, envoys: map[*stream]Envoy{}, grpc: grpc.NewServer(append(options,
		grpc.Creds(transport),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: xds.PingInterval, Timeout: xds.PingInterval}),
		// By default gRPC disconnects a peer that pings more than once in five minutes.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: xds.PingInterval / 2, PermitWithoutStream: true}),
	)...)}
	s.current.Store(&publication{outdated: make(chan struct{})})
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(s.grpc, discovery{server: s})
	return s
}

// Member returns the control plane's own certificates. A private socket has none.
func (s *Server) Member() *certs.Member {
	if s.auth == nil {
		return nil
	}
	return s.auth.member()
}

// FileErrors says why the control plane's certificates, or its list of revoked ones, cannot be loaded now.
func (s *Server) FileErrors() (errs []error) {
	if s.auth == nil {
		return nil
	}
	_, err := s.auth.files.Current()
	if err != nil {
		errs = append(errs, fmt.Errorf("the control plane keeps its former certificates: %w", err))
	}
	err = s.auth.revoked.Refresh()
	if err != nil {
		errs = append(errs, err)
	}
	return errs
}

// RegisterService adds a service, before Serve. Its methods learn who calls from [PeerFrom], and must check the role.
func (s *Server) RegisterService(service *grpc.ServiceDesc, implementation any) {
	s.grpc.RegisterService(service, implementation)
}

// Serve returns when the listener fails, or with nil after Stop.
func (s *Server) Serve(listener net.Listener) error {
	if s.auth != nil {
		var rechecking sync.WaitGroup
		defer rechecking.Wait()
		served := make(chan struct{})
		defer close(served)
		rechecking.Go(func() { s.auth.recheckPeers(served) })
	}
	return s.grpc.Serve(listener)
}

// Stop closes every connection at once, since a stream never ends by itself. Gateways keep their configuration.
func (s *Server) Stop() {
	s.grpc.Stop()
}
