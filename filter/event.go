package filter

import (
	"errors"
	"net/netip"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

// Event is something that the operator may want to know of a connection.
type Event struct {
	Kind EventKind
	// Reason is one of a fixed set of words, fit for a metric's label. It is empty for Authenticated.
	Reason string
	Client netip.AddrPort
	// Credential is nil unless the client has named one that exists. Any other name could be a mistyped password.
	Credential *policy.Credential
	// Certificate is the one that the client has shown, if any.
	Certificate policy.Certificate
	admission.Software
	// Topic is the configured name of the virtual topic concerned, if there is one.
	Topic string
	// Asked is what a refused request named, in the client's own words.
	Asked string
	// Err has the details, which may quote the client.
	Err error
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event. AuthenticationFailed, and all from ClientFault on, end the connection.
const (
	Authenticated EventKind = iota
	AuthenticationFailed
	// Locked follows the AuthenticationFailed that begins a lock.
	Locked
	// Slowed is an authentication that is delayed, because of earlier failures or of churn.
	Slowed
	// Refused is a request that the gateway answered with an error, in whole or in part.
	Refused
	// Throttled is a request that waits for a budget.
	Throttled
	// ClientFault is a client that broke the protocol, a limit or a deadline.
	ClientFault
	// BrokerFault is a broker that could not be reached, refused the gateway, or sent something malformed.
	BrokerFault
	// Overloaded is a gateway that had no room for the work.
	Overloaded
	// Revoked is a connection that the policy or the operator no longer allows.
	Revoked
	// Ended is an authenticated connection that closed for none of those causes.
	Ended
)

func (k EventKind) String() string {
	return [...]string{
		Authenticated: "signed_in", AuthenticationFailed: "sign_in_failed", Locked: "locked", Slowed: "slowed", Refused: "refused", Throttled: "throttled",
		ClientFault: "client_fault", BrokerFault: "broker_fault", Overloaded: "overloaded", Revoked: "revoked", Ended: "ended",
	}[k]
}

func reasonOf(kind EventKind, err error) string {
	if given := reason.Of(err); given != "" || err == nil {
		return given
	}
	switch {
	case kind == BrokerFault:
		return "broker"
	case errors.Is(err, exchange.ErrLimit):
		return "request_limit"
	}
	return "malformed"
}
