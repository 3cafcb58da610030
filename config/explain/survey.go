package explain

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/placement"
	"github.com/headgate/headgate/filter/policy"
)

// Inspect connects to a cluster as a gateway would.
type Inspect func(context.Context, *api.Cluster) (*policy.Cluster, error)

// Survey is how one live cluster measures up to the configuration.
type Survey struct {
	Cluster  string
	Live     *policy.Cluster // nil when no connection succeeded
	Faults   []string        // what will fail for clients
	Warnings []string        // what may
}

// Connect surveys all the groups' clusters at once.
func Connect(ctx context.Context, groups []*config.Group, inspect Inspect) []*Survey {
	var surveys []*Survey
	var running sync.WaitGroup
	for _, cluster := range Clusters(groups) {
		s := &Survey{Cluster: cluster.Name}
		surveys = append(surveys, s)
		running.Go(func() { s.take(ctx, cluster, inspect) })
	}
	running.Wait()
	return surveys
}

func (s *Survey) take(ctx context.Context, cluster *Cluster, inspect Inspect) {
	live, err := inspect(ctx, cluster.Settings)
	if err != nil {
		s.fault("cannot connect: %v; check its bootstrap, tls and sasl", err)
		return
	}
	s.Live = live
	for _, broker := range live.Brokers {
		if !broker.Address.IsValid() {
			s.fault("broker %d does not answer at %s; check that it is up, and that gateways can reach its advertised address",
				broker.ID, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
		}
	}
	sources := map[string]string{}
	for _, listener := range cluster.Listeners {
		s.checkRouting(listener)
		s.checkRacks(listener)
		for name, topic := range listener.Policy.GetVirtualTopics() {
			sources[name] = topic.GetSource()
		}
	}
	s.checkSources(sources)
}

func (s *Survey) checkRouting(listener *config.Listener) {
	routing, paths, name := listener.Routing(), listener.Paths(), listener.Policy.GetListener()
	var uncovered []string
	for _, broker := range s.Live.Brokers {
		if _, _, ok := routing.Advertise(broker.ID, broker.Host, placement.Path{}); !ok {
			s.fault("broker %d is outside brokerIds %s of listener %s, so its partitions are out of reach; widen the range",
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
	if len(uncovered) > 0 && (listener.Policy.GetSidecar() == nil || len(uncovered) == len(s.Live.Brokers)) {
		s.warn("the certificate of listener %s does not cover %s", name, strings.Join(slices.Compact(uncovered), ", "))
	}
}

func (s *Survey) checkSources(sources map[string]string) {
	topics := slices.Sorted(maps.Keys(s.Live.Topics))
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		stem, prefixed := strings.CutSuffix(sources[name], "*")
		switch next, exists := slices.BinarySearch(topics, stem); {
		case !prefixed && !exists:
			s.fault("source topic %q of virtual topic %q is missing; create it, or give the gateway its ACLs if it exists", stem, name)
		case prefixed && (next == len(topics) || !strings.HasPrefix(topics[next], stem)):
			s.warn("no topic matches source %q of virtual topic %q yet", sources[name], name)
		}
	}
}

func (s *Survey) fault(format string, args ...any) {
	s.Faults = append(s.Faults, fmt.Sprintf(format, args...))
}

func (s *Survey) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Print writes the survey for people.
func (s *Survey) Print(w io.Writer) {
	if s.Live == nil {
		fmt.Fprintf(w, "Tried cluster %s\n", s.Cluster)
	} else {
		fmt.Fprintf(w, "Connected to cluster %s (brokers: %d, topics in view: %d)\n", s.Cluster, len(s.Live.Brokers), len(s.Live.Topics))
	}
	for _, fault := range s.Faults {
		fmt.Fprintln(w, "  fault:", fault)
	}
	for _, warning := range s.Warnings {
		fmt.Fprintln(w, "  warning:", warning)
	}
	fmt.Fprintln(w)
}
