package config

import (
	"net/netip"

	"github.com/headgate/headgate/api"
)

// usualPort is the listener's port in advice.
const usualPort = 9192

// buildGroups makes each listener, with a policy that has no topics or subscriptions yet.
func (l *loader) buildGroups() {
	passwords := passwordVariables(l.spec)
	for _, groupName := range sortedNames(l.spec.GetGroups()) {
		spec, groupAt := l.spec.GetGroups()[groupName], l.root.at("groups", groupName)
		group := &Group{Name: groupName, Security: spec.GetSecurity(), Audit: spec.GetAudit(), Admin: spec.GetAdmin(), PasswordVariables: passwords}
		group.Placement = spec.GetPlacement()
		l.checkSecurity(group.Security, groupAt.at("security"))
		group.Ledger = spec.GetLedger()
		l.checkLedger(group.Ledger, groupAt.at("ledger"))
		l.checkAudit(group.Audit, groupAt.at("audit"))
		bound := l.checkAdmin(group.Admin, groupAt.at("admin"))
		for _, name := range sortedNames(spec.GetListeners()) {
			at := groupAt.at("listeners", name)
			listener := l.buildListener(group, spec.GetListeners()[name], at)
			group.Listeners = append(group.Listeners, listener)
			bindings := bindingsOf(listener, at)
			l.checkLoops(listener, bindings)
			bound = append(bound, bindings...)
		}
		l.checkClashes(append(bound, l.checkPlacement(group, groupAt.at("placement"))...))
		l.groups = append(l.groups, group)
	}
}

func (l *loader) buildListener(group *Group, spec *api.Listener, at *location) *Listener {
	d := newDraft()
	d.listener = at
	d.policy.Listener = group.Name + "/" + at.step
	l.listeners[d.policy.GetListener()] = d
	d.policy.Cluster, _ = l.cluster(spec.GetCluster(), at.at("cluster"))
	d.policy.ProxyProtocol, d.policy.Audit, d.policy.Admin = spec.GetProxyProtocol(), group.Audit, group.Admin
	d.policy.Ledger = group.Ledger
	d.policy.SignIn, d.policy.Subscription = spec.GetSignIn(), spec.GetSubscription()
	d.policy.Placement = group.Placement
	d.policy.NeedsCertificate = spec.GetTls().GetClientCa() != nil
	switch routing := spec.GetRouting().(type) {
	case *api.Listener_Ports:
		d.policy.Routing = &api.Policy_Ports{Ports: routing.Ports}
	case *api.Listener_Sni:
		d.policy.Routing = &api.Policy_Sni{Sni: routing.Sni}
	case *api.Listener_Sidecar:
		d.policy.Routing = &api.Policy_Sidecar{Sidecar: routing.Sidecar}
	}
	listener := &Listener{
		Name:        at.step,
		ClusterName: spec.GetCluster(),
		Bind:        l.parseBind(spec.GetBind(), usualPort, at.at("bind")),
		BrokerPorts: brokerPorts(spec.GetPorts()),
		TLS:         spec.GetTls(),
		Security:    spec.GetSecurity(),
		Policy:      d.policy,
	}
	l.checkTransport(spec, listener.Bind, at)
	l.checkSecurity(listener.Security, at.at("security"))
	l.checkProxies(spec.GetProxyProtocol(), at.at("proxyProtocol"))
	return listener
}

func (l *loader) cluster(name string, at *location) (*api.Cluster, bool) {
	return resolve(l.report, at, "cluster", name, l.spec.GetClusters(), l.root.at("clusters"))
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
		l.refuse(at.at("plaintext"), "contradicts tls; remove one of them")
	case encrypted:
	case spec.GetSni() != nil:
		l.refuse(at.at("sni"), "needs tls, since only TLS carries a server name; add tls with a cert and key, or route by ports")
	case bind.IsValid() && !bind.Addr().IsLoopback() && !spec.GetPlaintext() && at.at("plaintext").usable():
		l.refuse(at.at("bind"), "%s is beyond loopback, so passwords and records would cross the network in the clear; "+
			"add tls, or plaintext: true if that is meant", bind.Addr())
	}
}
