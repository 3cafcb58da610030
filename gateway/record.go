package gateway

import (
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/gateway/audit"
)

// report runs on Envoy's workers, so nothing that it calls may wait.
func (g *Gateway) report(listener string, event filter.Event) {
	g.metrics.Count(listener, event)
	g.events.add(listener, event)
	g.recent.Add(listener, event, time.Now())
	if log := g.audit.Load(); log != nil {
		log.Record(eventEntry(listener, event))
	}
}

func (g *Gateway) recordCommand(command admin.Command) {
	if poll, ok := command.Response.(*api.TraceResponse); ok && len(poll.GetStarted()) == 0 {
		return // a trace is recorded once, as it starts
	}
	if log := g.audit.Load(); log != nil {
		log.Record(commandEntry(command))
	}
}

func (g *Gateway) auditFailures() int64 {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	failures := g.operations.pastFailures
	if log := g.audit.Load(); log != nil {
		failures += log.Failures()
	}
	return failures
}

func eventEntry(listener string, event filter.Event) audit.Entry {
	entry := audit.Entry{
		Subject: audit.Subject{Event: event.Kind.String(), Reason: event.Reason, Listener: listener, VirtualTopic: event.Topic},
		From:    event.Client, ClientID: event.ClientID, Library: event.Library, Detail: event.Err,
	}
	if c := event.Credential; c != nil {
		entry.Subscription, entry.Username = c.Subscription.Name, c.Username
	}
	return entry
}

// commandEntry gives changes, queries and refusals different events, so that a flood of the last two cannot hide a change.
func commandEntry(c admin.Command) audit.Entry {
	entry := audit.Entry{Subject: audit.Subject{Command: c.Name, Operator: c.Caller.Name}, From: c.Caller.Address}
	switch {
	case c.Refusal != nil:
		entry.Event, entry.Reason, entry.Detail = "command_refused", c.Refusal.Reason, c.Refusal
	case c.Name == admin.Trace:
		entry.Event, entry.Change = "query", &audit.Change{}
		entry.Change.Request, entry.Detail = protojson.Marshal(&api.TraceRequest{Selector: c.Request.(*api.TraceRequest).GetSelector()})
	case c.Name == admin.Clients, c.Name == admin.Status, c.Name == admin.Topology, c.Name == admin.ConsoleLink:
		entry.Event = "query"
	default:
		entry.Event, entry.Change = "command", &audit.Change{}
		entry.Change.Request, entry.Detail = protojson.Marshal(c.Request)
		switch response := c.Response.(type) {
		case *api.KickResponse:
			entry.Change.Affected = len(response.GetClients())
		case *api.UnlockResponse:
			entry.Change.Affected = len(response.GetLocks())
		}
	}
	return entry
}
