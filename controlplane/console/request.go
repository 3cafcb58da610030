package console

import (
	"context"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/internal/safe"
)

// maxExamined is how many subscriptions one question to the gateways may name.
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
	// silent are the gateways that failed to answer any question.
	silent []string
}

func (c *Console) newRequest(ctx context.Context, expanded bool) *request {
	// The status is gathered meanwhile, so that a silent gateway is waited for once less.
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
		activity: func(question *api.ActivityRequest) []Report { return c.source.Activity(ctx, question) },
	}
}

// ask puts a question to every gateway.
func (r *request) ask(question *api.ActivityRequest) *diagnosis.Snapshot {
	reports := r.activity(question)
	for _, report := range reports {
		if report.Activity == nil && !slices.Contains(r.silent, report.Gateway) {
			r.silent = append(r.silent, report.Gateway)
		}
	}
	return diagnosis.NewSnapshot(r.Index, r.status(), reports, r.now)
}

// survey is the state of every subscription.
type survey struct {
	// overview has the whole fleet's state, and examined the full evidence on the suspects and the busiest.
	overview, examined *diagnosis.Snapshot
	busiest            []string
	// troubled is most urgent first.
	troubled []diagnosis.State
	// unexamined are the suspects beyond maxExamined, whose state is not known.
	unexamined []string
}

// survey asks who may be in trouble, and then about those by name, which is what their own pages ask.
func (r *request) survey() survey {
	overview := r.ask(&api.ActivityRequest{Overview: true})
	s := survey{overview: overview, examined: overview}
	for _, rate := range firstOf(overview.Rates(), overviewRates, "").Shown {
		if !slices.Contains(s.busiest, rate.Subscription) {
			s.busiest = append(s.busiest, rate.Subscription)
		}
	}
	names := slices.Concat(s.busiest, filtered(overview.Suspects(), func(name string) bool { return !slices.Contains(s.busiest, name) }))
	names, s.unexamined = names[:min(len(names), maxExamined)], names[min(len(names), maxExamined):]
	if len(names) > 0 {
		s.examined = r.ask(&api.ActivityRequest{Subscriptions: names})
	}
	examined, unexamined := setOf(names), setOf(s.unexamined)
	for _, name := range r.Names {
		snapshot := overview
		if examined[name] {
			snapshot = s.examined
		}
		if state := snapshot.Subscription(name); state.Level.Trouble() && !unexamined[name] {
			s.troubled = append(s.troubled, state)
		}
	}
	slices.SortFunc(s.troubled, diagnosis.CompareStates)
	return s
}
