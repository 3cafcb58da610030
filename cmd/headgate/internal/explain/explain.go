// Package explain describes what a configuration enforces and needs, and checks the live servers against it.
package explain

import (
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/acl"
	"github.com/headgate/headgate/controlplane/config"
)

// Groups describes each group and its listeners, then what the gateways need of each cluster. The overrides are the
// environment's, and may be nil.
func Groups(w io.Writer, loaded *config.Config, overrides *api.Security) error {
	p := page{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	for _, group := range loaded.Groups {
		p.group(group)
		for _, listener := range group.Listeners {
			p.listener(listener, security(group, listener, overrides))
		}
	}
	for _, cluster := range Clusters(loaded) {
		p.cluster(cluster)
	}
	p.registries(loaded.Groups)
	return p.Flush()
}

// Suspended names the subscriptions that no listener admits for that reason, if there are any.
func Suspended(w io.Writer, loaded *config.Config) error {
	var names []string
	for name, subscription := range loaded.Written.GetSubscriptions() {
		if subscription.GetSuspended() {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	_, err := fmt.Fprintf(w, "Suspended: %s\n\n", strings.Join(names, ", "))
	return err
}

// mergeSection merges one section of all the groups' policies.
func mergeSection[V any](groups []*config.Group, section func(*api.Policy) map[string]V) map[string]V {
	all := map[string]V{}
	for _, group := range groups {
		for _, listener := range group.Listeners {
			maps.Copy(all, section(listener.Policy))
		}
	}
	return all
}

type page struct{ *tabwriter.Writer }

// row writes lines under one label.
func (p page) row(label string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(p, "  %s\t%s\n", label, line)
		label = ""
	}
}

func (p page) listener(l *config.Listener, security []string) {
	fmt.Fprintf(p, "Listener %s, to cluster %s\n", l.Policy.GetListener(), l.ClusterName)
	p.row("Binds", binds(l)...)
	p.row("Clients use", clientAddresses(l)...)
	p.row("DNS", dns(l))
	p.row("Transport", transport(l)...)
	p.row("Proxies", proxies(l.Policy.GetProxyProtocol()))
	p.row("Authentication", authenticationMethods(l.Policy)...)
	p.row("Security", security...)
	p.row("Publishes", topics(l.Policy)...)
	p.row("Admits", subscriptions(l.Policy)...)
	fmt.Fprintln(p)
}

func binds(l *config.Listener) []string {
	if len(l.BrokerPorts) == 0 {
		return []string{l.Bind.String()}
	}
	return []string{
		l.Bind.String() + " for bootstrap",
		fmt.Sprintf("%s for broker ids %s", span(int(l.BrokerPorts[0]), len(l.BrokerPorts)), l.Policy.GetPorts().GetBrokerIds()),
	}
}

func span(first, count int) string {
	if count == 1 {
		return fmt.Sprintf("port %d", first)
	}
	return fmt.Sprintf("ports %d-%d", first, first+count-1)
}

func clientAddresses(l *config.Listener) []string {
	switch ports := l.Policy.GetPorts(); {
	case l.Policy.GetSidecar() != nil:
		return []string{l.Bootstrap() + " for each broker; this gateway passes them all to " + l.Policy.GetSidecar().GetBroker()}
	case ports == nil:
		return []string{l.Bootstrap() + " to bootstrap (or any name that is not a broker's), then " + l.BrokerHost() + " on that port"}
	case ports.GetAdvertisedFirst() != 0 && ports.GetAdvertisedFirst() != ports.GetFirst():
		return []string{
			fmt.Sprintf("%s, on %s for the brokers", l.BrokerHost(), span(int(ports.GetAdvertisedFirst()), len(l.BrokerPorts))),
			fmt.Sprintf("a proxy must pass those to the bound ones in order, and a bootstrap port to %d", l.Bind.Port()),
		}
	default:
		return []string{l.Bootstrap() + " to bootstrap, then the brokers' ports on that host"}
	}
}

func dns(l *config.Listener) string {
	switch names := l.CertificateNames(); {
	case l.Policy.GetSidecar() != nil:
		return l.BrokerHost() + " must lead to the gateway beside that broker"
	case net.ParseIP(l.BrokerHost()) != nil:
		return "none, since clients are told an IP address"
	case l.Policy.GetPlacement() != nil:
		return l.BrokerHost() + " must lead only to gateways of its zone, in every zone"
	case len(names) == 0:
		return l.BrokerHost() + " must lead to this group's gateways, for every broker"
	default:
		return strings.Join(names, ", ") + " must lead to this group's gateways"
	}
}

func transport(l *config.Listener) []string {
	switch {
	case l.TLS == nil && l.Bind.Addr().IsLoopback():
		return []string{"plaintext, on loopback only"}
	case l.TLS == nil:
		return []string{"plaintext: records and PLAIN passwords cross the network in the clear"}
	}
	names := strings.Join(l.CertificateNames(), ", ")
	if names == "" {
		names = l.BrokerHost() + " for each broker that it serves"
	}
	lines := []string{"TLS; the certificate must cover " + names + " and any other name that clients bootstrap from"}
	if l.Certificate != nil {
		lines = append(lines, "it expires on "+l.Certificate.NotAfter.Format(time.DateOnly))
	}
	if l.TLS.GetClientCa() != nil {
		lines = append(lines, "clients must present a certificate under clientCa")
	}
	return lines
}

func topics(spec *api.Policy) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(spec.GetVirtualTopics())) {
		topic, offers := spec.GetVirtualTopics()[name], "producing and consuming"
		if topic.GetProduce() == nil {
			offers = "consuming"
		} else if topic.GetConsume() == nil {
			offers = "producing"
		}
		lines = append(lines, fmt.Sprintf("%s (source %s), for %s", name, topic.GetSource(), offers))
		lines = append(lines, quotas(topic)...)
		if topic.GetProduce().GetAcks() != "" {
			lines = append(lines, "  producers must use acks=all")
		}
		lines = append(lines, records(topic)...)
	}
	if len(lines) == 0 {
		return []string{"nothing: no virtual topic of this cluster names this group"}
	}
	return lines
}

