package config

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

const (
	idPlaceholder   = "{id}"
	hostPlaceholder = "{host}"
)

// Routing maps the addresses that clients connect to onto brokers. It is nil only for a listener with an error.
func (l *Listener) Routing() policy.Routing {
	// Topics and subscriptions do not affect routing, and compiling them may be slow.
	compiled, err := policy.Compile(&api.Policy{
		Listener: l.Policy.GetListener(), Cluster: l.Policy.GetCluster(), Routing: l.Policy.GetRouting(), Placement: l.Policy.GetPlacement(),
	})
	if err != nil {
		return nil
	}
	return compiled.Routing
}

// Topology is the placement of the listener's group, or nil.
func (l *Listener) Topology() *placement.Topology {
	topology, _ := policy.CompilePlacement(l.Policy.GetPlacement()) // Loading has checked it.
	return topology
}

// Paths lists every zone and gateway through which the file allows a broker to be advertised. Gateways that connect to the control
// plane later add others.
func (l *Listener) Paths() (paths []placement.Path) {
	zones := l.Policy.GetPlacement().GetZones()
	if len(zones) == 0 {
		return []placement.Path{{}}
	}
	for _, zone := range sortedNames(zones) {
		if l.Policy.GetPorts().GetHost() != policy.GatewayPlaceholder {
			paths = append(paths, placement.Path{Zone: zone})
			continue
		}
		for _, gateway := range zones[zone].GetGateways() {
			paths = append(paths, placement.Path{Zone: zone, Gateway: strings.Trim(gateway, "[]")})
		}
	}
	return paths
}

// BrokerHost is the template of the host that is advertised for a broker. It may contain {id} and {host}, and with a placement
// also {zone} and {gateway}.
func (l *Listener) BrokerHost() string {
	host, _ := l.advertisedHostPort()
	if l.Policy.GetPlacement() == nil {
		return policy.ExpandHost(host, placement.Path{})
	}
	return host
}

// CertificateNames lists the names, wildcards and IP addresses that the listener's certificate has to cover. It is empty
// when they depend on the brokers in a way that no wildcard covers; see [Listener.BrokerHost].
func (l *Listener) CertificateNames() (names []string) {
	for _, path := range l.Paths() {
		host := policy.ExpandHost(l.BrokerHost(), path)
		label, domain, _ := strings.Cut(host, ".")
		switch {
		case strings.Contains(host, hostPlaceholder) || strings.Contains(domain, idPlaceholder):
			return nil
		case !strings.Contains(label, idPlaceholder):
			names = append(names, host)
		case domain == "":
			return nil
		default:
			names = append(names, "*."+domain)
		}
	}
	return slices.Compact(names)
}

// Bootstrap is the host:port that clients bootstrap from. With a placement it is a comma-separated list, with one for each path.
// It may contain {id} or {host} for a sidecar, and {gateway} with a placement; any broker's or gateway's value works.
func (l *Listener) Bootstrap() string {
	host, port := l.advertisedHostPort()
	if l.Policy.GetSni() != nil {
		// Any name that is not a broker's works. This one matches the same wildcard certificate as theirs.
		labels := strings.Split(host, ".")
		for i, label := range labels {
			if strings.Contains(label, idPlaceholder) {
				labels[i] = "bootstrap"
			}
		}
		host = strings.Join(labels, ".")
	}
	var addresses []string
	for _, path := range l.Paths() {
		addresses = append(addresses, net.JoinHostPort(policy.ExpandHost(host, path), port))
	}
	return cmp.Or(strings.Join(slices.Compact(addresses), ","), net.JoinHostPort(host, port))
}

func (l *Listener) advertisedHostPort() (host, port string) {
	if ports := l.Policy.GetPorts(); ports != nil {
		return strings.Trim(ports.GetHost(), "[]"), strconv.Itoa(int(l.Bind.Port()))
	}
	// Loading has checked that it splits.
	host, port, _ = net.SplitHostPort(cmp.Or(l.Policy.GetSni().GetBrokers(), l.Policy.GetSidecar().GetBrokers()))
	return host, port
}
