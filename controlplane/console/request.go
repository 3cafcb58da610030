package console

import (
	"context"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/internal/safe"
)

// maxExamined is how many subscriptions one query to the gateways may name.
const maxExamined = 200

// request is the rendering of one page.
type request struct {
	*diagnosis.Index
	now   time.Time
	flags []string
	// expanded says that the reader has followed an "and 10 more".
	expanded bool
	status   func() *api.StatusResponse
	activity func(*api.ActivityRequest) []Report
	// silent are the gateways that failed to answer any query.
	silent []string
}

func (c *Console) newRequest(ctx context.Context, expanded bool) *request {
	// The status is fetched concurrently with the activity, so that a silent gateway's timeouts overlap.
	var status *api.StatusResponse
	gathered := make(chan struct{})
	safe.Go(func() {
		defer close(gathered)
		status = c.source.Status(ctx)
	})
	return &request{
		Index: c.currentIndex(), now: c.now(), flags: c.flags, expanded: expanded,
		status: func() *api.StatusResponse {
			<-gathered
			return status
		},
		activity: func(activityRequest *api.ActivityRequest) []Report { return c.source.Activity(ctx, activityRequest) },
	}
}

// query asks every gateway for its activity.
func (r *request) query(activityRequest *api.ActivityRequest) *diagnosis.Snapshot {
	reports := r.activity(activityRequest)
	for _, report := range reports {
		if report.Activity == nil && !slices.Contains(r.silent, report.Gateway) {
			r.silent = append(r.silent, report.Gateway)
		}
	}
	return diagnosis.NewSnapshot(r.Index, r.status(), reports, r.now)
}

// fleetState is the state of every subscription.
type fleetState struct {
	// overview has the whole fleet's state, and examined has the full activity of the suspects and the busiest subscriptions.
	overview, examined *diagnosis.Snapshot
	busiest            []string
	// withProblems is most urgent first.
	withProblems []diagnosis.State
	// unexamined are the suspects beyond maxExamined, whose state is not known.
	unexamined []string
}

// examineAll asks the gateways which subscriptions may have a problem, and then asks about those by name, as their own pages do.
func (r *request) examineAll() fleetState {
	overview := r.query(&api.ActivityRequest{Overview: true})
	s := fleetState{overview: overview, examined: overview}
	for _, rate := range firstOf(overview.Rates(), overviewRates, "").Shown {
		if !slices.Contains(s.busiest, rate.Subscription) {
			s.busiest = append(s.busiest, rate.Subscription)
		}
	}
	names := slices.Concat(s.busiest, filtered(overview.Suspects(), func(name string) bool { return !slices.Contains(s.busiest, name) }))
	names, s.unexamined = names[:min(len(names), maxExamined)], names[min(len(names), maxExamined):]
	if len(names) > 0 {
		s.examined = r.query(&api.ActivityRequest{Subscriptions: names})
	}
	examined, unexamined := setOf(names), setOf(s.unexamined)
	for _, name := range r.Names {
		snapshot := overview
		if examined[name] {
			snapshot = s.examined
		}
		if state := snapshot.Subscription(name); state.Level.IsProblem() && !unexamined[name] {
			s.withProblems = append(s.withProblems, state)
		}
	}
	slices.SortFunc(s.withProblems, diagnosis.CompareStates)
	return s
}
