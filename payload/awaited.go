package payload

import (
	"slices"
	"time"
)

// await notes that a view of that time or later could change the part's verdict, unless the view in use is one.
func (w *workspace) await(p *Part, asOf time.Time) {
	if p.Rules != nil && p.Rules.source != nil && (w.view == nil || w.view.AsOf.Before(asOf)) {
		p.awaited = asOf
	}
}

// awaitSchemas returns errAskRegistry if the view may lack a schema that was registered by a time. The part then awaits a
// refresh at once, which finds most new schemas, and failing that one after the lag of the registry's replicas.
func (w *workspace) awaitSchemas(p *Part, registeredBy time.Time) error {
	switch replicatedBy := registeredBy.Add(w.view.Lag); {
	case w.view.AsOf.Before(registeredBy):
		p.awaited = registeredBy
	case w.view.AsOf.Before(replicatedBy):
		p.awaited = replicatedBy
	default:
		return nil
	}
	return errAskRegistry
}

// Due lists the sources at which a refresh from now on could change a verdict.
func (j *Job) Due(now time.Time) (sources []Source) {
	for _, p := range j.parts {
		if !p.awaited.IsZero() && !p.awaited.After(now) && !slices.Contains(sources, p.Rules.source) {
			sources = append(sources, p.Rules.source)
		}
	}
	return sources
}

// NextDue is the first time at which a source that is well is due, if a waiting part has one.
func (j *Job) NextDue() (next time.Time, found bool) {
	for _, p := range j.parts {
		if p.Verdict == Waiting && !p.awaited.IsZero() && p.Rules.source.Fault() == nil && (!found || p.awaited.Before(next)) {
			next, found = p.awaited, true
		}
	}
	return next, found
}

// Answered reports whether a source now has a view that a part awaits, so that the job is worth running again.
func (j *Job) Answered() bool {
	return slices.ContainsFunc(j.parts, func(p Part) bool {
		if p.awaited.IsZero() {
			return false
		}
		view := p.Rules.source.View()
		return view != nil && !view.AsOf.Before(p.awaited)
	})
}

// Lag is the longest of the registries' that the parts were last judged by.
func (j *Job) Lag() time.Duration { return j.lag }

// Stuck reports whether parts are waiting, and none has anything to show.
func (j *Job) Stuck() bool {
	return len(j.output) == 0 && slices.ContainsFunc(j.parts, func(p Part) bool { return p.Verdict == Waiting })
}
