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

// Routing ties the addresses that clients dial to brokers. It is nil only for a listener that did not load.
func (l *Listener) Routing() policy.Routing {
	// Topics and subscriptions have no bearing on it, and may be many.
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

// Paths lists every way by which the file says that a broker may be advertised. Gateways that join later add others.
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

// BrokerHost is the host that clients are told for a broker, with {id} and {host} standing for the broker's own, and
// under a placement {zone} and {gateway} for its path.
func (l *Listener) BrokerHost() string {
	host, _ := l.template()
	if l.Policy.GetPlacement() == nil {
		return policy.OnPath(host, placement.Path{})
	}
	return host
}

// CertificateNames lists the names, wildcards and IP addresses that the listener's certificate has to cover. It is empty
// when they depend on the brokers in a way that no wildcard covers; see [Listener.BrokerHost].
func (l *Listener) CertificateNames() (names []string) {
	for _, path := range l.Paths() {
		host := policy.OnPath(l.BrokerHost(), path)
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

// Bootstrap is a host:port for clients to start from, or under a placement one for each path, with commas between them.
// A sidecar's may hold {id} or {host}, and a placement's {gateway}: any will do.
func (l *Listener) Bootstrap() string {
	host, port := l.template()
	if l.Policy.GetSni() != nil {
		// Any name that is no broker's will do. This one falls under the same wildcard as theirs.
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
		addresses = append(addresses, net.JoinHostPort(policy.OnPath(host, path), port))
	}
	return cmp.Or(strings.Join(slices.Compact(addresses), ","), net.JoinHostPort(host, port))
}

func (l *Listener) template() (host, port string) {
	if ports := l.Policy.GetPorts(); ports != nil {
		return strings.Trim(ports.GetHost(), "[]"), strconv.Itoa(int(l.Bind.Port()))
	}
	// Loading has checked that it splits.
	host, port, _ = net.SplitHostPort(cmp.Or(l.Policy.GetSni().GetBrokers(), l.Policy.GetSidecar().GetBrokers()))
	return host, port
}
