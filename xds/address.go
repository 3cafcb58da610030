package xds

import (
	"net/netip"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
)

// hostAddress takes a name or an IP address.
func hostAddress(host string, port uint16) *corev3.Address {
	return &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address: host, PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(port)},
	}}}
}

func address(bind netip.AddrPort) *corev3.Address {
	address := hostAddress(bind.Addr().String(), bind.Port())
	address.GetSocketAddress().Ipv4Compat = bind.Addr() == netip.IPv6Unspecified() // [::] means every address, as it does to a broker.
	return address
}

// setEndpoints gives a cluster its hosts, and has Envoy resolve them with DNS if any is a name. It reports whether any is.
func setEndpoints(cluster *clusterv3.Cluster, addresses ...*corev3.Address) (named bool) {
	var endpoints []*endpointv3.LbEndpoint
	for _, address := range addresses {
		endpoints = append(endpoints, &endpointv3.LbEndpoint{
			HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: address}},
		})
		if socket := address.GetSocketAddress(); socket != nil {
			_, notIP := netip.ParseAddr(socket.GetAddress())
			named = named || notIP != nil
		}
	}
	cluster.LoadAssignment = &endpointv3.ClusterLoadAssignment{
		ClusterName: cluster.GetName(), Endpoints: []*endpointv3.LocalityLbEndpoints{{LbEndpoints: endpoints}},
	}
	if named {
		cluster.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STRICT_DNS}
		// By default a name with an IPv6 address is never tried over IPv4.
		cluster.DnsLookupFamily = clusterv3.Cluster_V4_PREFERRED
	}
	return named
}
