// Package policy compiles a listener's settings into an immutable form that connections consult without locks.
package policy

import (
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

// Policy is all that one listener needs. It never changes once compiled.
type Policy struct {
	// Listener is the name that logs give, as group/listener.
	Listener string
	// Routing ties the addresses that clients dial to brokers.
	Routing Routing
	// Topology is nil for a group with no placement.
	Topology *placement.Topology
	// Authentication says who checks clients, and Mechanisms are those that the gateway offers them.
	Authentication Authentication
	Mechanisms     []string
	// NeedsCertificate says that every client must have shown one.
	NeedsCertificate bool
	// ClientAuthorities stand for those that may have signed it.
	ClientAuthorities []string
	// Security holds the restrictions on clients.
	Security Security
	// TrustedProxies are the peers whose PROXY header is believed.
	TrustedProxies Networks

	topics      map[string]*VirtualTopic
	credentials map[proof]*Credential
	own         *Subscription
	suspended   *Policy
}

// Compile checks spec and builds its policy. The error, if any, is [Problems].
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
		credentials:       make(map[proof]*Credential, len(spec.GetSubscriptions())),
	}
	if p.Listener == "" {
		root.at("listener").report("the listener needs a name, such as external/public")
	}
	checkPlaced(spec, p, root)
	p.compileSignIn(spec, root)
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
