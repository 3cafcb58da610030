package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
)

func (c *comparison) compareClusters(before, after map[string]*config.Listener) {
	used := func(listeners map[string]*config.Listener) map[string]*api.Cluster {
		clusters := map[string]*api.Cluster{}
		for _, listener := range listeners {
			clusters[listener.ClusterName] = listener.Policy.GetCluster()
		}
		return clusters
	}
	had, has := used(before), used(after)
	for _, name := range namesIn(had, has) {
		old, next, owner := had[name], has[name], "cluster "+name+": "
		if old == nil || next == nil {
			continue
		}
		c.compareSettings(owner, &api.Cluster{Bootstrap: old.GetBootstrap()}, &api.Cluster{Bootstrap: next.GetBootstrap()})
		c.compareOptional(owner, "tls", old.GetTls(), next.GetTls())
		c.compareOptional(owner, "sasl", old.GetSasl(), next.GetSasl())
		if !shareBroker(old, next) {
			c.losesAccess("every client of cluster %s, if its new bootstrap leads to another cluster", name)
			c.losesOffsets("every consumer of cluster %s, if its new bootstrap leads to another cluster", name)
		}
	}
}

func shareBroker(a, b *api.Cluster) bool {
	return len(without(a.GetBootstrap(), b.GetBootstrap())) < len(a.GetBootstrap())
}

func (c *comparison) compareGroups() {
	for _, name := range namesIn(c.groups, nil) {
		if old, next := c.old.Written.GetGroups()[name], c.next.Written.GetGroups()[name]; old != nil && next != nil {
			c.compareOptional("group "+name+": ", "audit", old.GetAudit(), next.GetAudit())
			c.compareOptional("group "+name+": ", "admin", old.GetAdmin(), next.GetAdmin())
			c.compareOptional("group "+name+": ", "ledger", old.GetLedger(), next.GetLedger())
		}
	}
}

func (c *comparison) compareListener(old, next *config.Listener) {
	switch {
	case old == nil:
		c.change("a new listener binds %s", next.Bind)
		return
	case next == nil:
		c.report.Drains = append(c.report.Drains, c.listener+" is removed")
		return
	}
	if reasons := whyReplaced(old, next); len(reasons) > 0 {
		c.report.Drains = append(c.report.Drains, c.listener+" is replaced: "+strings.Join(reasons, "; "))
	}
	c.compareAuthentication(old.Policy, next.Policy)
	c.compareSettings("", ownSettings(old.Policy), ownSettings(next.Policy))
	if old.TLS != nil && next.TLS != nil {
		c.compareSettings("tls.", old.TLS, next.TLS)
	}
	if old.TLS.GetClientCa() == nil && next.TLS.GetClientCa() != nil {
		c.losesAccess("clients with no certificate under tls.clientCa")
	}
	if turned := onOrOff("tls", old.TLS != nil, next.TLS != nil); turned != "" {
		c.losesAccess("every client until its own settings are changed, since %s", turned)
	}
	if old.Bind.Port() != next.Bind.Port() {
		c.losesAccess("clients that bootstrap at port %d", old.Bind.Port())
	}
}

func ownSettings(p *api.Policy) *api.Policy {
	return &api.Policy{Routing: p.GetRouting(), Security: p.GetSecurity(), ProxyProtocol: p.GetProxyProtocol(), Placement: p.GetPlacement()}
}

// whyReplaced lists the changes to the settings of Envoy's own listener, which Envoy cannot apply to an open listener.
func whyReplaced(old, next *config.Listener) []string {
	changed := func(setting string, from, to any) string {
		if from == to {
			return ""
		}
		return fmt.Sprintf("%s goes from %v to %v", setting, from, to)
	}
	return slices.DeleteFunc([]string{
		changed("bind", old.Bind, next.Bind),
		changed("the range of brokers' ports", portRange(old), portRange(next)),
		changed("cluster", old.ClusterName, next.ClusterName),
		onOrOff("tls", old.TLS != nil, next.TLS != nil),
		onOrOff("tls.clientCa", old.TLS.GetClientCa() != nil, next.TLS.GetClientCa() != nil),
		onOrOff("sni", old.Policy.GetSni() != nil, next.Policy.GetSni() != nil),
		onOrOff("proxyProtocol", old.Policy.GetProxyProtocol() != nil, next.Policy.GetProxyProtocol() != nil),
	}, func(reason string) bool { return reason == "" })
}

func portRange(l *config.Listener) string {
	if len(l.BrokerPorts) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d-%d", l.BrokerPorts[0], l.BrokerPorts[len(l.BrokerPorts)-1])
}

// policyOf is nil, and so empty, for a listener that one of the files lacks.
func policyOf(l *config.Listener) *api.Policy {
	if l == nil {
		return nil
	}
	return l.Policy
}

func (c *comparison) compareTopics(old, next *config.Listener) {
	if next == nil {
		return
	}
	c.compareRegistries(policyOf(old), next.Policy)
	had, has := policyOf(old).GetVirtualTopics(), next.Policy.GetVirtualTopics()
	for _, name := range namesIn(had, has) {
		switch before, after, owner := had[name], has[name], "topic "+name+": "; {
		case before == nil:
			c.change("topic %s is published, from source %s", name, after.GetSource())
		case after == nil:
			c.change("topic %s is no longer published", name)
		default:
			c.compareSettings(owner, &api.PolicyTopic{Source: before.GetSource()}, &api.PolicyTopic{Source: after.GetSource()})
			c.compareControls(name, before, after)
		}
	}
}
