package config

import (
	"cmp"
	"net/netip"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// checkSecurity validates one layer by itself, so that an error is reported where it was written, even if it is overridden.
func (l *loader) checkSecurity(spec *api.Security, at *location) {
	builder := newPolicyBuilder()
	builder.policy.Security = spec
	builder.security = at
	l.compile(builder)
}

// layerSecurity gives each policy its listener's restrictions on top of its group's.
func (l *loader) layerSecurity() {
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			if cmp.Or(listener.Security, group.Security) == nil {
				continue
			}
			listener.Policy.Security = policy.MergeSecurity(group.Security, listener.Security)
			if warning := policy.LockoutWarning(listener.Policy.GetSecurity()); warning != "" {
				l.warnf(l.lockoutLocation(group, listener), "%s", warning)
			}
			l.warnOfLowTotals(group, listener)
		}
	}
}

func (l *loader) warnOfLowTotals(group *Group, listener *Listener) {
	groupAt := l.root.field("groups", group.Name)
	for r := range policy.Resources {
		warning := r.TotalWarning(listener.Policy.GetSecurity())
		if warning == "" {
			continue
		}
		at := groupAt.field("listeners", listener.Name, "security", "budget", r.Setting())
		if !at.isSet() {
			at = groupAt.field("security", "budget", r.Setting())
		}
		l.warnf(at, "%s", warning)
	}
}

// lockoutLocation returns the most specific setting that decides whether a listener locks usernames.
func (l *loader) lockoutLocation(group *Group, listener *Listener) *location {
	groupAt := l.root.field("groups", group.Name)
	for _, field := range []string{"maxRetries", "lockoutPeriod"} {
		if at := groupAt.field("listeners", listener.Name, "security", "authentication", field); at.isSet() {
			return at
		}
	}
	return groupAt.field("security", "authentication", "maxRetries")
}

func (l *loader) checkProxies(spec *api.ProxyProtocol, at *location) {
	for i, text := range spec.GetTrusted() {
		if network, err := netip.ParsePrefix(text); err == nil && network.Bits() == 0 {
			l.warnf(at.field("trusted").index(i), "every peer is trusted, so a client that reaches this port can claim any address; "+
				"name the proxies' own range")
		}
	}
}
