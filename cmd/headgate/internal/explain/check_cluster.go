package explain

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

func (s *CheckResult) checkCluster(ctx context.Context, cluster *Cluster, inspect Inspectors) {
	live, err := inspect.Cluster(ctx, cluster.Settings)
	if err != nil {
		s.addError("cannot connect: %v; check its bootstrap, tls and sasl", err)
		return
	}
	s.success = fmt.Sprintf("Connected to %s (brokers: %d, visible topics: %d)", s.Subject, len(live.Brokers), len(live.Topics))
	for _, broker := range live.Brokers {
		if !broker.Address.IsValid() {
			s.addError("broker %d does not answer at %s; check that it is up, and that gateways can reach its advertised address",
				broker.ID, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
		}
	}
	sources := map[string]string{}
	for _, listener := range cluster.Listeners {
		s.checkRouting(live, listener)
		s.checkRacks(live, listener)
		for name, topic := range listener.Policy.GetVirtualTopics() {
			sources[name] = topic.GetSource()
		}
	}
	s.checkSources(live, sources)
	s.checkACLs(ctx, cluster, inspect)
	s.checkRecords(ctx, live, cluster, inspect)
}

func (s *CheckResult) checkRouting(live *policy.Cluster, listener *config.Listener) {
	routing, paths, name := listener.Routing(), listener.Paths(), listener.Policy.GetListener()
	var uncovered []string
	for _, broker := range live.Brokers {
		if _, _, ok := routing.Advertise(broker.ID, broker.Host, placement.Path{}); !ok {
			s.addError("broker %d is outside brokerIds %s of listener %s, so its partitions are out of reach; widen the range",
				broker.ID, listener.Policy.GetPorts().GetBrokerIds(), name)
			continue
		}
		for _, path := range paths {
			if host, _, _ := routing.Advertise(broker.ID, broker.Host, path); listener.Certificate != nil && listener.Certificate.VerifyHostname(host) != nil {
				uncovered = append(uncovered, host)
			}
		}
	}
	// A sidecar's certificate needs to cover only the broker beside it.
	if len(uncovered) > 0 && (listener.Policy.GetSidecar() == nil || len(uncovered) == len(live.Brokers)) {
		s.warn("the certificate of listener %s does not cover %s", name, strings.Join(slices.Compact(uncovered), ", "))
	}
}

func (s *CheckResult) checkSources(live *policy.Cluster, sources map[string]string) {
	topics := slices.Sorted(maps.Keys(live.Topics))
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		stem, prefixed := strings.CutSuffix(sources[name], "*")
		switch next, exists := slices.BinarySearch(topics, stem); {
		case !prefixed && !exists:
			s.addError("source topic %q of virtual topic %q is missing; create it, or give the gateway its ACLs if it exists", stem, name)
		case prefixed && (next == len(topics) || !strings.HasPrefix(topics[next], stem)):
			s.warn("no topic matches source %q of virtual topic %q yet", sources[name], name)
		}
	}
}

func (s *CheckResult) checkRacks(live *policy.Cluster, listener *config.Listener) {
	topology := listener.Topology()
	if topology == nil {
		return
	}
	for _, broker := range live.Brokers {
		if topology.Zone(topology.ZoneOfRack(broker.Rack)) == nil {
			s.warn("no zone of listener %s has the rack %q of broker %d, so it is in the zone %s and its bytes may cross zones",
				listener.Policy.GetListener(), broker.Rack, broker.ID, placement.DefaultZone)
		}
	}
}
