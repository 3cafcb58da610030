// Package adstest simulates Envoy's side of delta ADS, for tests and benchmarks that need more gateways than a host can run.
package adstest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/headgate/headgate/internal/certs"
)

// The type URLs of what a control plane serves.
const (
	Clusters  = "type.googleapis.com/envoy.config.cluster.v3.Cluster"
	Listeners = "type.googleapis.com/envoy.config.listener.v3.Listener"
	Policies  = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig"
	Secrets   = "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret"
)

// Response is one message from the control plane.
type Response = discoveryv3.DeltaDiscoveryResponse

// Envoy asks for listeners and clusters, and then for the policies and secrets that they name. It never stops asking
// for one, as if its old listeners drained for ever. It is for one goroutine.
type Envoy struct {
	Node *corev3.Node
	// Held are the resources that it has accepted, by type URL and name.
	Held map[string]map[string]*discoveryv3.Resource

	wanted map[string]map[string]bool
	stream discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesClient
}

// New returns an Envoy that has nothing yet.
func New(id string) *Envoy {
	return &Envoy{
		Node:   &corev3.Node{Id: id},
		Held:   map[string]map[string]*discoveryv3.Resource{Clusters: {}, Listeners: {}, Policies: {}, Secrets: {}},
		wanted: map[string]map[string]bool{Policies: {}, Secrets: {}},
	}
}

// Connect opens a connection of its own, which lasts until ctx ends. It says what it kept from the one before.
func (e *Envoy) Connect(ctx context.Context, address string, files certs.Files) error {
	config, err := files.ClientTLS()
	if err != nil {
		return err
	}
	const unlimited = 1<<31 - 1 // as in Envoy
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(unlimited)))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	e.stream, err = discoveryv3.NewAggregatedDiscoveryServiceClient(conn).DeltaAggregatedResources(ctx)
	if err != nil {
		return err
	}
	node := e.Node
	for _, kind := range []string{Clusters, Listeners, Policies, Secrets} {
		kept := map[string]string{}
		for name, resource := range e.Held[kind] {
			kept[name] = resource.GetVersion()
		}
		e.Send(&discoveryv3.DeltaDiscoveryRequest{
			Node: node, TypeUrl: kind, InitialResourceVersions: kept, ResourceNamesSubscribe: slices.Collect(maps.Keys(e.wanted[kind])),
		})
		node = nil
	}
	return nil
}

// Send ignores errors, because gRPC reports their cause only to Receive.
func (e *Envoy) Send(request *discoveryv3.DeltaDiscoveryRequest) {
	_ = e.stream.Send(request)
}

// Receive waits for a response, which is then to be accepted or refused.
func (e *Envoy) Receive() (*Response, error) {
	return e.stream.Recv()
}

// Accept asks for what the response's resources name, and then acknowledges it.
func (e *Envoy) Accept(response *Response) error {
	held := e.Held[response.GetTypeUrl()]
	for _, name := range response.GetRemovedResources() {
		delete(held, name)
	}
	for _, resource := range response.GetResources() {
		held[resource.GetName()] = resource
		policies, secrets, err := references(resource.GetResource())
		if err != nil {
			return err
		}
		e.Want(Policies, policies...)
		e.Want(Secrets, secrets...)
	}
	e.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: response.GetTypeUrl(), ResponseNonce: response.GetNonce()})
	return nil
}

// Refuse answers a response with a NACK.
func (e *Envoy) Refuse(response *Response, reason string) {
	e.Send(&discoveryv3.DeltaDiscoveryRequest{
		TypeUrl: response.GetTypeUrl(), ResponseNonce: response.GetNonce(), ErrorDetail: &statuspb.Status{Message: reason},
	})
}

// Want asks for those of the policies or secrets that it has not asked for yet.
func (e *Envoy) Want(kind string, names ...string) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return e.wanted[kind][name] })
	for _, name := range names {
		e.wanted[kind][name] = true
	}
	if len(names) > 0 {
		e.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: kind, ResourceNamesSubscribe: names})
	}
}

// AcceptUntil accepts responses until done, which it calls after each, returns true.
func (e *Envoy) AcceptUntil(done func(*Response) bool) error {
	for {
		response, err := e.Receive()
		if err != nil {
			return err
		}
		err = e.Accept(response)
		if err != nil || done(response) {
			return err
		}
	}
}

// Warm reports whether it has a listener, and every policy and secret that it has asked for.
func (e *Envoy) Warm() bool {
	return len(e.Held[Listeners]) > 0 && len(e.Held[Policies]) == len(e.wanted[Policies]) && len(e.Held[Secrets]) == len(e.wanted[Secrets])
}

// Policy returns the text that the module would be given for a listener, named group/listener.
func (e *Envoy) Policy(listener string) (string, error) {
	for name, resource := range e.Held[Policies] {
		if strings.HasSuffix(name, "/"+listener) {
			return policyText(resource.GetResource())
		}
	}
	return "", errors.New("there is no policy for " + listener)
}
