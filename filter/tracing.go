package filter

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/filter/wire"
)

// traced reports whether an operator is following this connection.
func (r *reporter) traced() bool {
	if !r.traces.Active() {
		return false
	}
	subscription, username := r.names()
	return r.traces.Follows(subscription, username, r.address, r.now)
}

func (r *reporter) names() (subscription, username string) {
	credential := r.credential()
	if credential == nil {
		return "", ""
	}
	return credential.Subscription.Name, credential.Username
}

func (r *reporter) trace(request trace.Request) {
	request.Listener, request.Client = r.listener, r.address
	request.Subscription, request.Username = r.names()
	request.ClientID, request.Library = r.software.ClientID, r.software.Library
	request.Duration = r.now.Sub(request.Time)
	r.traces.Record(request)
}

func tracedRequest(header wire.RequestHeader, arrived time.Time) trace.Request {
	return trace.Request{Time: arrived, API: kmsg.NameForKey(header.Key), Version: header.Version}
}

// traceExchange records a request that has had its answer, or needs none.
func (r *reporter) traceExchange(e *entry) {
	if !e.Traced {
		return
	}
	e.Traced = false
	request := tracedRequest(e.Header, e.arrived)
	topics, code, throttled := e.Summary()
	request.Topics = slices.Clone(topics[:min(len(topics), trace.MaxTopics)])
	request.MoreTopics = len(topics) - len(request.Topics)
	switch {
	case e.refusalReason != "":
		request.Outcome = Refused.String() + ": " + e.refusalReason
	case code != 0:
		request.Outcome = kerr.TypedErrorForCode(code).Message
	case e.Outcome == exchange.Silent:
		request.Outcome = "sent with acks=0"
	default:
		request.Outcome = "ok"
	}
	if throttled || e.waitedForQuota {
		request.Outcome += ", throttled"
	}
	r.trace(request)
}

// traceUnanswered records a request that a closing connection gives up on.
func (r *reporter) traceUnanswered(e *entry) {
	if !e.Traced {
		return
	}
	e.Traced = false
	request := tracedRequest(e.Header, e.arrived)
	request.Outcome = "closed before its answer"
	r.trace(request)
}

// traceEvent records an authentication or a close. Refusals and throttling are told with their requests.
func (r *reporter) traceEvent(event Event) {
	if event.Kind == Refused || event.Kind == Throttled || !r.traced() {
		return
	}
	outcome := event.Kind.String()
	if event.Reason != "" {
		outcome += ": " + event.Reason
	}
	r.trace(trace.Request{Time: r.now, Outcome: outcome})
}
