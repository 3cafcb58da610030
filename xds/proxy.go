package xds

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	statevaluev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	proxyprotocolv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/proxy_protocol/v3"
	statev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/set_filter_state/v3"
)

// portKey is the filter state in which the module looks for the socket's own port.
const portKey = "headgate.port"

// proxyProtocol reads a header of either version from any peer. The module closes one that is not trusted to send it.
func proxyProtocol() *proxyprotocolv3.ProxyProtocol {
	return &proxyprotocolv3.ProxyProtocol{AllowRequestsWithoutProxyProtocol: true}
}

// keepPort saves the port that names the broker, since balancePorts and a PROXY header each replace the address that the module can see.
func keepPort() *statev3.Config {
	port := &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: "%DOWNSTREAM_DIRECT_LOCAL_PORT%"}}
	return &statev3.Config{OnNewConnection: []*statevaluev3.FilterStateValue{{
		Key:        &statevaluev3.FilterStateValue_ObjectKey{ObjectKey: portKey},
		FactoryKey: "envoy.string",
		Value: &statevaluev3.FilterStateValue_FormatString{FormatString: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: port},
		}},
	}}}
}
