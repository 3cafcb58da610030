package ads

import (
	"errors"
	"io"
	"iter"
	"log/slog"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/xds"
)

type deltaStream = discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesServer

// discovery answers delta ADS, and no other form of xDS.
type discovery struct {
	discoveryv3.UnimplementedAggregatedDiscoveryServiceServer
	server *Server
}

// stream is the ADS stream of one Envoy. One goroutine owns it.
type stream struct {
	server *Server
	grpc   deltaStream
	log    *slog.Logger
	envoy  Envoy
	module string

	clusters, listeners, policies, secrets *watch

	snapshot              *xds.Snapshot
	now                   time.Time
	policyDeadline        time.Time // when the policies that wait for their listeners are sent anyway
	keptCertificateExpiry time.Time // when a certificate that Envoy keeps instead of an invalid one expires
	responses             int
	failure               error
}

func (d discovery) DeltaAggregatedResources(grpc deltaStream) error {
	caller := PeerFrom(grpc.Context())
	if caller.Role != certs.Gateway {
		return status.Errorf(codes.PermissionDenied, "%s is not a gateway", caller)
	}
	first, err := grpc.Recv()
	if err != nil {
		return err
	}
	s := d.server.newStream(grpc, caller.Name, first.GetNode())
	// A certificate that was copied to the wrong host must not open another group's listeners there.
	if expected := truncate(first.GetNode().GetCluster()); expected != "" && expected != caller.Name {
		s.log.Warn("a gateway has another group's certificate", "expects", expected)
		return status.Errorf(codes.PermissionDenied, "the bootstrap is for group %q, and the certificate for %q", expected, caller.Name)
	}
	serial := ""
	if chain := ChainFrom(grpc.Context()); len(chain) > 0 {
		serial = certs.FormatSerial(chain[0].SerialNumber)
	}
	s.log.Info("a gateway has connected", "address", s.envoy.Address, "serial", serial)
	defer d.server.forget(s)
	err = s.run(first)
	if errors.Is(err, io.EOF) || status.Code(err) == codes.Canceled {
		s.log.Info("a gateway has disconnected")
		return nil
	}
	s.log.Warn("a gateway's stream has failed", "error", err)
	return err
}

func (s *Server) newStream(grpc deltaStream, group string, node *corev3.Node) *stream {
	envoy := Envoy{ID: truncate(node.GetId()), Group: group, Zone: truncate(node.GetLocality().GetZone()), Release: release(node), Since: time.Now()}
	if caller, ok := peer.FromContext(grpc.Context()); ok {
		envoy.Address = caller.Addr.String()
	}
	return &stream{
		server: s, grpc: grpc, envoy: envoy, snapshot: &xds.Snapshot{}, log: s.log.With("group", group, "gateway", envoy.ID),
		module:    truncate(node.GetMetadata().GetFields()[xds.ModuleKey].GetStringValue()),
		clusters:  newWatch("cluster", "envoy.config.cluster.v3.Cluster", true),
		listeners: newWatch("listener", "envoy.config.listener.v3.Listener", true),
		policies:  newWatch("policy", "envoy.config.core.v3.TypedExtensionConfig", false),
		secrets:   newWatch("secret", "envoy.extensions.transport_sockets.tls.v3.Secret", false),
	}
}

func (s *stream) run(first *discoveryv3.DeltaDiscoveryRequest) error {
	requests := make(chan *discoveryv3.DeltaDiscoveryRequest)
	ended := make(chan error, 1)
	go func() { ended <- s.receive(requests) }()
	s.handleRequest(first)
	for s.failure == nil {
		current := s.server.current.Load()
		// Before the first configuration, any answer would make a running gateway drop its listeners.
		if current.canServe(s.envoy.Group) {
			s.sync(current)
		}
		s.server.record(s)
		if s.failure != nil {
			break
		}
		select {
		case request := <-requests:
			s.handleRequest(request)
		case s.failure = <-ended:
		case <-current.outdated:
		case <-s.nextTimer():
		}
	}
	return s.failure
}

func (s *stream) receive(requests chan<- *discoveryv3.DeltaDiscoveryRequest) error {
	for {
		request, err := s.grpc.Recv()
		if err != nil {
			return err
		}
		select {
		case requests <- request:
		case <-s.grpc.Context().Done():
			return io.EOF
		}
	}
}

// handleRequest ignores the node of any request but the first, and the kinds of resource that are not served.
func (s *stream) handleRequest(request *discoveryv3.DeltaDiscoveryRequest) {
	for w := range s.kinds() {
		if w.typeURL != request.GetTypeUrl() {
			continue
		}
		refusals := w.recordAck(request, time.Now())
		for _, refusal := range refusals {
			s.log.Warn("a gateway has refused a "+refusal.Kind, "name", refusal.Name, "reason", refusal.Reason)
		}
		s.failure = w.updateNames(request)
	}
}

// sync pushes the publication to Envoy, and updates what is known of Envoy's state.
func (s *stream) sync(current *publication) {
	first := s.now.IsZero()
	s.now = time.Now()
	s.snapshot, s.keptCertificateExpiry = current.snapshot(s.envoy.Group).KeepingCertificates(s.secrets.currentVersion, s.now)
	if s.snapshot.Version == "" && (first || s.envoy.Version != "") {
		s.log.Warn("the configuration has no such group, so the gateway gets no listener")
	}
	s.push()
	s.envoy.Version, s.envoy.Refusals = s.snapshot.Version, nil
	for w, resources := range s.kinds() {
		s.envoy.Refusals = append(s.envoy.Refusals, w.refusals(resources)...)
	}
	if s.accepted() {
		s.envoy.Accepted = s.snapshot.Version
	}
}

// accepted reports whether Envoy has acknowledged all of the snapshot, and removed every other listener.
func (s *stream) accepted() bool {
	for w, resources := range s.kinds() {
		if !w.answeredAll(resources) || len(w.refusals(resources)) > 0 {
			return false
		}
	}
	return s.listeners.requested && len(s.listeners.surplus(s.snapshot.Listeners)) == 0
}

// kinds yields each subscription with the snapshot's resources of that kind.
func (s *stream) kinds() iter.Seq2[*watch, map[string]*xds.Resource] {
	return func(yield func(*watch, map[string]*xds.Resource) bool) {
		_ = yield(s.clusters, s.snapshot.Clusters) && yield(s.listeners, s.snapshot.Listeners) &&
			yield(s.policies, s.snapshot.Policies) && yield(s.secrets, s.snapshot.Secrets)
	}
}

// nextTimer fires at the next retry of a rejected resource, timeout of a waiting policy, or expiry of a kept certificate. It is
// nil if there is none.
func (s *stream) nextTimer() <-chan time.Time {
	var next time.Time
	consider := func(at time.Time) {
		if at.After(s.now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	consider(s.policyDeadline)
	consider(s.keptCertificateExpiry)
	for w := range s.kinds() {
		for _, h := range w.resources {
			consider(h.retryAt)
		}
	}
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}
