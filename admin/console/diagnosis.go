package console

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/policy"
)

const (
	maxSignIns, maxStrangers = 8, 4
	maxCharts                = 12
)

const unseenAdvice = "A connection that fails in DNS or at a firewall never gets this far, and a failed TLS handshake is known only by its address. " +
	"Check the host and port that the client dials, and that it trusts the listener's certificate."

const arrivedAdvice = "It has signed in lately, so its credential and the bootstrap address work. " +
	"If it gets no further, check that it can reach the brokers' names and ports too."

// verdict is the one-line answer. Says follows the name.
type verdict struct {
	Level         level
	Says, Because string
}

// diagnosis answers "why can't this partner connect?".
type diagnosis struct {
	Name string
	// From is the address that was asked about, and Namesake the subscription that has Name as a username.
	From, Namesake string
	Verdict        verdict
	Connections    uint64
	Findings       list[finding]
	// Strangers are failures that could be anybody's, shown while nothing else explains a silence.
	Strangers list[finding]

	Rates            list[*rate]
	Doors            []door
	Credentials      list[credential]
	Produce, Consume []string
	AllowFrom        []string
	SignIns          list[signIn]
}

type signIn struct {
	Subscription, Username, Address, Listener string
	Last                                      time.Time
}

func signInsIn(sightings []sighting) list[signIn] {
	var signIns []signIn
	seen := map[signIn]bool{}
	for _, s := range sightings {
		one := signIn{Subscription: s.GetSubscription(), Username: printable(s.GetUsername()), Address: s.GetAddress(), Listener: s.GetListener()}
		if s.GetEvent() == signedIn && !seen[one] {
			seen[one] = true
			one.Last = s.at()
			signIns = append(signIns, one)
		}
	}
	return firstOf(signIns, maxSignIns)
}

// diagnosisPage is about a subscription, which was asked for by that name, and about one place if from is valid.
func (v *visit) diagnosisPage(name, asked string, from netip.Prefix) page {
	reports := v.activity(&api.ActivityRequest{Subscriptions: []string{name}, Detailed: true})
	known, strangers := sightingsIn(reports)
	spec, rates, locks := v.subscription(name), v.rates(reports), lockouts(reports, v.now)
	d := diagnosis{
		Name: name, Connections: connectionsOf(name, reports), Rates: firstOf(v.withIdle(name, rates), maxCharts), Doors: v.doors(name),
		Credentials: firstOf(v.credentials(name), maxMatches), Produce: spec.GetProduce(), Consume: spec.GetConsume(), AllowFrom: spec.GetAllowFrom(),
	}
	if owner := v.owners[name]; owner != name {
		d.Namesake = owner
	}
	barred, places := append(v.obstacles(name), v.outages(d.Doors)...), v.placesOf(name, known)
	if from.IsValid() {
		d.From, places = networkName(from), policy.Networks{from}
		known = filtered(known, func(s sighting) bool { return s.within(places) })
		barred = append(barred, v.outsideAllowFrom(name, from)...)
	}
	theirs := filtered(strangers, func(s sighting) bool { return s.within(places) && !s.followedBySignIn(known) })
	findings := byUrgency(slices.Concat(
		barred, locks, v.fullHouses(name, d.Doors, reports), troubles(withoutLockEvents(known, locks), v.now),
		v.gaps(reports), v.strays(theirs, d.Doors), throttlings(rates),
	))
	d.Findings, d.SignIns = firstOf(findings, maxMatches), signInsIn(known)
	arrived := len(d.SignIns.Shown) > 0 && v.now.Sub(d.SignIns.Shown[0].Last) <= freshFor
	d.Verdict = judge(barred, findings, d.Connections, arrived)
	if d.Connections == 0 && !from.IsValid() {
		others := filtered(strangers, func(s sighting) bool { return !s.within(places) })
		d.Strangers = firstOf(troubles(others, v.now), maxStrangers)
	}
	return page{Template: "diagnosis", Title: name, Query: strings.TrimSpace(asked + " " + d.From), Content: d}
}

