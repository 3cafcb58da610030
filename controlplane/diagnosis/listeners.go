package diagnosis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
)

// listenerState is what all of a listener's subscriptions have in common.
type listenerState struct {
	// serving says that clients can use the listener, and a ready gateway reaches its cluster.
	serving bool
	// findings are about its gateways and its cluster.
	findings []Finding
	// missingSources has a finding for each virtual topic whose source topic is missing.
	missingSources map[string]Finding
}

func (s *Snapshot) diagnoseListeners() map[string]*listenerState {
	listeners := map[string]*listenerState{}
	for i, configured := range s.config.Groups {
		group := s.Groups[i]
		groupFindings := group.findings()
		for _, l := range configured.Listeners {
			cluster, serving := clusterFindings(group, l)
			unusable := unusableFindings(l.Policy)
			listeners[l.Policy.GetListener()] = &listenerState{
				serving: serving && len(unusable) == 0, findings: slices.Concat(unusable, groupFindings, cluster), missingSources: map[string]Finding{},
			}
		}
	}
	for _, report := range s.reports {
		for _, gap := range report.GetGaps() {
			if l := listeners[gap.GetListener()]; l != nil {
				s.addGap(l, gap)
			}
		}
	}
	return listeners
}

func unusableFindings(listener *api.Policy) []Finding {
	if listener.GetUnusable() == "" {
		return nil
	}
	return []Finding{{
		Level: Bad, Kind: Outage, Title: "No client can use listener " + listener.GetListener() + ", since " + listener.GetUnusable(),
		Advice: "Replace the file. `headgate validate` says what is wrong with it.",
	}}
}

func clusterFindings(group *Group, l *config.Listener) (findings []Finding, serving bool) {
	name := l.Policy.GetListener()
	unreachable := Finding{
		Level: Bad, Kind: Outage, Title: "Cluster " + l.ClusterName + " cannot be reached",
		Advice: "Its clients are not at fault. Check the brokers, the network and the gateway's own credentials with `headgate validate --connect`.",
	}
	partly := Finding{
		Level: Warn, Kind: Degraded, Title: "Some brokers of cluster " + l.ClusterName + " cannot be reached",
		Advice: "The partitions that they lead are out of reach until they return, or other brokers take over.",
	}
	for _, member := range filter(group.Gateways, Gateway.answers) {
		var cluster *api.ClusterStatus // nil if the gateway lacks the listener
		if i := slices.IndexFunc(member.GetClusters(), func(c *api.ClusterStatus) bool { return slices.Contains(c.GetListeners(), name) }); i >= 0 {
			cluster = member.GetClusters()[i]
		}
		if cluster != nil && !cluster.GetReachable() {
			unreachable.addGateway(member, cluster.GetCause())
			continue
		}
		serving = serving || member.GetReady()
		if cluster.GetCause() != "" {
			partly.addGateway(member, cluster.GetCause())
		}
	}
	if serving {
		unreachable.Kind = Degraded
		unreachable.Title += " from some gateways of " + group.Name
	}
	return filter([]Finding{unreachable, partly}, func(f Finding) bool { return len(f.Gateways) > 0 }), serving
}

// addGateway keeps the first gateway's cause, since the others' differ only in their own ports.
func (f *Finding) addGateway(member Gateway, cause string) {
	f.Gateways = append(f.Gateways, member.GetId())
	if len(f.Details) == 0 && cause != "" {
		f.Details = []string{cause}
	}
}

func (s *Snapshot) addGap(l *listenerState, gap *api.ClusterGap) {
	for _, topic := range gap.GetSourcelessTopics() {
		if _, known := l.missingSources[topic]; known {
			continue
		}
		l.missingSources[topic] = Finding{
			Level: Bad, Kind: MissingSource, Topic: topic, Listeners: []string{gap.GetListener()},
			Title:  fmt.Sprintf("The cluster shows no source topic %q", s.config.Written.GetVirtualTopics()[topic].GetSource()),
			Advice: "Its clients wait for the topic. Correct the virtual topic's `source`, create the topic, or add the ACLs that `headgate validate` prints.",
		}
	}
	for _, broker := range gap.GetUnroutableBrokers() {
		l.findings = appendNew(l.findings, Finding{
			Level: Warn, Kind: Degraded, Title: fmt.Sprintf("Broker %d has no port on %s", broker, gap.GetListener()),
			Advice: "Its partitions are out of reach. Widen the listener's `brokerIds`.",
		})
	}
}

// listenerFindings are those of the listeners that admit a subscription. While one of them serves, an outage is a warning.
func (s *Snapshot) listenerFindings(name string, admitting []Listener) (findings []Finding) {
	serving := slices.ContainsFunc(admitting, func(l Listener) bool { return s.listeners[l.Name].serving })
	for _, l := range admitting {
		state := s.listeners[l.Name]
		for _, f := range state.findings {
			f.blocks = f.Kind == Outage && !serving
			if !f.blocks {
				f.Level, f.Kind = Warn, Degraded
			}
			findings = appendNew(findings, f)
		}
		grants := s.grants(name, l.Name)
		for _, topic := range slices.Concat(grants.GetProduce(), grants.GetConsume()) {
			if f, missing := state.missingSources[topic]; missing {
				findings = appendNew(findings, f)
			}
		}
	}
	return findings
}

// Infrastructure has each finding about a gateway, a cluster or a source topic once, most urgent first.
func (s *Snapshot) Infrastructure() (findings []Finding) {
	missingSources := map[string]Finding{}
	for _, l := range s.listenerList {
		findings = appendNew(findings, s.listeners[l.Name].findings...)
		maps.Copy(missingSources, s.listeners[l.Name].missingSources)
	}
	for _, topic := range slices.Sorted(maps.Keys(missingSources)) {
		findings = append(findings, missingSources[topic])
	}
	for _, g := range s.Groups {
		if g.Version == "" && len(g.Gateways) > 0 { // it has no listeners
			findings = appendNew(findings, filter(g.findings(), func(f Finding) bool { return f.Kind != Outage })...)
		}
		if members := filter(g.Gateways, func(m Gateway) bool { return m.Health == HasProblems }); len(members) > 0 {
			findings = append(findings, g.finding(members, "reports a problem", "report problems", ""))
		}
	}
	slices.SortStableFunc(findings, compareFindings)
	return findings
}

// appendNew adds each finding once. A repeated one, as when two groups use one cluster, only adds its gateways to the first.
func appendNew(findings []Finding, more ...Finding) []Finding {
	for _, f := range more {
		i := slices.IndexFunc(findings, func(known Finding) bool { return known.Title == f.Title && known.Topic == f.Topic })
		switch {
		case i < 0:
			findings = append(findings, f)
		case !slices.Equal(findings[i].Gateways, f.Gateways):
			findings[i].Gateways = distinct(slices.Concat(findings[i].Gateways, f.Gateways))
		}
	}
	return findings
}
