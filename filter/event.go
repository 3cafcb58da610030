package filter

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

// Event is something that the operator may want to know of a connection.
type Event struct {
	Kind EventKind
	// Reason is one of a fixed set of words, fit for a metric's label. It is empty for SignedIn.
	Reason string
	Client netip.AddrPort
	// Credential is nil unless the client has named one that exists. Any other name could be a mistyped password.
	Credential *policy.Credential
	// Certificate is the one that the client has shown, if any.
	Certificate policy.Certificate
	limit.Software
	// Topic is the configured name of the virtual topic concerned, if there is one.
	Topic string
	// Asked is what a refused request named, in the client's own words.
	Asked string
	// Err has the details, which may quote the client.
	Err error
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event. SignInFailed, and all from ClientFault on, end the connection.
const (
	SignedIn EventKind = iota
	SignInFailed
	// Locked follows the SignInFailed that begins a lock.
	Locked
	// Slowed is a sign-in that waits because of how others have gone.
	Slowed
	// Refused is a request that the gateway answered with an error, in whole or in part.
	Refused
	// Throttled is a request that waits for a budget.
	Throttled
	// ClientFault is a client that broke the protocol, a limit or a deadline.
	ClientFault
	// BrokerFault is a broker that could not be reached, signed in to or understood.
	BrokerFault
	// Overloaded is a gateway that had no room for the work.
	Overloaded
	// Revoked is a connection that the policy or the operator no longer allows.
	Revoked
	// Ended is a signed-in connection that closed for none of those causes.
	Ended
)

func (k EventKind) String() string {
	return [...]string{
		SignedIn: "signed_in", SignInFailed: "sign_in_failed", Locked: "locked", Slowed: "slowed", Refused: "refused", Throttled: "throttled",
		ClientFault: "client_fault", BrokerFault: "broker_fault", Overloaded: "overloaded", Revoked: "revoked", Ended: "ended",
	}[k]
}

// cause is an error that knows its event's reason.
type cause struct {
	reason string
	error
}

func (c *cause) Unwrap() error { return c.error }

func because(reason, format string, args ...any) error {
	return &cause{reason, fmt.Errorf(format, args...)}
}

func reasonOf(kind EventKind, err error) string {
	if c, ok := errors.AsType[*cause](err); ok {
		return c.reason
	}
	switch {
	case err == nil:
		return ""
	case kind == BrokerFault:
		return "broker"
	case errors.Is(err, apis.ErrLimit):
		return "request_limit"
	}
	return "malformed"
}

// FailedHandshake comes just before [Conn.Closed], if the proxy has ended the client's TLS handshake for that fault.
func (c *Conn) FailedHandshake(fault string) {
	if !c.closing.started() {
		c.report(ClientFault, because("tls_handshake", "the TLS handshake failed: %s", fault))
	}
}

func (c *Conn) report(kind EventKind, err error) {
	c.reportEvent(Event{Kind: kind, Reason: reasonOf(kind, err), Err: err})
}

// reportEvent adds who the client is.
func (c *Conn) reportEvent(event Event) {
	event.Client, event.Credential, event.Certificate, event.Software = c.address, c.credential, c.Dialled.Certificate, c.software
	c.gateway.Report(event)
	c.traceEvent(event)
}

// reportRefusal tells of a request that the gateway or the broker has refused, in whole or in part.
func (c *Conn) reportRefusal(e *entry, refusal apis.Refusal) {
	if refusal.Reason == "" {
		return
	}
	e.refusalReason = refusal.Reason
	text := kmsg.NameForKey(e.Header.Key)
	if refusal.Reason != apis.BrokerACL {
		text += fmt.Sprintf(" for %q", refusal.Asked)
	}
	if refusal.Detail != "" {
		text += ": " + refusal.Detail
	}
	c.reportEvent(Event{Kind: Refused, Reason: refusal.Reason, Topic: refusal.Topic, Asked: refusal.Asked, Err: errors.New(text)})
}
