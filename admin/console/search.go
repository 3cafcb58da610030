package console

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
)

const maxMatches = 50

// whyPage takes a subscription or a username, an address or a range, or one of each with a space between.
func (v *visit) whyPage(query string) page {
	name, from := strings.TrimSpace(query), netip.Prefix{}
	if !v.exists(name) && v.owners[name] == "" {
		cut := strings.LastIndexByte(name, ' ') + 1
		if network, ok := parseNetwork(name[cut:]); ok {
			name, from = strings.TrimSpace(name[:cut]), network
		}
	}
	switch {
	case v.exists(name):
		return v.diagnosisPage(name, name, from)
	case v.owners[name] != "":
		return v.diagnosisPage(v.owners[name], name, from)
	case name == "" && from.IsValid():
		return v.addressPage(from)
	}
	return v.matchesPage(name)
}

// matches answers a search that names nothing. It never holds what was typed, which may be a password.
type matches struct {
	Rows      []row
	More      int
	Strangers list[finding]
}

func (v *visit) matchesPage(part string) page {
	part = strings.ToLower(part)
	holds := func(name string) bool { return part != "" && strings.Contains(strings.ToLower(name), part) }
	names := firstOf(filtered(v.names, func(name string) bool {
		return holds(name) || slices.ContainsFunc(v.subscription(name).GetCredentials(), func(c *api.Credential) bool { return holds(usernameOf(c)) })
	}), maxMatches)
	m := matches{Rows: v.rows(names.Shown), More: names.More}
	if len(m.Rows) == 0 {
		_, strangers := sightingsIn(v.activity(&api.ActivityRequest{Detailed: true}))
		m.Strangers = firstOf(troubles(strangers, v.now), maxMatches)
	}
	return page{Template: "matches", Title: "Search", Content: m}
}

// place is what is known of an address or a range.
type place struct {
	Name     string
	Verdict  verdict
	Findings list[finding]
	SignIns  list[signIn]
	// Allowed are the subscriptions whose allowFrom names it.
	Allowed []string
}

func (v *visit) addressPage(from netip.Prefix) page {
	known, strangers := sightingsIn(v.activity(&api.ActivityRequest{Network: from.String()}))
	findings := byUrgency(append(troubles(known, v.now), troubles(strangers, v.now)...))
	p := place{Name: networkName(from), Findings: firstOf(findings, maxMatches), SignIns: signInsIn(known)}
	p.Allowed = filtered(v.names, func(name string) bool { return slices.ContainsFunc(v.allowFrom[name], from.Overlaps) })
	switch {
	case len(findings) > 0 && findings[0].Level != past:
		p.Verdict = verdict{findings[0].Level, "is being refused", findings[0].Title + "."}
	case len(p.SignIns.Shown) > 0:
		p.Verdict = verdict{fine, "has signed in", "Nothing stands in its way."}
	case len(findings) > 0:
		p.Verdict = verdict{past, "has gone quiet", "It was turned away earlier, and has not tried lately."}
	default:
		p.Verdict = verdict{past, "has not been seen in the last hour", unseenAdvice}
	}
	return page{Template: "address", Title: p.Name, Query: p.Name, Content: p}
}
