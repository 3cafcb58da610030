package xds

import (
	"net/netip"
	"slices"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	modulev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/dynamic_modules/v3"
	modulelistenerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/dynamic_modules/v3"
	inspectorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/tls_inspector/v3"
	modulefilterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/dynamic_modules/v3"
	tcpproxyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

const (
	// moduleName names both the library, as libheadgate.so, and the filter inside it.
	moduleName = "headgate"
	// moduleFilter is Envoy's name for the filter that loads a module.
	moduleFilter = "envoy.filters.network.dynamic_modules"
	// acceptFilter and balanceFilter name the module's listener filters.
	acceptFilter, balanceFilter = "headgate.accept", "headgate.balance"
	// maxEarlyData is the most that tcp_proxy will hold while it connects to the broker.
	maxEarlyData = 1 << 20
	// handshakeTimeout ends a client that stalls before the filter, with its own deadline, has seen a byte.
	handshakeTimeout = 10 * time.Second
	// acceptsPerEvent lets a worker close the sockets that a burst has evicted before it accepts more. By default it would
	// accept the whole backlog first, and so overrun the margin that the module keeps free.
	acceptsPerEvent = 8
	// unacknowledgedTimeout is as long as keepalive takes.
	unacknowledgedTimeout = 2 * time.Minute
)

func (t *translator) listener(from *config.Listener, cluster string) *listenerv3.Listener {
	name := resourceName(from.Policy.GetListener())
	chain := &listenerv3.FilterChain{Filters: []*listenerv3.Filter{
		t.policyFilter(name, from.Policy),
		t.filter("envoy.filters.network.tcp_proxy", tcpProxy(name, cluster, from.Policy)),
	}}
	if len(from.BrokerPorts) > 0 {
		chain.Filters = slices.Insert(chain.Filters, 0, t.filter("envoy.filters.network.set_filter_state", keepPort()))
	}
	if from.TLS != nil {
		chain.TransportSocket = t.downstreamTLS(name, from.TLS)
		chain.TransportSocketConnectTimeout = durationpb.New(handshakeTimeout)
	}
	listener := &listenerv3.Listener{
		Name:         name,
		Address:      address(from.Bind),
		FilterChains: []*listenerv3.FilterChain{chain},
		// With SO_REUSEPORT a second gateway on this port would start, and silently take half of the clients.
		// Without it the kernel no longer spreads connections over the workers, so Envoy has to.
		EnableReusePort: wrapperspb.Bool(false),
		ConnectionBalanceConfig: &listenerv3.Listener_ConnectionBalanceConfig{
			BalanceType: &listenerv3.Listener_ConnectionBalanceConfig_ExactBalance_{
				ExactBalance: &listenerv3.Listener_ConnectionBalanceConfig_ExactBalance{},
			},
		},
		TcpKeepalive:                         keepalive(),
		SocketOptions:                        []*corev3.SocketOption{userTimeout()},
		MaxConnectionsToAcceptPerSocketEvent: wrapperspb.UInt32(acceptsPerEvent),
	}
	for _, port := range from.BrokerPorts {
		listener.AdditionalAddresses = append(listener.AdditionalAddresses,
			&listenerv3.AdditionalAddress{Address: address(netip.AddrPortFrom(from.Bind.Addr(), port))})
	}
	if from.Policy.GetProxyProtocol() != nil {
		listener.ListenerFilters = append(listener.ListenerFilters, t.listenerFilter("envoy.filters.listener.proxy_protocol", proxyProtocol()))
	}
	if from.Policy.GetSni() != nil {
		listener.ListenerFilters = append(listener.ListenerFilters, t.listenerFilter("envoy.filters.listener.tls_inspector", &inspectorv3.TlsInspector{}))
	}
	if len(listener.ListenerFilters) > 0 {
		// It lets the module count and evict the sockets that wait in the listener filters after it.
		accept := t.moduleListenerFilter(acceptFilter, from.Policy.GetListener())
		listener.ListenerFilters = slices.Insert(listener.ListenerFilters, 0, accept)
		listener.ListenerFiltersTimeout = durationpb.New(handshakeTimeout)
	}
	if len(from.BrokerPorts) > 0 {
		t.balancePorts(listener, from)
	}
	t.check(listener.ValidateAll())
	return listener
}

func (t *translator) filter(name string, settings validated) *listenerv3.Filter {
	return &listenerv3.Filter{Name: name, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: t.extension(settings)}}
}

func (t *translator) listenerFilter(name string, settings validated) *listenerv3.ListenerFilter {
	return &listenerv3.ListenerFilter{Name: name, ConfigType: &listenerv3.ListenerFilter_TypedConfig{TypedConfig: t.extension(settings)}}
}

