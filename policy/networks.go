package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
)

// Networks is a set of IP addresses.
type Networks []netip.Prefix

// Contains reports whether any of the networks holds address.
func (n Networks) Contains(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

// ParseNetwork reads an IP address or a CIDR range.
func ParseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if !strings.Contains(text, "/") {
		var address netip.Addr
		address, err = netip.ParseAddr(text)
		network = netip.PrefixFrom(address, address.BitLen())
	}
	switch {
	case err != nil || network.Addr().Is4In6():
		return network, fmt.Errorf("%q is not an IP address or a range; write it as 198.51.100.7 or 198.51.100.0/24", text)
	case network != network.Masked():
		return network, fmt.Errorf("%q could mean one address or its range; write %s or %s", text, network.Addr(), network.Masked())
	}
	return network, nil
}

func compileNetworks(written []string, at location) (networks Networks) {
	for i, text := range written {
		network, err := ParseNetwork(text)
		if err != nil {
			at.index(i).report("%v", err)
		}
		networks = append(networks, network)
	}
	return networks
}

func compileProxies(spec *api.ProxyProtocol, at location) Networks {
	if spec != nil && len(spec.GetTrusted()) == 0 {
		at.report("name the proxies whose PROXY header is trusted, as in trusted: [10.0.0.0/24]")
	}
	return compileNetworks(spec.GetTrusted(), at.at("trusted"))
}
