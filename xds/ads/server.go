// Package ads is the control plane's gRPC server. It pushes each group's snapshot to that group's Envoys, over delta ADS.
package ads

import (
	"cmp"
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

	"github.com/headgate/headgate/config"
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

	unserved atomic.Pointer[error]

	mutex  sync.Mutex
	envoys map[*stream]Envoy
}

// edition is one published configuration.
type edition struct {
	config *config.Config // nil before the first
	// The snapshots are the bare ones with the members added. Both are by group.
	bare, snapshots map[string]*xds.Snapshot
	members         map[string][]xds.Member
	// gathered says that no gateway is still to be heard from.
	gathered bool
	outdated chan struct{}
}

// New returns a server that speaks mutual TLS with these files, and follows their changes.
func New(log *slog.Logger, files certs.Files) (*Server, error) {
	gate, err := newGate(log, files)
	if err != nil {
		return nil, err
	}
	s := newServer(log, gate)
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

func newServer(log *slog.Logger, transport credentials.TransportCredentials) *Server {
	s := &Server{log: log, envoys: map[*stream]Envoy{}, grpc: grpc.NewServer(
		grpc.Creds(transport),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: xds.PingInterval, Timeout: xds.PingInterval}),
		// By default gRPC hangs up on a peer that pings more than once in five minutes.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: xds.PingInterval / 2, PermitWithoutStream: true}),
	)}
	s.current.Store(&edition{outdated: make(chan struct{})})
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(s.grpc, discovery{server: s})
	return s
}

// RegisterService adds a service, before Serve. Its methods learn who calls from [PeerFrom], and must check the role.
func (s *Server) RegisterService(service *grpc.ServiceDesc, implementation any) {
	s.grpc.RegisterService(service, implementation)
}

// Publish replaces what every group is served, or on an error nothing. It waits for no gateway.
func (s *Server) Publish(loaded *config.Config) error {
	next := &edition{config: loaded, bare: map[string]*xds.Snapshot{}}
	for _, group := range loaded.Groups {
		snapshot, err := xds.NewSnapshot(group, loaded.Secret)
		if err != nil {
			return fmt.Errorf("group %s: %w", group.Name, err)
		}
		next.bare[group.Name] = snapshot
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	before := s.current.Load()
	next.members, next.gathered = before.members, before.gathered
	if err := s.replace(next); err != nil {
		return err
	}
	for _, group := range loaded.Groups {
		if version := next.snapshots[group.Name].Version; version != before.snapshot(group.Name).Version {
			s.log.Info("serving", "group", group.Name, "version", version)
		}
	}
	return nil
}

// Follow publishes each configuration that watch hands on. Watch must hand on the first before it returns; an error in
// that one is returned, and later ones are logged.
func (s *Server) Follow(watch func(onLoad func(*config.Config)) error) error {
	var first error
	err := watch(func(loaded *config.Config) {
		err := s.Publish(loaded)
		switch s.unserved.Store(&err); {
		case err == nil:
		case s.current.Load().config == nil:
			first = err
		default:
			s.log.Error("the configuration cannot be served, so the last good one stays", "error", err)
		}
	})
	return cmp.Or(err, first)
}

// snapshot is empty for a group that the configuration lacks, so that the gateways of a removed group stop serving.
func (e *edition) snapshot(group string) *xds.Snapshot {
	if snapshot := e.snapshots[group]; snapshot != nil {
		return snapshot
	}
	return &xds.Snapshot{}
}

// Config returns the published configuration, which is nil before the first, and a channel that closes at the next.
func (s *Server) Config() (*config.Config, <-chan struct{}) {
	current := s.current.Load()
	return current.config, current.outdated
}

// Serve returns when the listener fails, or with nil after Stop.
func (s *Server) Serve(listener net.Listener) error {
	if s.gate != nil {
		served := make(chan struct{})
		defer close(served)
		go s.gate.patrol(served)
	}
	return s.grpc.Serve(listener)
}

// Stop closes every connection at once, since a stream never ends by itself. Gateways keep what they have.
func (s *Server) Stop() {
	s.grpc.Stop()
}
