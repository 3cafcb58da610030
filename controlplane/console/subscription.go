package console

import (
	"net/netip"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

const maxCharts, maxGrants = 12, 20

// subscription answers "why can't this partner connect?".
type subscription struct {
	diagnosis.State
	Hint string
	// From is the range that was asked about. State is then for that range, and Whole for all.
	From  string
	Whole diagnosis.State
	// UsernameOwner is the subscription that has this one's name as a username.
	UsernameOwner string

	Findings list[finding]
	// Nearby are unidentified clients at its addresses. Unidentified are the others, shown while it has no connection.
	Nearby, Unidentified list[finding]

	Clients                     list[diagnosis.Client]
	Rates                       list[*diagnosis.Rate]
	Listeners                   []diagnosis.Listener
	Credentials                 list[diagnosis.Credential]
	Produce, Consume, AllowFrom list[string]
}

// subscriptionPage is about a subscription that was asked for by the name typed, and about one range if that is valid.
func (r *request) subscriptionPage(name, typed string, network netip.Prefix) page {
	activityRequest := &api.ActivityRequest{Subscriptions: []string{name}, Detailed: true}
	query := typed
	if network.IsValid() {
		activityRequest.Network = network.String()
		query = typed + " " + diagnosis.NetworkName(network)
	}
	snapshot := r.query(activityRequest)
	spec := r.Spec(name)
	b := r.listLimitsFor(searchLink(query) + "&")
	whole := snapshot.Subscription(name)
	s := subscription{
		State: whole, Whole: whole, Listeners: r.Listeners(name),
		Clients:     limited(b, snapshot.Clients([]string{name}, network), maxClients),
		Rates:       limited(b, slices.Concat(snapshot.RatesOf(name), snapshot.IdleRatesOf(name)), maxCharts),
		Credentials: limited(b, snapshot.Credentials(name), maxGrants), AllowFrom: limited(b, spec.GetAllowFrom(), maxGrants),
		Produce: limited(b, spec.GetProduce(), maxGrants), Consume: limited(b, spec.GetConsume(), maxGrants),
	}
	if network.IsValid() {
		s.State = snapshot.SubscriptionFrom(name, network)
		s.From = diagnosis.NetworkName(network)
	}
	if owner := r.Owner(name); owner != name {
		s.UsernameOwner = owner
	}
	nearby, others := snapshot.UnidentifiedAround(name, network)
	s.Hint = snapshot.Hint(s.State, network)
	s.Findings = r.findings(b, s.State.Findings, maxFindings)
	s.Nearby = r.findings(b, nearby, maxUnidentified)
	if s.Connections == 0 && !network.IsValid() {
		s.Unidentified = r.findings(b, others, maxUnidentified)
	}
	return page{Template: "subscription", Title: name, Query: query, Content: s}
}