func subscriptions(spec *api.Policy) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(spec.GetSubscriptions())) {
		subscription := spec.GetSubscriptions()[name]
		lines = append(lines, name+", "+describeCredentials(spec, subscription.GetCredentials()))
		detail := func(lead string, items []string) {
			if len(items) > 0 {
				lines = append(lines, "  "+lead+" "+strings.Join(items, ", "))
			}
		}
		detail("only from", subscription.GetAllowFrom())
		detail("produces to", subscription.GetProduce())
		detail("consumes from", subscription.GetConsume())
		detail("keeps the ids", quoted(subscription.GetKeepIds()))
	}
	if len(lines) == 0 {
		return []string{"nobody: no subscription has a grant here"}
	}
	return lines
}

func quoted(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = fmt.Sprintf("%q", text)
	}
	return quoted
}

func (p page) cluster(c *Cluster) {
	fmt.Fprintf(p, "Cluster %s\n", c.Name)
	p.row("Gateways use", strings.Join(c.Settings.GetBootstrap(), ", ")+", then each broker's advertised address")
	tls, sasl := c.Settings.GetTls(), c.Settings.GetSasl()
	switch {
	case tls == nil:
		p.row("Transport", "plaintext")
	case tls.GetCa() == nil:
		p.row("Transport", "TLS, verifying each broker's name under the system's authorities")
	default:
		p.row("Transport", "TLS, verifying each broker's name under tls.ca")
	}
	switch {
	case sasl.GetAws() != nil:
		p.row("Authentication", fmt.Sprintf("SASL %s with AWS IAM in %s, so the IAM policy must allow what these ACLs do", sasl.GetMechanism(), sasl.GetAws().GetRegion()))
	case sasl.GetOauth() != nil:
		p.row("Authentication", fmt.Sprintf("SASL %s as client %q of %s", sasl.GetMechanism(), sasl.GetOauth().GetClientId(), sasl.GetOauth().GetTokenUrl()))
	case sasl != nil:
		p.row("Authentication", fmt.Sprintf("SASL %s as %q", sasl.GetMechanism(), sasl.GetUsername()))
	case tls.GetCert() != nil:
		p.row("Authentication", "the certificate in tls.cert")
	default:
		p.row("Authentication", "none")
	}
	p.row("Principal", principal(c))
	var lines []string
	for _, needed := range acl.Needed(c.Listeners) {
		lines = append(lines, needed.String())
	}
	p.row("Kafka ACLs", lines...)
	fmt.Fprintln(p)
}

func principal(c *Cluster) string {
	switch {
	case c.Principal == "":
		return "the one that the broker takes from the token or the certificate"
	case c.Principal != acl.Anonymous && c.Settings.GetSasl() == nil:
		return c.Principal + ", unless the broker's ssl.principal.mapping.rules change it"
	default:
		return c.Principal
	}
}