func (t *translator) moduleListenerFilter(name, setting string) *listenerv3.ListenerFilter {
	return t.listenerFilter("envoy.filters.listener.dynamic_modules", &modulelistenerv3.DynamicModuleListenerFilter{
		DynamicModuleConfig: t.library(),
		FilterName:          name,
		FilterConfig:        t.pack(wrapperspb.String(setting)),
	})
}

// nameModule points the module's own listener filters at the translator's module.
func (t *translator) nameModule(filters []*listenerv3.ListenerFilter) {
	for _, filter := range filters {
		settings := new(modulelistenerv3.DynamicModuleListenerFilter)
		if filter.GetTypedConfig().MessageIs(settings) {
			t.check(filter.GetTypedConfig().UnmarshalTo(settings))
			settings.DynamicModuleConfig = t.library()
			filter.ConfigType = &listenerv3.ListenerFilter_TypedConfig{TypedConfig: t.extension(settings)}
		}
	}
}

// policyFilter contains the policy itself in a rendered file. From a control plane it only names the policy, so that a new policy
// replaces no listener.
func (t *translator) policyFilter(name string, policy *api.Policy) *listenerv3.Filter {
	if t.served != nil {
		return &listenerv3.Filter{Name: name, ConfigType: &listenerv3.Filter_ConfigDiscovery{ConfigDiscovery: &corev3.ExtensionConfigSource{
			ConfigSource: fromControlPlane(),
			TypeUrls:     []string{typeURL(&modulefilterv3.DynamicModuleNetworkFilter{})},
		}}}
	}
	// Envoy does not know our types. It hands a Struct to the module as JSON.
	settings := new(structpb.Struct)
	t.check(convert(policy, settings))
	return t.filter(moduleFilter, t.module(moduleName, settings))
}

func (t *translator) library() *modulev3.DynamicModuleConfig {
	library := &modulev3.DynamicModuleConfig{DoNotClose: true} // Go's runtime cannot be unloaded.
	if t.Module == "" {
		library.Name = moduleName
	} else {
		library.Module = &corev3.AsyncDataSource{Specifier: &corev3.AsyncDataSource_Local{Local: fileSource(t.Module)}}
	}
	return library
}

func (t *translator) module(filter string, settings proto.Message) *modulefilterv3.DynamicModuleNetworkFilter {
	return &modulefilterv3.DynamicModuleNetworkFilter{
		DynamicModuleConfig: t.library(),
		FilterName:          filter,
		FilterConfig:        t.pack(settings),
	}
}

// tcpProxy connects only when the filter passes it bytes, which is after authentication.
func tcpProxy(name, cluster string, spec *api.Policy) *tcpproxyv3.TcpProxy {
	proxy := &tcpproxyv3.TcpProxy{
		StatPrefix:          name,
		ClusterSpecifier:    &tcpproxyv3.TcpProxy_Cluster{Cluster: cluster},
		UpstreamConnectMode: tcpproxyv3.UpstreamConnectMode_ON_DOWNSTREAM_DATA,
		MaxEarlyDataBytes:   wrapperspb.UInt32(maxEarlyData),
		// The filter and the broker have their own deadlines, and this timer would be set anew four times for each request.
		IdleTimeout: durationpb.New(0),
	}
	if spec.GetNeedsCertificate() || config.AuthenticationOf(spec) == policy.NoAuthentication {
		// While Envoy waits to try a broker again, the module resets the client, which may have no SASL.
		proxy.MaxConnectAttempts = wrapperspb.UInt32(10)
		proxy.BackoffOptions = &corev3.BackoffStrategy{BaseInterval: durationpb.New(time.Second)}
	}
	return proxy
}

// keepalive finds a vanished peer in two minutes, and keeps a quiet connection in the tables of NATs on the way.
func keepalive() *corev3.TcpKeepalive {
	return &corev3.TcpKeepalive{
		KeepaliveTime:     wrapperspb.UInt32(60),
		KeepaliveInterval: wrapperspb.UInt32(15),
		KeepaliveProbes:   wrapperspb.UInt32(4),
	}
}

// userTimeout finds a peer that vanishes while data is unacknowledged, during which Linux sends no keepalive.
// Accepted sockets inherit it.
func userTimeout() *corev3.SocketOption {
	const tcp, tcpUserTimeout = 6, 18 // Linux's numbers, whatever system renders the file
	return &corev3.SocketOption{
		Description: "TCP_USER_TIMEOUT", Level: tcp, Name: tcpUserTimeout, State: corev3.SocketOption_STATE_LISTENING,
		Value: &corev3.SocketOption_IntValue{IntValue: unacknowledgedTimeout.Milliseconds()},
	}
}
