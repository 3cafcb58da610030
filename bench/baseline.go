package main

import (
	"net/netip"

	"github.com/headgate/headgate/internal/testbed"
)

const envoyTypes = "type.googleapis.com/envoy.extensions."

// startBaseline starts an Envoy that passes each connection on to the broker. It does not use the rendered file:
// every setting has Envoy's default, except those that spread connections over the workers and allow enough of them.
func startBaseline(t testbed.T, c *cluster, s setup) *proxy {
	return startFilters(t, c, s, tcpProxyFilter(nil))
}

// startPassThrough starts the baseline with the pass-through module in front of tcp_proxy. It turns tcp_proxy's idle timer
// off as a gateway does, since that timer's cost would raise the floor and make the gateway look closer to it.
func startPassThrough(t testbed.T, c *cluster, s setup) *proxy {
	library := testbed.Built(t, "bin/libpassthrough.so", "passthrough")
	module := testbed.Object{"name": "envoy.filters.network.dynamic_modules", "typed_config": testbed.Object{
		"@type":                 envoyTypes + "filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter",
		"filter_name":           "passthrough",
		"dynamic_module_config": testbed.Object{"module": testbed.Object{"local": testbed.Object{"filename": library}}, "do_not_close": true},
	}}
	return startFilters(t, c, s, module, tcpProxyFilter(testbed.Object{"idle_timeout": "0s"}))
}

func tcpProxyFilter(extra testbed.Object) testbed.Object {
	settings := testbed.Object{"@type": envoyTypes + "filters.network.tcp_proxy.v3.TcpProxy", "stat_prefix": "kafka", "cluster": "kafka"}
	return testbed.Object{"name": "envoy.filters.network.tcp_proxy", "typed_config": testbed.With(settings, extra)}
}

// startFilters starts an Envoy with one listener that has these network filters.
func startFilters(t testbed.T, c *cluster, s setup, filters ...testbed.Object) *proxy {
	address, broker := c.front, c.behindFront
	if !s.advertised {
		address = testbed.Loopback(testbed.FreePorts(t, 1))
		broker = c.address
	}
	p := &proxy{leader: address, broker: c.address}
	chain := testbed.Object{"filters": filters}
	if s.tls {
		chain["transport_socket"] = tlsSocket(t, p.enableTLS(t, s))
	}
	listener := testbed.Object{
		"address":                   socketAddress(t, address),
		"filter_chains":             []testbed.Object{chain},
		"enable_reuse_port":         false,
		"connection_balance_config": testbed.Object{"exact_balance": testbed.Object{}},
	}
	endpoint := testbed.Object{"endpoint": testbed.Object{"address": socketAddress(t, broker)}}
	upstream := testbed.Object{
		"name":             "kafka",
		"load_assignment":  testbed.Object{"cluster_name": "kafka", "endpoints": []testbed.Object{{"lb_endpoints": []testbed.Object{endpoint}}}},
		"circuit_breakers": testbed.Object{"thresholds": []testbed.Object{{"max_connections": highLimit, "max_pending_requests": highLimit}}},
	}
	bootstrap := testbed.Object{"static_resources": testbed.Object{"listeners": []testbed.Object{listener}, "clusters": []testbed.Object{upstream}}}
	p.Gateway = testbed.RunBootstrap(t, bootstrap, address, s.workers())
	return p
}

func socketAddress(t testbed.T, address string) testbed.Object {
	parsed, err := netip.ParseAddrPort(address)
	testbed.Must(t, err)
	return testbed.Object{"socket_address": testbed.Object{"address": parsed.Addr().String(), "port_value": parsed.Port()}}
}

// tlsSocket puts a gateway listener's TLS settings in Envoy's terms.
func tlsSocket(t testbed.T, settings testbed.Object) testbed.Object {
	file := func(key string) testbed.Object {
		return testbed.Object{"filename": testbed.Dig[string](t, settings, key, "file")}
	}
	common := testbed.Object{"tls_certificates": []testbed.Object{{"certificate_chain": file("cert"), "private_key": file("key")}}}
	_, mutual := settings["clientCa"]
	if mutual {
		common["validation_context"] = testbed.Object{"trusted_ca": file("clientCa")}
	}
	return testbed.Object{"name": "envoy.transport_sockets.tls", "typed_config": testbed.Object{
		"@type": envoyTypes + "transport_sockets.tls.v3.DownstreamTlsContext", "common_tls_context": common, "require_client_certificate": mutual,
	}}
}
