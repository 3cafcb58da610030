package xds

import (
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"

	"github.com/headgate/headgate/controlplane/config"
)

// balancePorts spreads the connections of all of a listener's ports over the workers together. The module passes each
// socket from a broker's port to the bootstrap port, and Envoy runs the listener filters again there. So the other
// filters are disabled on the brokers' ports: a PROXY header can be read only once.
func (t *translator) balancePorts(listener *listenerv3.Listener, from *config.Listener) {
	ports := from.BrokerPorts
	onBrokerPort := &listenerv3.ListenerFilterChainMatchPredicate{Rule: &listenerv3.ListenerFilterChainMatchPredicate_DestinationPortRange{
		DestinationPortRange: &typev3.Int32Range{Start: int32(ports[0]), End: int32(ports[len(ports)-1]) + 1},
	}}
	for _, filter := range listener.GetListenerFilters() {
		filter.FilterDisabled = onBrokerPort
	}
	listener.ListenerFilters = append(listener.ListenerFilters, t.moduleListenerFilter(balanceFilter, from.Bind.String()))
}
