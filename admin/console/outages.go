package console

import (
	"fmt"
	"slices"
)

// outages finds the groups that admit a subscription and cannot serve it as configured.
func (v *visit) outages(doors []door) (findings []finding) {
	serving := false
	for _, g := range v.groups() {
		if !slices.ContainsFunc(doors, func(d door) bool { return d.Group == g.Name && d.Shut == "" }) {
			continue
		}
		ready, stale := 0, finding{
			Level: warn, Title: "Some gateways of " + g.Name + " lack the current configuration",
			Advice: "They may not know of the latest change to this subscription. The page of gateways says why.",
		}
		for _, z := range g.Zones {
			for _, member := range z.Gateways {
				if member.GetReady() {
					if ready++; member.GetVersion() != g.Version {
						stale.Gateways = append(stale.Gateways, member.GetId())
					}
				}
			}
		}
		if serving = serving || ready > 0; ready == 0 {
			findings = append(findings, finding{
				Level: bad, Title: "No gateway of " + g.Name + " is ready", Advice: "Start one, or see on the page of gateways what holds them up.",
			})
		} else if len(stale.Gateways) > 0 {
			findings = append(findings, stale)
		}
	}
	for i := range findings {
		if serving {
			findings[i].Level = warn
		}
	}
	return findings
}

// fullHouses finds where a subscription has as many connections as perSubLimit allows.
func (x *index) fullHouses(name string, doors []door, reports []Report) (findings []finding) {
	for _, d := range doors {
		if d.Shut != "" || d.Limit < 0 {
			continue
		}
		members := filtered(reports, func(r Report) bool { return r.Group == d.Group })
		f := finding{
			Level: bad, Title: fmt.Sprintf("At its perSubLimit of %s", count(uint64(d.Limit), "connection")), Listeners: []string{d.Listener},
			Advice: reasons["connection_limit"].advice,
		}
		together := x.sharesLimits(d.Group) && connectionsOf(name, members) >= uint64(d.Limit)
		for _, member := range members {
			if own := int64(member.GetConnections()[name]); own > 0 && (together || own >= d.Limit) {
				f.Gateways = append(f.Gateways, member.Gateway)
			}
		}
		if len(f.Gateways) > 0 {
			findings = append(findings, f)
		}
	}
	return findings
}

// gaps finds what a subscription has been granted and its cluster cannot give.
func (x *index) gaps(reports []Report) (findings []finding) {
	add := func(listener string, f finding) {
		i := slices.IndexFunc(findings, func(known finding) bool { return known.Title == f.Title && known.Topic == f.Topic })
		if i < 0 {
			i, findings = len(findings), append(findings, f)
		}
		findings[i].Listeners = distinct(append(findings[i].Listeners, listener))
	}
	for _, report := range reports {
		for _, gap := range report.GetGaps() {
			for _, topic := range firstOf(gap.GetSourcelessTopics(), maxMatches).Shown {
				add(gap.GetListener(), finding{
					Level: warn, Topic: topic, Title: fmt.Sprintf("The cluster shows no source topic %q", x.Written.GetVirtualTopics()[topic].GetSource()),
					Advice: "Its clients wait for the topic. Create it, or give the gateway the ACLs that `headgate validate` lists.",
				})
			}
			for _, broker := range firstOf(gap.GetUnroutableBrokers(), maxMatches).Shown {
				add(gap.GetListener(), finding{
					Level: warn, Title: fmt.Sprintf("Broker %d has no port", broker),
					Advice: "Its partitions are out of reach. Widen the listener's `brokerIds`.",
				})
			}
		}
	}
	return findings
}
