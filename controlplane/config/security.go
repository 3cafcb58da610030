package config

import (
	"cmp"
	"net/netip"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// checkSecurity checks one layer by itself, so that a mistake is reported where it was written even if it is overridden.
func (l *loader) checkSecurity(spec *api.Security, at *location) {
	d := newDraft()
	d.policy.Security, d.security = spec, at
	l.compile(d)
}

// layerSecurity gives each policy its listener's restrictions on top of its group's.
func (l *loader) layerSecurity() {
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			if cmp.Or(listener.Security, group.Security) == nil {
				continue
			}
			listener.Policy.Security = policy.Layer(group.Security, listener.Security)
			if warning := policy.LockoutWarning(listener.Policy.GetSecurity()); warning != "" {
				l.warn(l.lockoutPlace(group, listener), "%s", warning)
			}
			l.warnOfLowTotals(group, listener)
		}
	}
}

func (l *loader) warnOfLowTotals(group *Group, listener *Listener) {
	groupAt := l.root.at("groups", group.Name)
	for r := range policy.Resources {
		warning := r.TotalWarning(listener.Policy.GetSecurity())
		if warning == "" {
			continue
		}
		at := groupAt.at("listeners", listener.Name, "security", "budget", r.Setting())
		if !at.written() {
			at = groupAt.at("security", "budget", r.Setting())
		}
		l.warn(at, "%s", warning)
	}
}

// lockoutPlace is the innermost setting that has a say in whether a listener locks usernames.
func (l *loader) lockoutPlace(group *Group, listener *Listener) *location {
	groupAt := l.root.at("groups", group.Name)
	for _, field := range []string{"maxRetries", "lockoutPeriod"} {
		if at := groupAt.at("listeners", listener.Name, "security", "authentication", field); at.written() {
			return at
		}
	}
	return groupAt.at("security", "authentication", "maxRetries")
}

func (l *loader) checkProxies(spec *api.ProxyProtocol, at *location) {
	for i, text := range spec.GetTrusted() {
		if network, err := netip.ParsePrefix(text); err == nil && network.Bits() == 0 {
			l.warn(at.at("trusted").index(i), "every peer is believed, so a client that reaches this port can claim any address; "+
				"name the proxies' own range")
		}
	}
}
