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
	// Namesake is the subscription that has this one's name as a username.
	Namesake string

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
	question, query := &api.ActivityRequest{Subscriptions: []string{name}, Detailed: true}, typed
	if network.IsValid() {
		question.Network, query = network.String(), typed+" "+diagnosis.NetworkName(network)
	}
	snapshot, spec, b := r.ask(question), r.Spec(name), r.boundsOf(searchLink(query)+"&")
	whole := snapshot.Subscription(name)
	s := subscription{
		State: whole, Whole: whole, Listeners: r.Listeners(name),
		Clients:     bounded(b, snapshot.Clients([]string{name}, network), maxClients),
		Rates:       bounded(b, slices.Concat(snapshot.RatesOf(name), snapshot.IdleRatesOf(name)), maxCharts),
		Credentials: bounded(b, snapshot.Credentials(name), maxGrants), AllowFrom: bounded(b, spec.GetAllowFrom(), maxGrants),
		Produce: bounded(b, spec.GetProduce(), maxGrants), Consume: bounded(b, spec.GetConsume(), maxGrants),
	}
	if network.IsValid() {
		s.State, s.From = snapshot.SubscriptionFrom(name, network), diagnosis.NetworkName(network)
	}
	if owner := r.Owner(name); owner != name {
		s.Namesake = owner
	}
	nearby, others := snapshot.UnidentifiedAround(name, network)
	s.Hint, s.Findings, s.Nearby = snapshot.Hint(s.State, network), r.findings(b, s.State.Findings, maxFindings), r.findings(b, nearby, maxUnidentified)
	if s.Connections == 0 && !network.IsValid() {
		s.Unidentified = r.findings(b, others, maxUnidentified)
	}
	return page{Template: "subscription", Title: name, Query: query, Content: s}
}
