package config

import (
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// brokerPorts is empty for an invalid range, which the policy compiler reports.
func brokerPorts(spec *api.PortsRouting) []uint16 {
	lowest, highest, err := policy.ParseBrokerIDs(spec.GetBrokerIds())
	first := int64(spec.GetFirst())
	last := first + int64(highest-lowest)
	if err != nil || first == 0 || last > math.MaxUint16 {
		return nil
	}
	var ports []uint16
	for port := first; port <= last; port++ {
		ports = append(ports, uint16(port))
	}
	return ports
}

// binding is a range of ports that one setting binds.
type binding struct {
	address     netip.Addr
	first, last uint16
	at          *location
}

func bindingsOf(listener *Listener, at *location) []binding {
	if !listener.Bind.IsValid() {
		return nil
	}
	address, port := listener.Bind.Addr(), listener.Bind.Port()
	bindings := []binding{{address, port, port, at.field("bind")}}
	if ports := listener.BrokerPorts; len(ports) > 0 {
		bindings = append(bindings, binding{address, ports[0], ports[len(ports)-1], at.field("ports", "first")})
	}
	return bindings
}

// covers reports whether the binding includes that address. On a gateway, [::] includes IPv4 too.
func (b binding) covers(address netip.Addr) bool {
	return b.address == address || b.address.IsUnspecified() && (b.address.Is6() || address.Is4())
}

// checkPortConflicts reports the later of any two bindings of one group that need the same port.
func (l *loader) checkPortConflicts(bound []binding) {
	slices.SortStableFunc(bound, func(a, b binding) int { return a.at.position().line - b.at.position().line })
	for i, later := range bound {
		for _, earlier := range bound[:i] {
			port := max(earlier.first, later.first)
			if port <= min(earlier.last, later.last) && (earlier.covers(later.address) || later.covers(earlier.address)) {
				l.errorf(later.at, "port %d is already bound on %s by %s (line %d); choose a free port, allowing one for each of brokerIds",
					port, earlier.address, earlier.at.settingPath(), earlier.at.position().line)
				break
			}
		}
	}
}

// checkLoops rejects a listener that binds the address of one of its own brokers.
func (l *loader) checkLoops(listener *Listener, bindings []binding) {
	brokers := append([]string{listener.Policy.GetSidecar().GetBroker()}, listener.Policy.GetCluster().GetBootstrap()...)
	for _, written := range brokers {
		broker, err := netip.ParseAddrPort(strings.Replace(written, "localhost:", "127.0.0.1:", 1))
		if err != nil {
			continue
		}
		for _, b := range bindings {
			local := broker.Addr() == b.address || broker.Addr().IsLoopback() && b.covers(broker.Addr())
			if local && b.first <= broker.Port() && broker.Port() <= b.last {
				l.errorf(b.at, "port %d is where the broker %s is, so the gateway would connect to itself; choose a free port", broker.Port(), written)
			}
		}
	}
}
