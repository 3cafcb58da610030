package console

import (
	"slices"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

// What the overview shows at most, so that it stays about one screen for any fleet.
const (
	overviewRates          = 10
	overviewSubscriptions  = 10
	overviewFindingsEach   = 3
	overviewInfrastructure = 6
	overviewExpiries       = 5
	// overviewNamedGateways is the size of a group beyond which its healthy gateways are shown without names.
	overviewNamedGateways = 9
)

type overview struct {
	Level    diagnosis.Level
	Headline string

	Gateways, Healthy, Subscriptions int
	GatewaysLevel                    diagnosis.Level
	Connections                      uint64
	// These count subscriptions. Affected are those whose worst problem is a gateway's or a cluster's.
	Throttled, Locked, Refused, Affected, Unexamined int

	Infrastructure, Expiries, Unidentified list[finding]
	WithProblems                           list[problemSubscription]
	Rates                                  []*diagnosis.Rate
	Groups                                 []groupSummary
}

// problemSubscription is a subscription with its own problems. The first is its headline.
type problemSubscription struct {
	diagnosis.State
	Findings list[finding]
}

type groupSummary struct {
	*diagnosis.Group
	Crowded bool
}

func (r *request) overviewPage() page {
	s := r.examineAll()
	b := r.listLimitsFor(admin.OverviewPage + "?")
	own := filtered(s.withProblems, func(state diagnosis.State) bool { return !state.Shared() })
	count := func(show string) int { return len(filtered(s.withProblems, findFilter(show).matches)) }
	// Each gateway named only its own busiest, so the sums come from the second answer.
	rates := filtered(s.examined.Rates(), func(rate *diagnosis.Rate) bool { return slices.Contains(s.busiest, rate.Subscription) })
	o := overview{
		Subscriptions: len(r.Names), Throttled: count("throttled"), Locked: count("locked"), Refused: count("refused"),
		Affected: len(s.withProblems) - len(own), Unexamined: len(s.unexamined),
		Infrastructure: r.findings(b, s.overview.Infrastructure(), overviewInfrastructure),
		Unidentified:   r.findings(b, s.overview.Unidentified(), maxUnidentified),
		WithProblems:   convert(firstOf(own, overviewSubscriptions, filterLink("trouble")), r.withOwnProblems),
		Rates:          firstOf(rates, overviewRates, "").Shown, GatewaysLevel: s.overview.GatewaysLevel(),
	}
	o.Expiries = r.findings(b, withoutShown(s.overview.Expiries(), o.WithProblems.Shown), overviewExpiries)
	o.Level, o.Headline = s.overview.Overall(s.withProblems, len(s.unexamined))
	for _, g := range s.overview.Groups {
		o.Groups = append(o.Groups, groupSummary{g, len(g.Gateways) > overviewNamedGateways})
		o.Gateways += len(g.Gateways)
		o.Healthy += g.Healthy
		o.Connections += g.Connections
	}
	return page{Template: "overview", Title: "Overview", Content: o}
}

func (r *request) withOwnProblems(state diagnosis.State) problemSubscription {
	own := filtered(state.Problems(), func(f diagnosis.Finding) bool { return !f.Kind.Shared() })
	return problemSubscription{state, r.findings(listLimits{1, searchLink(state.Name) + "&all"}, own, overviewFindingsEach)}
}

// withoutShown drops the findings that the overview already lists under their subscription.
func withoutShown(findings []diagnosis.Finding, subscriptions []problemSubscription) []diagnosis.Finding {
	type key struct{ subscription, username, title string }
	shown := map[key]bool{}
	for _, subscription := range subscriptions {
		for _, f := range subscription.Findings.Shown {
			shown[key{f.Subscription, f.Username, f.Title}] = true
		}
	}
	return filtered(findings, func(f diagnosis.Finding) bool { return !shown[key{f.Subscription, f.Username, f.Title}] })
}
