package console

import (
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
)

// What the overview shows at most, so that it stays one screen for any fleet.
const (
	overviewRates     = 10
	overviewFindings  = 12
	overviewStrangers = 4
)

type overview struct {
	Gateways, Healthy, Subscriptions int
	Connections                      uint64
	// These count subscriptions, of those that the gateways have named.
	Throttled, Locked, Refused int

	Findings, Strangers list[finding]
	Rates               list[*rate]
	Groups              []*group
}

func (v *visit) overviewPage() page {
	reports := v.activity(&api.ActivityRequest{Overview: true})
	rates := v.rates(reports)
	throttled := throttlings(rates)
	// Each gateway has named only its own busiest, so the sums need a second look.
	if busiest := subscriptionsOf(firstOf(rates, overviewRates).Shown); len(reports) > 1 && len(busiest) > 0 {
		rates = v.rates(v.activity(&api.ActivityRequest{Subscriptions: busiest}))
	}
	known, strangers := sightingsIn(reports)
	locks := lockouts(reports, v.now)
	refusals := troubles(withoutLockEvents(known, locks), v.now)
	o := overview{
		Subscriptions: len(v.names), Throttled: holders(throttled), Locked: holders(locks), Refused: holders(refusals),
		Findings:  firstOf(byUrgency(slices.Concat(locks, refusals, throttled)), overviewFindings),
		Strangers: firstOf(troubles(strangers, v.now), overviewStrangers),
		Rates:     firstOf(rates, overviewRates), Groups: v.groups(),
	}
	for _, g := range o.Groups {
		o.Gateways, o.Healthy, o.Connections = o.Gateways+g.Gateways, o.Healthy+g.Healthy, o.Connections+g.Connections
	}
	return page{Template: "overview", Title: "Overview", Content: o}
}

func subscriptionsOf(rates []*rate) []string {
	names := map[string]bool{}
	for _, r := range rates {
		names[r.Subscription] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// holders counts the subscriptions whose trouble is going on.
func holders(findings []finding) int {
	names := map[string]bool{}
	for _, f := range findings {
		if f.Level != past {
			names[f.Subscription] = true
		}
	}
	return len(names)
}
