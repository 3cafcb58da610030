package console

import (
	"net/netip"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

// address is what is known of an address or a range.
type address struct {
	diagnosis.State
	Hint     string
	Findings list[finding]
	Clients  list[diagnosis.Client]
	// Subscriptions were seen there or name it in their allowFrom, as those of Allowed do.
	Subscriptions list[row]
	Allowed       list[string]
}

func (r *request) addressPage(network netip.Prefix) page {
	const maxSubscriptions = 8
	name := diagnosis.NetworkName(network)
	b := r.listLimitsFor(searchLink(name) + "&")
	snapshot := r.query(&api.ActivityRequest{Network: network.String()})
	seen, allowed := snapshot.SeenFrom(network), r.AllowedFrom(network)
	isSeen := setOf(seen)
	related := slices.Concat(seen, filtered(allowed, func(name string) bool { return !isSeen[name] }))
	if len(related) > 0 {
		snapshot = r.query(&api.ActivityRequest{Network: network.String(), Subscriptions: firstOf(related, maxExamined, "").Shown})
	}
	a := address{Clients: limited(b, snapshot.Clients(seen, network), maxClients), Allowed: limited(b, allowed, maxGrants)}
	a.State, a.Hint = snapshot.Address(network, max(0, len(seen)-maxExamined))
	a.Findings = r.findings(b, a.State.Findings, maxFindings)
	shown := firstOf(related, min(maxSubscriptions*b.factor, maxExamined), b.link)
	a.Subscriptions = list[row]{rowsOf(snapshot, shown.Shown), shown.More, shown.Link}
	return page{Template: "address", Title: name, Query: name, Content: a}
}
