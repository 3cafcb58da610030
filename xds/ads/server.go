// Package ads is the control plane's gRPC server. It pushes each group's snapshot to that group's Envoys, over delta ADS.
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
	// maxMessage has room for a gateway's list of all its clients.
	maxMessage = 32 << 20
	// maxStreams is for one connection. An Envoy needs one.
	maxStreams = 16
)

// Server serves ADS, and any other service that is registered with it, to peers that it has identified.
type Server struct {
	log     *slog.Logger
	grpc    *grpc.Server
	gate    *gate // nil on a private socket
	current atomic.Pointer[edition]
	// publishing is held while the next edition is made from the current one.
	publishing sync.Mutex
	// hold is longestHold, unless a test needs a policy to wait however slow the machine is.
	hold time.Duration

	unserved atomic.Pointer[error]

	mutex  sync.Mutex
	envoys map[*stream]Envoy
}

// New returns a server that speaks mutual TLS with these files, and follows their changes.
func New(log *slog.Logger, files certs.Files) (*Server, error) {
	gate, err := newGate(log, files)
	if err != nil {
		return nil, err
	}
	s := newServer(log, gate, grpc.InTapHandle(gate.refuseRevoked))
	s.gate = gate
	return s, nil
}

// NewPrivate returns a server with no TLS, for a socket that only one gateway can reach. That gateway is in the first
// group of the configuration, which must be published before Serve.
func NewPrivate(log *slog.Logger) (s *Server) {
	s = newServer(log, private{identity: func() certs.Identity {
		loaded, _ := s.Config()
		return certs.Identity{Role: certs.Gateway, Name: loaded.Groups[0].Name}
	}})
	s.current.Load().gathered = true
	return s
}

func newServer(log *slog.Logger, transport credentials.TransportCredentials, options ...grpc.ServerOption) *Server {
	s := &Server{log: log, hold: longestHold, envoys: map[*stream]Envoy{}, grpc: grpc.NewServer(append(options,
		grpc.Creds(transport),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: xds.PingInterval, Timeout: xds.PingInterval}),
		// By default gRPC hangs up on a peer that pings more than once in five minutes.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: xds.PingInterval / 2, PermitWithoutStream: true}),
	)...)}
	s.current.Store(&edition{outdated: make(chan struct{})})
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(s.grpc, discovery{server: s})
	return s
}

// Member returns the control plane's own certificates. A private socket has none.
func (s *Server) Member() *certs.Member {
	if s.gate == nil {
		return nil
	}
	return s.gate.member()
}

// FileFaults says why the control plane's certificates, or its list of revoked ones, do not load as they now stand.
func (s *Server) FileFaults() (faults []error) {
	if s.gate == nil {
		return nil
	}
	_, err := s.gate.files.Current()
	if err != nil {
		faults = append(faults, fmt.Errorf("the control plane keeps its former certificates: %w", err))
	}
	err = s.gate.revoked.Refresh()
	if err != nil {
		faults = append(faults, err)
	}
	return faults
}

// RegisterService adds a service, before Serve. Its methods learn who calls from [PeerFrom], and must check the role.
func (s *Server) RegisterService(service *grpc.ServiceDesc, implementation any) {
	s.grpc.RegisterService(service, implementation)
}

// Serve returns when the listener fails, or with nil after Stop.
func (s *Server) Serve(listener net.Listener) error {
	if s.gate != nil {
		var patrolling sync.WaitGroup
		defer patrolling.Wait()
		served := make(chan struct{})
		defer close(served)
		patrolling.Go(func() { s.gate.patrol(served) })
	}
	return s.grpc.Serve(listener)
}

// Stop closes every connection at once, since a stream never ends by itself. Gateways keep what they have.
func (s *Server) Stop() {
	s.grpc.Stop()
}
