package xds

import (
	"fmt"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	metricsv3 "github.com/envoyproxy/go-control-plane/envoy/config/metrics/v3"
	overloadv3 "github.com/envoyproxy/go-control-plane/envoy/config/overload/v3"
	connectionsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/resource_monitors/downstream_connections/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

// delayCloseFlag is the runtime flag without which a filter cannot delay the close of a connection.
const delayCloseFlag = "envoy.reloadable_features.connection_close_through_filter_manager"

const fragmentNotes = `# That Envoy needs two settings besides, which render without --fragment shows in full:
# - In layered_runtime, or connections are not held for the close delay:
#     %s: true
# - In overload_manager, or clients can use up its open files:
#     max_active_downstream_connections: %d, or fewer if it has other work
`

// Fragment returns only the listeners and clusters, as YAML to merge into an Envoy's existing configuration.
// Comments say what else that Envoy needs.
func (r *Resources) Fragment() ([]byte, error) {
	text, err := marshalYAML(r.static())
	return append(fmt.Appendf(nil, fragmentNotes, delayCloseFlag, r.MaxClients), text...), err
}

// Bootstrap returns a whole configuration for `envoy -c`, as YAML. It has no admin interface.
func (r *Resources) Bootstrap() ([]byte, error) {
	var t translator
	bootstrap := r.static()
	if r.joined != nil {
		proto.Merge(bootstrap, r.joined)
	}
	bootstrap.OverloadManager = &overloadv3.OverloadManager{ResourceMonitors: []*overloadv3.ResourceMonitor{{
		Name: "envoy.resource_monitors.global_downstream_max_connections",
		ConfigType: &overloadv3.ResourceMonitor_TypedConfig{
			TypedConfig: t.extension(&connectionsv3.DownstreamConnectionsConfig{MaxActiveDownstreamConnections: r.MaxClients}),
		},
	}}}
	bootstrap.StatsConfig = withoutByteCounts()
	bootstrap.LayeredRuntime = &bootstrapv3.LayeredRuntime{Layers: []*bootstrapv3.RuntimeLayer{{
		Name: moduleName,
		LayerSpecifier: &bootstrapv3.RuntimeLayer_StaticLayer{StaticLayer: &structpb.Struct{
			Fields: map[string]*structpb.Value{delayCloseFlag: structpb.NewBoolValue(true)},
		}},
	}}}
	t.check(bootstrap.ValidateAll())
	if t.err != nil {
		return nil, t.err
	}
	return marshalYAML(bootstrap)
}

// withoutByteCounts disables the byte counters, which all workers would update on every read and write. The module has its own.
func withoutByteCounts() *metricsv3.StatsConfig {
	counts := &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Contains{Contains: "x_bytes_"}} // rx and tx
	return &metricsv3.StatsConfig{StatsMatcher: &metricsv3.StatsMatcher{StatsMatcher: &metricsv3.StatsMatcher_ExclusionList{
		ExclusionList: &matcherv3.ListStringMatcher{Patterns: []*matcherv3.StringMatcher{counts}},
	}}}
}

func (r *Resources) static() *bootstrapv3.Bootstrap {
	return &bootstrapv3.Bootstrap{
		StaticResources: &bootstrapv3.Bootstrap_StaticResources{Listeners: r.Listeners, Clusters: r.Clusters},
	}
}
