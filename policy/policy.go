// Package policy is the compiled model that the gateway and the control plane share. It validates a listener's settings and
// compiles them into an immutable form, which connections read without locks.
//
// Start at [Compile], which returns a [Policy] or every [Problem] in the settings. A policy holds the [Credential] values that
// authenticate clients, the [Subscription] that each belongs to, and the [VirtualTopic] values that it is granted. [Routing]
// maps advertised addresses to brokers, and [Security] holds the limits.
//
// A [Catalog] joins a policy with a snapshot of its [Cluster]. The data path uses it to translate topic names and IDs. Package
// placement decides through which zone each broker is advertised.
package policy

import (
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

// Policy holds everything that one listener needs. It is immutable.
type Policy struct {
	// Listener is the name that logs give, as group/listener.
	Listener string
	// Routing maps the addresses that clients dial to brokers.
	Routing Routing
	// Topology is nil for a group with no placement.
	Topology *placement.Topology
	// Authentication says who authenticates clients. Mechanisms are the SASL mechanisms that the gateway offers them.
	Authentication Authentication
	Mechanisms     []string
	// NeedsCertificate says that every client must present a certificate.
	NeedsCertificate bool
	// ClientAuthorities identify the certificate authorities that may have signed it.
	ClientAuthorities []string
	// Security holds the restrictions on clients.
	Security Security
	// TrustedProxies are the peers whose PROXY header is trusted.
	TrustedProxies Networks

	topics               map[string]*VirtualTopic
	credentials          map[credentialKey]*Credential
	listenerSubscription *Subscription
	suspended            *Policy
}

// Compile validates spec and builds its policy. The error, if any, is [Problems].
func Compile(spec *api.Policy) (*Policy, error) {
	var problems Problems
	root := location{problems: &problems}
	p := &Policy{
		Listener:          spec.GetListener(),
		Routing:           compileRouting(spec, root),
		Topology:          compilePlacement(spec.GetPlacement(), root.at("placement")),
		NeedsCertificate:  spec.GetNeedsCertificate(),
		ClientAuthorities: spec.GetClientAuthorities(),
		Security:          compileSecurity(spec.GetSecurity(), root.at("security")),
		TrustedProxies:    compileProxies(spec.GetProxyProtocol(), root.at("proxyProtocol")),
		topics:            make(map[string]*VirtualTopic, len(spec.GetVirtualTopics())),
		credentials:       make(map[credentialKey]*Credential, len(spec.GetSubscriptions())),
	}
	if p.Listener == "" {
		root.at("listener").report("the listener needs a name, such as external/public")
	}
	checkRoutingFitsPlacement(spec, p, root)
	p.compileAuthentication(spec, root)
	checkCluster(spec.GetCluster(), root.at("cluster"))
	checkLedger(spec.GetLedger(), root.at("ledger"))
	for _, name := range slices.Sorted(maps.Keys(spec.GetVirtualTopics())) {
		p.topics[name] = compileVirtualTopic(name, spec.GetVirtualTopics()[name], root.at("virtualTopics", name))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.GetSubscriptions())) {
		p.addSubscription(name, spec, root.at("subscriptions", name))
	}
	p.suspended = compileSuspended(spec, p.Authentication)
	problems = append(problems, CheckKeptIDs(spec.GetSubscriptions())...)
	if len(problems) > 0 {
		return nil, problems
	}
	return p, nil
}

// LacksAuthorityOf reports whether an earlier policy trusted an authority for client certificates that this one does not.
func (p *Policy) LacksAuthorityOf(earlier *Policy) bool {
	return slices.ContainsFunc(earlier.ClientAuthorities, func(id string) bool { return !slices.Contains(p.ClientAuthorities, id) })
}
