package xds

import (
	"net/netip"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
)

const (
	// ModuleKey is where a node's metadata says which path its policies must give for the module.
	ModuleKey = "headgate.module"

	// These names contain a dot, which is not allowed in the name of a group or a cluster, so no served resource has the same name.
	joinFilter          = "headgate.join"
	controlPlaneCluster = "headgate.control-plane"
	systemCASecret      = "headgate.system-ca"
)

// Join returns the resources of a gateway that gets everything else from its control planes. It reserves file descriptors for
// listeners with that many ports.
func Join(join *api.Join, ports int, options Options) (*Resources, error) {
	maxClients, err := capacity(options, ports)
	if err != nil {
		return nil, err
	}
	if !join.GetStandalone() {
		join = proto.CloneOf(join)
		join.AdsDescriptor = adsDescriptor(options)
	}
	t := &translator{Options: options}
	joined := &bootstrapv3.Bootstrap{
		Node: &corev3.Node{
			Id:       join.GetId(),
			Cluster:  join.GetGroup(),
			Metadata: &structpb.Struct{Fields: map[string]*structpb.Value{ModuleKey: structpb.NewStringValue(options.Module)}},
		},
		DynamicResources: &bootstrapv3.Bootstrap_DynamicResources{
			LdsConfig: fromControlPlane(), CdsConfig: fromControlPlane(), AdsConfig: deltaADS(),
		},
	}
	if join.GetZone() != "" {
		joined.Node.Locality = &corev3.Locality{Zone: join.GetZone()}
	}
	if options.SystemCA != "" {
		joined.StaticResources = &bootstrapv3.Bootstrap_StaticResources{Secrets: []*tlsv3.Secret{{
			Name: systemCASecret,
			Type: &tlsv3.Secret_ValidationContext{ValidationContext: authorities(fileSource(options.SystemCA))},
		}}}
	}
	resources := &Resources{
		Listeners:  []*listenerv3.Listener{t.joinListener(join)},
		Clusters:   []*clusterv3.Cluster{t.controlPlanes(join)},
		MaxClients: maxClients,
		joined:     joined,
	}
	return resources, t.err
}

// joinListener binds no port. It makes Envoy load the module, with its Join settings, before any policy arrives.
func (t *translator) joinListener(join *api.Join) *listenerv3.Listener {
	module := t.module(joinFilter, t.compactJSON(join))
	module.TerminalFilter = true
	return &listenerv3.Listener{
		Name:         joinFilter,
		Address:      address(netip.MustParseAddrPort("127.0.0.1:0")),
		BindToPort:   wrapperspb.Bool(false),
		FilterChains: []*listenerv3.FilterChain{{Filters: []*listenerv3.Filter{t.filter(moduleFilter, module)}}},
	}
}