// judge is told whether a client has arrived, which is to have signed in lately.
func judge(barred, findings []finding, connections uint64, arrived bool) verdict {
	if i := slices.IndexFunc(barred, func(f finding) bool { return f.Level == bad }); i >= 0 {
		return verdict{bad, "cannot connect", barred[i].Title + "."}
	}
	switch troubled := len(findings) > 0 && findings[0].Level != past; {
	case troubled && connections > 0:
		return verdict{findings[0].Level, "is connected, with trouble", findings[0].Title + "."}
	case troubled && findings[0].Level == bad:
		return verdict{bad, "is being turned away", findings[0].Title + "."}
	case troubled:
		return verdict{warn, "is not connected", findings[0].Title + "."}
	case connections > 0:
		return verdict{fine, "is connected", "Nothing stands in its way."}
	case arrived:
		return verdict{past, "is not connected", "Nothing at the gateways stands in its way. " + arrivedAdvice}
	}
	return verdict{past, "is not connected", "Nothing at the gateways stands in its way. " + unseenAdvice}
}

func (s sighting) within(networks policy.Networks) bool {
	address, err := netip.ParseAddr(s.GetAddress())
	return err == nil && networks.Contains(address)
}

func (s sighting) followedBySignIn(known []sighting) bool {
	return slices.ContainsFunc(known, func(k sighting) bool {
		return k.GetEvent() == signedIn && k.GetAddress() == s.GetAddress() && k.at().After(s.at())
	})
}

// placesOf is where a subscription may come from, unless that is everywhere, and where it has signed in from.
func (x *index) placesOf(name string, known []sighting) policy.Networks {
	places := filtered(x.allowFrom[name], func(network netip.Prefix) bool { return network.Bits() > 0 })
	for _, s := range signInsIn(known).Shown {
		if network, ok := parseNetwork(s.Address); ok {
			places = append(places, network)
		}
	}
	return places
}

func (x *index) outsideAllowFrom(name string, from netip.Prefix) []finding {
	if allowed := x.allowFrom[name]; len(allowed) == 0 || slices.ContainsFunc(allowed, from.Overlaps) {
		return nil
	}
	return []finding{{
		Level: bad, Title: networkName(from) + " is outside its allowFrom",
		Advice: "If the address is the partner's, add it to the subscription's `allowFrom`.",
	}}
}

// strays are strangers' failures from a subscription's places. They may be a neighbour's, so they are never more than a warning.
func (v *visit) strays(sightings []sighting, doors []door) (findings []finding) {
	for _, d := range doors {
		here := filtered(sightings, func(s sighting) bool {
			return s.GetListener() == d.Listener && (d.Shut == "" || s.GetEvent() == signInFailed)
		})
		for _, f := range troubles(here, v.now) {
			if f.Title = "From its address: " + lowerFirst(f.Title); d.Shut != "" {
				f.Title = "Its address is dialling " + d.Listener + ", which does not admit it"
				f.Advice = fmt.Sprintf("That is because %s. Point the client at a listener that admits it, or admit it here.", d.Shut)
			}
			if f.Level == bad {
				f.Level = warn
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// withIdle adds the subscription's grants that have a quota and no traffic, so that every quota is on its page.
func (x *index) withIdle(name string, rates []*rate) []*rate {
	rates, moving := slices.Clone(rates), map[[2]string]bool{}
	for _, r := range rates {
		moving[[2]string{r.Topic, r.Direction}] = true
	}
	add := func(direction policy.Access, topics []string) {
		for _, topic := range topics {
			if quota := x.quota(topic, direction.String()); quota != nil && !moving[[2]string{topic, direction.String()}] {
				rates = append(rates, &rate{rateKey: rateKey{Subscription: name, Topic: topic, Direction: direction.String()}, quota: quota})
			}
		}
	}
	add(policy.Produce, x.subscription(name).GetProduce())
	add(policy.Consume, x.subscription(name).GetConsume())
	return rates
}
