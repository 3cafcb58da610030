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

// stream is the conversation with one Envoy. One goroutine owns it.
type stream struct {
	server *Server
	grpc   deltaStream
	log    *slog.Logger
	envoy  Envoy
	module string

	clusters, listeners, policies, secrets *subscription

	snapshot  *xds.Snapshot
	now       time.Time
	holdUntil time.Time // when the policies that wait for their listeners go anyway
	keptUntil time.Time // when a certificate that Envoy keeps in place of a faulty one expires
	responses int
	failure   error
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
	if expected := clip(first.GetNode().GetCluster()); expected != "" && expected != caller.Name {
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
	envoy := Envoy{ID: clip(node.GetId()), Group: group, Zone: clip(node.GetLocality().GetZone()), Release: release(node), Since: time.Now()}
	if caller, ok := peer.FromContext(grpc.Context()); ok {
		envoy.Address = caller.Addr.String()
	}
	return &stream{
		server: s, grpc: grpc, envoy: envoy, snapshot: &xds.Snapshot{}, log: s.log.With("group", group, "gateway", envoy.ID),
		module:    clip(node.GetMetadata().GetFields()[xds.ModuleKey].GetStringValue()),
		clusters:  newSubscription("cluster", "envoy.config.cluster.v3.Cluster", true),
		listeners: newSubscription("listener", "envoy.config.listener.v3.Listener", true),
		policies:  newSubscription("policy", "envoy.config.core.v3.TypedExtensionConfig", false),
		secrets:   newSubscription("secret", "envoy.extensions.transport_sockets.tls.v3.Secret", false),
	}
}

func (s *stream) run(first *discoveryv3.DeltaDiscoveryRequest) error {
	requests, ended := make(chan *discoveryv3.DeltaDiscoveryRequest), make(chan error, 1)
	go func() { ended <- s.receive(requests) }()
	for s.take(first); s.failure == nil; {
		current := s.server.current.Load()
		// Before the first configuration, any answer would make a running gateway drop its listeners.
		if current.knows(s.envoy.Group) {
			s.advance(current)
		}
		s.server.record(s)
		if s.failure != nil {
			break
		}
		select {
		case request := <-requests:
			s.take(request)
		case s.failure = <-ended:
		case <-current.outdated:
		case <-s.alarm():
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

// take ignores the node of any request but the first, and the kinds of resource that it does not serve.
func (s *stream) take(request *discoveryv3.DeltaDiscoveryRequest) {
	for subscription := range s.kinds() {
		if subscription.typeURL != request.GetTypeUrl() {
			continue
		}
		for _, refusal := range subscription.answer(request, time.Now()) {
			s.log.Warn("a gateway has refused a "+refusal.Kind, "name", refusal.Name, "reason", refusal.Reason)
		}
		s.failure = subscription.follow(request)
	}
}

func (s *stream) advance(current *edition) {
	first := s.now.IsZero()
	s.now = time.Now()
	s.snapshot, s.keptUntil = current.snapshot(s.envoy.Group).KeepingCertificates(s.secrets.heldVersion, s.now)
	if s.snapshot.Version == "" && (first || s.envoy.Version != "") {
		s.log.Warn("the configuration has no such group, so the gateway gets no listener")
	}
	s.push()
	s.envoy.Version, s.envoy.Refusals = s.snapshot.Version, nil
	for subscription, resources := range s.kinds() {
		s.envoy.Refusals = append(s.envoy.Refusals, subscription.refusals(resources)...)
	}
	if s.accepted() {
		s.envoy.Accepted = s.snapshot.Version
	}
}

// accepted reports whether Envoy has taken all of the snapshot, and given up every other listener.
func (s *stream) accepted() bool {
	for subscription, resources := range s.kinds() {
		if !subscription.answeredAll(resources) || len(subscription.refusals(resources)) > 0 {
			return false
		}
	}
	return s.listeners.opened && len(s.listeners.surplus(s.snapshot.Listeners)) == 0
}

// kinds yields each subscription with the snapshot's resources of that kind.
func (s *stream) kinds() iter.Seq2[*subscription, map[string]*xds.Resource] {
	return func(yield func(*subscription, map[string]*xds.Resource) bool) {
		_ = yield(s.clusters, s.snapshot.Clusters) && yield(s.listeners, s.snapshot.Listeners) &&
			yield(s.policies, s.snapshot.Policies) && yield(s.secrets, s.snapshot.Secrets)
	}
}

// alarm rings when a refused resource, a waiting policy or a faulty certificate next falls due. It is nil when none will.
func (s *stream) alarm() <-chan time.Time {
	var next time.Time
	consider := func(at time.Time) {
		if at.After(s.now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	consider(s.holdUntil)
	consider(s.keptUntil)
	for subscription := range s.kinds() {
		for _, h := range subscription.held {
			consider(h.retryAt)
		}
	}
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}
