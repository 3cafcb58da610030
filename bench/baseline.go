package main

import (
	"net/netip"

	"github.com/headgate/headgate/internal/testbed"
)

const envoyTypes = "type.googleapis.com/envoy.extensions."

// startYardstick starts an Envoy that passes each connection on to the broker. It owes nothing to the rendered file:
// every setting has Envoy's default, but for those that spread connections over the workers and let enough of them in.
func startYardstick(t testbed.T, c *cluster, s setup) *proxy {
	address, broker := c.front, c.behindFront
	if !s.advertised {
		address, broker = testbed.Loopback(testbed.FreePorts(t, 1)), c.address
	}
	p := &proxy{leader: address, broker: c.address}
	chain := testbed.Object{"filters": []testbed.Object{{
		"name":         "envoy.filters.network.tcp_proxy",
		"typed_config": testbed.Object{"@type": envoyTypes + "filters.network.tcp_proxy.v3.TcpProxy", "stat_prefix": "kafka", "cluster": "kafka"},
	}}}
	if s.tls {
		chain["transport_socket"] = tlsSocket(t, p.secure(t, s))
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
		"circuit_breakers": testbed.Object{"thresholds": []testbed.Object{{"max_connections": plenty, "max_pending_requests": plenty}}},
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
