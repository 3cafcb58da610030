package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"
)

// Subscription diagnoses one subscription.
func (s *Snapshot) Subscription(name string) State {
	e := s.activityOf(name)
	return newState(name, s.findings(name, e), e.totalConnections(), e.events, s.Now)
}

// SubscriptionFrom diagnoses a subscription's clients in one range. The gateways must have been asked about both.
func (s *Snapshot) SubscriptionFrom(name string, network netip.Prefix) State {
	e := s.activityOf(name).from(network)
	e.locks = locksOfSeenUsernames(e)
	findings := s.findings(name, e)
	if !s.allows(name, network) {
		findings = append(findings, Finding{
			Level: Bad, Kind: Configuration, Subscription: name, Title: NetworkName(network) + " is outside its allowFrom", blocks: true,
			Advice: "If the address is the partner's, add it to the subscription's `allowFrom`.",
		})
	}
	return newState(name, findings, countClients(e.clients), e.events, s.Now)
}

func (s *Snapshot) findings(name string, e activity) []Finding {
	listeners := filter(s.Listeners(name), func(l Listener) bool { return l.Refusal == "" })
	findings := slices.Concat(
		s.configurationFindings(name, len(listeners) > 0), s.listenerFindings(name, listeners), s.lockFindings(e),
		s.limitFindings(listeners, e), throttleFindings(e), s.eventFindings(e),
	)
	for i := range findings {
		if !findings[i].Kind.Shared() {
			findings[i].Subscription = name
		}
	}
	return findings
}

// limitFindings says where the subscription has as many connections as perSubLimit allows.
func (s *Snapshot) limitFindings(listeners []Listener, e activity) (findings []Finding) {
	for _, l := range listeners {
		if l.Limit < 0 {
			continue
		}
		inGroup := activity{connections: filter(e.connections, func(c connectionCount) bool { return c.group == l.Group })}
		groupIsFull := s.SharesLimits(l.Group) && inGroup.totalConnections() >= uint64(l.Limit)
		var full []string
		for _, c := range inGroup.connections {
			if groupIsFull || c.count >= uint64(l.Limit) {
				full = append(full, c.gateway)
			}
		}
		if len(full) > 0 {
			findings = append(findings, Finding{
				Level: Bad, Kind: ConnectionLimit, Title: "At its perSubLimit of " + Count(uint64(l.Limit), "connection"),
				Advice: reasons["connection_limit"].advice, Listeners: []string{l.Name}, Gateways: full,
			})
		}
	}
	return findings
}

// throttleFindings says what the subscription's requests are waiting for now.
func throttleFindings(e activity) (findings []Finding) {
	for _, r := range e.rates {
		if !r.Throttled {
			continue
		}
		title := fmt.Sprintf("Throttled to its %s quota", r.Direction)
		if quota := r.Quota(); quota != "" { // empty if the gateway is behind a change that removed it
			title += " of " + quota
		}
		findings = append(findings, Finding{
			Level: Warn, Kind: Throttled, Title: title, Username: r.User, Topic: r.Topic,
			Advice: fmt.Sprintf("Nothing is lost: its requests wait. To give it more, raise `%s.quota` of the virtual topic.", r.Direction),
		})
	}
	type budget struct{ user, reason string }
	seen := map[budget]bool{}
	for _, wait := range e.waits {
		key := budget{wait.GetUser(), wait.GetReason()}
		if !seen[key] {
			why := explain(eventThrottled, key.reason)
			findings = append(findings, Finding{Level: Warn, Kind: Throttled, Title: why.title, Advice: why.advice, Username: key.user})
		}
		seen[key] = true
	}
	return findings
}

// Hint says where to look when the state names no cause, and is otherwise empty.
func (s *Snapshot) Hint(state State, network netip.Prefix) string {
	e := s.activityOf(state.Name)
	if network.IsValid() {
		e = e.from(network)
	}
	own, _ := s.UnidentifiedAround(state.Name, network)
	if !state.Level.IsProblem() && len(own) > 0 && own[0].Level.IsProblem() {
		return "From its address: " + lowerFirst(own[0].Title) + "."
	}
	return hint(state.Level, e.events, s.Now)
}
