package filter

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/trace"
)

// reporter tells the operator what happens on one connection: as events, and in the traces that follow it.
type reporter struct {
	*identity
	*clock
	gateway  Gateway
	traces   *trace.Recorder
	listener string
}

func (r *reporter) report(kind EventKind, err error) {
	r.reportEvent(Event{Kind: kind, Reason: reasonOf(kind, err), Err: err})
}

// reportEvent adds who the client is.
func (r *reporter) reportEvent(event Event) {
	event.Client, event.Credential, event.Certificate, event.Software = r.address, r.credential(), r.Dialled.Certificate, r.software
	r.gateway.Report(event)
	r.traceEvent(event)
}

// reportRefusal tells of a request that the gateway or the broker has refused, in whole or in part.
func (r *reporter) reportRefusal(e *entry, refusal *exchange.Refusal) {
	if refusal.Reason == "" {
		return
	}
	e.refusalReason = refusal.Reason
	text := kmsg.NameForKey(e.Header.Key)
	if refusal.Reason != exchange.BrokerACL {
		text += fmt.Sprintf(" for %q", refusal.Asked)
	}
	if refusal.Detail != "" {
		text += ": " + refusal.Detail
	}
	r.reportEvent(Event{Kind: Refused, Reason: refusal.Reason, Topic: refusal.Topic, Asked: refusal.Asked, Err: errors.New(text)})
}
