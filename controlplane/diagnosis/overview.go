package diagnosis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// Suspects lists the subscriptions that may have a problem, according to the gateways' overviews. Only a query by name can confirm
// that. Throttled ones come first, and then those that the most gateways name.
func (s *Snapshot) Suspects() []string {
	mentions := map[string]int{}
	for _, report := range s.reports {
		for _, name := range filter(report.GetTroubled(), s.Exists) {
			mentions[name]++
		}
	}
	throttled := func(name string) bool {
		return slices.ContainsFunc(s.activityOf(name).rates, func(r *Rate) bool { return r.Throttled })
	}
	return slices.SortedFunc(maps.Keys(mentions), func(a, b string) int {
		return cmp.Or(trueFirst(throttled(a), throttled(b)), cmp.Compare(mentions[b], mentions[a]), cmp.Compare(a, b))
	})
}

// CompareStates puts first what is most urgent. Within a level, what an operator has configured comes after what is
// happening to clients now, and a cause that many share comes last.
func CompareStates(a, b State) int {
	configured := func(s State) bool { return s.Level.IsProblem() && s.Findings[0].Kind <= Configuration }
	return cmp.Or(
		cmp.Compare(a.Level.rank(), b.Level.rank()), trueFirst(!a.Shared(), !b.Shared()), trueFirst(!configured(a), !configured(b)),
		cmp.Compare(a.Name, b.Name),
	)
}

// Overall is the state of everything, given the subscriptions that have problems and how many could not be examined.
func (s *Snapshot) Overall(withProblems []State, unexamined int) (level Level, headline string) {
	findings := s.Infrastructure()
	if s.Status.GetControlPlane().GetRefused() {
		findings = append(findings, Finding{Level: Bad, Title: "Not all of the configuration is in force"})
	}
	suspended := len(filter(withProblems, func(state State) bool { return state.Has(Suspended) }))
	withProblems = filter(withProblems, func(state State) bool { return !state.Has(Suspended) })
	if len(withProblems) > 0 {
		worst := slices.MinFunc(withProblems, CompareStates)
		findings = append(findings, Finding{Level: worst.Level, Title: attentionHeadline(len(withProblems), suspended)})
	}
	if unexamined > 0 {
		findings = append(findings, Finding{Level: Warn, Title: "Too many subscriptions have had failures to examine them all"})
	}
	findings = append(findings, s.certificateExpiries()...)
	switch {
	case len(findings) > 0:
		worst := slices.MinFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Level.rank(), b.Level.rank()) })
		return worst.Level, worst.Title
	case len(s.Groups) == 0:
		return Idle, "No configuration has been loaded"
	case suspended > 0: // an operator meant that, so it raises no alarm
		return Idle, "Every gateway is healthy, and nothing is wrong apart from " + Count(uint64(suspended), "suspended subscription")
	}
	return Fine, "Every gateway is healthy, and no subscription has a problem"
}

// GatewaysLevel is the worst of the gateways' levels, and Bad if a group has none.
func (s *Snapshot) GatewaysLevel() Level {
	levels := []Level{Fine}
	if len(s.Groups) == 0 {
		levels = append(levels, Idle)
	}
	for _, group := range s.Groups {
		if len(group.Gateways) == 0 {
			levels = append(levels, Bad)
		}
		for _, gateway := range group.Gateways {
			levels = append(levels, gateway.Level)
		}
	}
	return slices.MinFunc(levels, func(a, b Level) int { return cmp.Compare(a.rank(), b.rank()) })
}

// attentionHeadline counts the suspended subscriptions too, because the list below the headline includes them.
func attentionHeadline(withProblems, suspended int) string {
	headline := Count(uint64(withProblems), "subscription") + " need attention"
	if withProblems == 1 {
		headline = "1 subscription needs attention"
	}
	switch suspended {
	case 0:
		return headline
	case 1:
		return headline + ", and 1 is suspended"
	}
	return headline + ", and " + Thousands(strconv.Itoa(suspended)) + " are suspended"
}
