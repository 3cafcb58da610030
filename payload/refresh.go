package payload

import (
	"slices"
	"time"
)

// waitForView records that a view from asOf or later could change the part's verdict. It does nothing if the current view is
// already that recent.
func (w *workspace) waitForView(p *Part, asOf time.Time) {
	if p.Rules != nil && p.Rules.source != nil && (w.view == nil || w.view.AsOf.Before(asOf)) {
		p.neededViewTime = asOf
	}
}

// waitForSchemas returns errNeedRefresh if the view may lack a schema that was registered by the given time. The part first
// waits for an immediate refresh, which finds most new schemas. If that fails to, it waits for another one after the registry's
// replication lag.
func (w *workspace) waitForSchemas(p *Part, registeredBy time.Time) error {
	replicatedBy := registeredBy.Add(w.view.Lag)
	switch {
	case w.view.AsOf.Before(registeredBy):
		p.neededViewTime = registeredBy
	case w.view.AsOf.Before(replicatedBy):
		p.neededViewTime = replicatedBy
	default:
		return nil
	}
	return errNeedRefresh
}

// DueForRefresh lists the sources that should be refreshed now, because the result could change a verdict.
func (j *Job) DueForRefresh(now time.Time) (sources []Source) {
	for _, p := range j.parts {
		if !p.neededViewTime.IsZero() && !p.neededViewTime.After(now) && !slices.Contains(sources, p.Rules.source) {
			sources = append(sources, p.Rules.source)
		}
	}
	return sources
}

// NextRefresh returns the earliest time at which a waiting part needs a refresh. It ignores sources whose last refresh failed.
func (j *Job) NextRefresh() (next time.Time, found bool) {
	for _, p := range j.parts {
		if p.Verdict != Waiting || p.neededViewTime.IsZero() || p.Rules.source.Err() != nil {
			continue
		}
		if !found || p.neededViewTime.Before(next) {
			next, found = p.neededViewTime, true
		}
	}
	return next, found
}

// Refreshed reports whether a refresh that a part waits for has completed, so that the job is worth running again.
func (j *Job) Refreshed() bool {
	return slices.ContainsFunc(j.parts, func(p Part) bool {
		if p.neededViewTime.IsZero() {
			return false
		}
		view := p.Rules.source.View()
		return view != nil && !view.AsOf.Before(p.neededViewTime)
	})
}

// Lag is the longest replication lag among the registries that the job has used.
func (j *Job) Lag() time.Duration { return j.lag }

// Stuck reports whether some part is waiting and no part has any output.
func (j *Job) Stuck() bool {
	return len(j.output) == 0 && slices.ContainsFunc(j.parts, func(p Part) bool { return p.Verdict == Waiting })
}
