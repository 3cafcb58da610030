package filter

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/filter/wire"
)

// traced reports whether an operator is following this connection.
func (c *Conn) traced() bool {
	if !c.traces.Active() {
		return false
	}
	subscription, username := c.names()
	return c.traces.Follows(subscription, username, c.address, c.now)
}

func (c *Conn) names() (subscription, username string) {
	if c.credential == nil {
		return "", ""
	}
	return c.credential.Subscription.Name, c.credential.Username
}

func (c *Conn) trace(request trace.Request) {
	request.Listener, request.Client = c.session.Catalog.Policy.Listener, c.address
	request.Subscription, request.Username = c.names()
	request.ClientID, request.Library = c.software.ClientID, c.software.Library
	request.Duration = c.now.Sub(request.Time)
	c.traces.Record(request)
}

func tracedRequest(header wire.RequestHeader, arrived time.Time) trace.Request {
	return trace.Request{Time: arrived, API: kmsg.NameForKey(header.Key), Version: header.Version}
}

// traceExchange records a request that has had its answer, or needs none.
func (c *Conn) traceExchange(e *entry) {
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
	case e.Outcome == apis.Silent:
		request.Outcome = "sent with acks=0"
	default:
		request.Outcome = "ok"
	}
	if throttled || e.waitedForQuota {
		request.Outcome += ", throttled"
	}
	c.trace(request)
}

// traceUnanswered records the requests that a closing connection gives up on.
func (c *Conn) traceUnanswered() {
	unanswered := func(e *entry) {
		if e != nil && e.Traced {
			e.Traced = false
			request := tracedRequest(e.Header, e.arrived)
			request.Outcome = "closed before its answer"
			c.trace(request)
		}
	}
	for e := c.queue.head; e != nil; e = e.next {
		unanswered(e)
	}
	unanswered(c.intake.current)
}

// traceEvent records an authentication or a close. Refusals and throttling are told with their requests.
func (c *Conn) traceEvent(event Event) {
	if event.Kind == Refused || event.Kind == Throttled || !c.traced() {
		return
	}
	outcome := event.Kind.String()
	if event.Reason != "" {
		outcome += ": " + event.Reason
	}
	c.trace(trace.Request{Time: c.now, Outcome: outcome})
}
