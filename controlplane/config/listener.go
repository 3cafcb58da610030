package config

import (
	"net/netip"

	"github.com/headgate/headgate/api"
)

// examplePort is the listener's port in the examples of error messages.
const examplePort = 9192

// buildGroups builds each group and its listeners, whose policies have no topics or subscriptions yet.
func (l *loader) buildGroups() {
	passwords := passwordVariables(l.spec)
	for _, name := range sortedNames(l.spec.GetGroups()) {
		group := l.buildGroup(name)
		group.PasswordVariables = passwords
		l.groups = append(l.groups, group)
	}
}

func (l *loader) buildGroup(name string) *Group {
	spec := l.spec.GetGroups()[name]
	at := l.root.field("groups", name)
	group := &Group{
		Name:      name,
		Security:  spec.GetSecurity(),
		Audit:     spec.GetAudit(),
		Admin:     spec.GetAdmin(),
		Ledger:    spec.GetLedger(),
		Placement: spec.GetPlacement(),
	}
	l.checkSecurity(group.Security, at.field("security"))
	l.checkLedger(group.Ledger, at.field("ledger"))
	l.checkAudit(group.Audit, at.field("audit"))
	bound := l.checkAdmin(group.Admin, at.field("admin"))
	for _, listenerName := range sortedNames(spec.GetListeners()) {
		listenerAt := at.field("listeners", listenerName)
		listener := l.buildListener(group, spec.GetListeners()[listenerName], listenerAt)
		group.Listeners = append(group.Listeners, listener)
		bindings := bindingsOf(listener, listenerAt)
		l.checkLoops(listener, bindings)
		bound = append(bound, bindings...)
	}
	healthBindings := l.checkPlacement(group, at.field("placement"))
	l.checkPortConflicts(append(bound, healthBindings...))
	return group
}

func (l *loader) buildListener(group *Group, spec *api.Listener, at *location) *Listener {
	builder := newPolicyBuilder()
	builder.listener = at
	builder.policy.Listener = group.Name + "/" + at.step
	l.listeners[builder.policy.GetListener()] = builder
	builder.policy.Cluster, _ = l.cluster(spec.GetCluster(), at.field("cluster"))
	builder.policy.ProxyProtocol = spec.GetProxyProtocol()
	builder.policy.Audit = group.Audit
	builder.policy.Admin = group.Admin
	builder.policy.Ledger = group.Ledger
	builder.policy.SignIn = spec.GetSignIn()
	builder.policy.Subscription = spec.GetSubscription()
	builder.policy.Placement = group.Placement
	builder.policy.NeedsCertificate = spec.GetTls().GetClientCa() != nil
	switch routing := spec.GetRouting().(type) {
	case *api.Listener_Ports:
		builder.policy.Routing = &api.Policy_Ports{Ports: routing.Ports}
	case *api.Listener_Sni:
		builder.policy.Routing = &api.Policy_Sni{Sni: routing.Sni}
	case *api.Listener_Sidecar:
		builder.policy.Routing = &api.Policy_Sidecar{Sidecar: routing.Sidecar}
	}
	listener := &Listener{
		Name:        at.step,
		ClusterName: spec.GetCluster(),
		Bind:        l.parseBind(spec.GetBind(), examplePort, at.field("bind")),
		BrokerPorts: brokerPorts(spec.GetPorts()),
		TLS:         spec.GetTls(),
		Security:    spec.GetSecurity(),
		Policy:      builder.policy,
	}
	l.checkTransport(spec, listener.Bind, at)
	l.checkSecurity(listener.Security, at.field("security"))
	l.checkProxies(spec.GetProxyProtocol(), at.field("proxyProtocol"))
	return listener
}

func (l *loader) cluster(name string, at *location) (*api.Cluster, bool) {
	return resolve(l.report, at, "cluster", name, l.spec.GetClusters(), l.root.field("clusters"))
}

func (l *loader) parseBind(written string, example int, at *location) netip.AddrPort {
	bind, err := netip.ParseAddrPort(written)
	if err != nil || bind.Port() == 0 || bind.Addr().Zone() != "" || bind.Addr().IsMulticast() {
		l.discard(at, `%q is not an IP address and port; write 127.0.0.1:%d for this host only, `+
			`or 0.0.0.0:%[2]d or "[::]:%[2]d" for every interface`, written, example)
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(bind.Addr().Unmap(), bind.Port())
}

func (l *loader) checkTransport(spec *api.Listener, bind netip.AddrPort, at *location) {
	switch encrypted := spec.GetTls() != nil; {
	case encrypted && spec.GetPlaintext():
		l.errorf(at.field("plaintext"), "contradicts tls; remove one of them")
	case encrypted:
	case spec.GetSni() != nil:
		l.errorf(at.field("sni"), "needs tls, since only TLS carries a server name; add tls with a cert and key, or route by ports")
	case bind.IsValid() && !bind.Addr().IsLoopback() && !spec.GetPlaintext() && at.field("plaintext").isUsable():
		l.errorf(at.field("bind"), "%s is not on loopback, so passwords and records would cross the network in the clear; "+
			"add tls, or plaintext: true if that is intended", bind.Addr())
	}
}
