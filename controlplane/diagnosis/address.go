package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/headgate/headgate/policy"
)

// SeenFrom lists the subscriptions that have events or connections from a range, those with recent failures first.
func (s *Snapshot) SeenFrom(network netip.Prefix) []string {
	var failing, others []string
	for _, name := range slices.Sorted(maps.Keys(s.activity)) {
		e := s.activityOf(name).from(network)
		switch {
		case !s.Exists(name):
		case slices.ContainsFunc(e.events, func(one event) bool { return !one.succeeded() && one.isFresh(s.Now) }):
			failing = append(failing, name)
		case len(e.events)+len(e.clients) > 0:
			others = append(others, name)
		}
	}
	return append(failing, others...)
}

// Address diagnoses an address range: it has every finding of the subscriptions that were seen there, and those of its
// unidentified clients. The gateways must have been asked about the range and about those subscriptions, except for the given
// number of unexamined ones. It also returns a hint, as [Snapshot.Hint] does.
func (s *Snapshot) Address(network netip.Prefix, unexamined int) (State, string) {
	var (
		findings     []Finding
		connections  uint64
		unidentified = s.activityOf("").from(network).events
		events       = slices.Clone(unidentified)
		seen         = s.SeenFrom(network)
		blocked      = 0
	)
	for _, name := range seen {
		own := s.SubscriptionFrom(name, network)
		findings = appendNew(findings, filter(own.Findings, func(f Finding) bool { return f.Kind.Shared() })...)
		findings = append(findings, filter(own.Findings, func(f Finding) bool { return !f.Kind.Shared() })...)
		connections += own.Connections
		events = append(events, s.activityOf(name).from(network).events...)
		if slices.ContainsFunc(own.Findings, func(f Finding) bool { return f.blocks }) {
			blocked++
		}
	}
	for i := range findings {
		findings[i].blocks = findings[i].blocks && blocked == len(seen)
	}
	slices.SortStableFunc(events, newestFirst)
	findings = append(findings, s.unidentifiedFindings(unidentified)...)
	if unexamined > 0 {
		findings = append(findings, Finding{Level: Warn, Kind: Degraded, Title: "Too many subscriptions are there to examine them all", Advice: "Search a smaller range."})
	}
	state := newState(NetworkName(network), findings, connections, events, s.Now)
	if len(events) == 0 && connections == 0 {
		state.Summary = "has not been seen in the last hour"
	}
	return state, hint(state.Level, events, s.Now)
}

// Unidentified are the failures of clients that named no known credential, most urgent first.
func (s *Snapshot) Unidentified() []Finding { return s.unidentifiedFindings(s.activityOf("").events) }

func (s *Snapshot) unidentifiedFindings(events []event) []Finding {
	findings := s.eventFindings(activity{events: events})
	slices.SortStableFunc(findings, compareFindings)
	return findings
}

// UnidentifiedAround splits the failures of unidentified clients in two. The first list has those that came from a subscription's
// addresses, or from the range if it is valid, since it last authenticated from there. Another client may share the address, so
// they do not affect the subscription's state.
func (s *Snapshot) UnidentifiedAround(name string, network netip.Prefix) (own, others []Finding) {
	e := s.activityOf(name)
	networks := policy.Networks{network}
	if !network.IsValid() {
		networks = s.networksOf(name, e)
	}
	listeners := map[string]Listener{}
	for _, l := range s.Listeners(name) {
		listeners[l.Name] = l
	}
	lastAuthenticated := map[netip.Addr]time.Time{}
	for _, one := range slices.Backward(filter(e.events, event.succeeded)) {
		lastAuthenticated[one.address] = one.last
	}
	var near, far []event
	misdirected := map[string][]event{}
	for _, one := range s.activityOf("").events {
		switch {
		case !networks.Contains(one.address), one.last.Before(lastAuthenticated[one.address]):
			far = append(far, one)
		case listeners[one.GetListener()].Refusal == "":
			near = append(near, one)
		case one.GetEvent() == eventAuthenticationFailed:
			misdirected[one.GetListener()] = append(misdirected[one.GetListener()], one)
		}
	}
	for _, listener := range slices.Sorted(maps.Keys(misdirected)) {
		own = append(own, s.wrongListenerFindings(listeners[listener], misdirected[listener])...)
	}
	own = append(own, s.unidentifiedFindings(near)...)
	slices.SortStableFunc(own, func(a, b Finding) int { return cmp.Compare(a.Level.rank(), b.Level.rank()) })
	return own, s.unidentifiedFindings(far)
}

// wrongListenerFindings explains the failed authentications on a listener that does not admit the subscription.
func (s *Snapshot) wrongListenerFindings(listener Listener, events []event) []Finding {
	findings := s.unidentifiedFindings(events)
	for i := range findings {
		findings[i].Title = "A client is connecting to " + listener.Name + ", which does not admit it"
		findings[i].Advice = fmt.Sprintf("That is because %s. Point the client at a listener that admits it, or admit it here.", listener.Refusal)
	}
	return findings
}

// networksOf is where a subscription may connect from, unless that is everywhere, and where it has connected from.
func (x *Index) networksOf(name string, e activity) policy.Networks {
	networks := filter(x.allowFrom[name], func(network netip.Prefix) bool { return network.Bits() > 0 })
	addresses := map[netip.Addr]bool{}
	for _, one := range filter(e.events, event.succeeded) {
		addresses[one.address] = true
	}
	for _, one := range e.clients {
		addresses[one.address] = true
	}
	for address := range addresses {
		networks = append(networks, netip.PrefixFrom(address, address.BitLen()))
	}
	return networks
}

// NetworkName leaves the length off a single address.
func NetworkName(network netip.Prefix) string {
	if network.IsSingleIP() {
		return network.Addr().String()
	}
	return network.String()
}
