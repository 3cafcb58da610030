// Package diagnosis works out the state of a subscription, an address or a gateway, so that every page and command shows the same
// one. It uses the configuration and the gateways' current state first, and their events second. It does no I/O and reads no
// clock.
//
// Its strings may hold a client's own text, which whoever shows them must escape.
package diagnosis

import (
	"cmp"
	"slices"
	"time"
)

// Level is how much something matters.
type Level string

// The levels, most urgent first.
const (
	Bad  Level = "bad"
	Warn Level = "warn"
	// Idle is neither a problem nor verified to work: a client that is not connected, or a problem that is over.
	Idle Level = "idle"
	// Fine is verified to work now.
	Fine Level = "fine"
)

// IsProblem reports whether an operator's attention is needed.
func (l Level) IsProblem() bool { return l == Bad || l == Warn }

func (l Level) rank() int { return slices.Index([]Level{Bad, Warn, Idle, Fine}, l) }

// Kind is where a finding comes from. Within a level, findings are in this order: causes before their effects.
type Kind uint8

// The kinds of finding.
const (
	Suspended Kind = iota
	// Configuration is whatever else the configuration itself denies.
	Configuration
	// Outage is a group, a listener or a cluster that serves nobody.
	Outage
	// MissingSource is a source topic or a broker that a listener cannot reach.
	MissingSource
	// LockCause is a refusal that led to a lock, and would go on after an unlock.
	LockCause
	Locked
	ConnectionLimit
	Throttled
	// Refused is an event.
	Refused
	// Degraded is a group or a cluster that serves, with a part missing or unverified.
	Degraded
	// Expiry is a credential that has expired or soon will, while the subscription can still connect.
	Expiry
)

// Shared reports whether the cause is a gateway or a cluster, and so the same for many subscriptions.
func (k Kind) Shared() bool { return k == Outage || k == Degraded }

// Finding is one thing that is, or was, wrong.
type Finding struct {
	Level Level
	Kind  Kind
	// Title says what is wrong, and Advice what to do. Backticks in Advice enclose code.
	Title, Advice string
	// Command is the remedy, if a command is one.
	Command *Command
	// Details are messages from a gateway or from loading the configuration.
	Details []string

	// The rest says who and when, as far as that is known.
	Subscription, Username, Topic           string
	Listeners, Addresses, Gateways, Clients []string
	Count                                   uint64
	Last                                    time.Time

	// blocks says that no client of the subscription can work.
	blocks bool
}

// Command is a subcommand of headgate, without the flags that find a gateway.
type Command struct {
	Name, Argument string
	// Group is set if the argument is unique only within a group.
	Group string
}

func compareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Level.rank(), b.Level.rank()), cmp.Compare(a.Kind, b.Kind))
}

// State is the diagnosis of a subscription or an address.
type State struct {
	Name  string
	Level Level
	// Summary follows the name, as in "is being refused".
	Summary string
	// Headline is the main finding's title, or the connection state if nothing is wrong.
	Headline    string
	Connections uint64
	// Findings are most urgent first. Those that are over come last.
	Findings []Finding
}

// Problems are the findings that are not over.
func (s State) Problems() []Finding {
	return filter(s.Findings, func(f Finding) bool { return f.Level.IsProblem() })
}

// Has reports whether there is a problem of one of those kinds.
func (s State) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Level.IsProblem() && slices.Contains(kinds, f.Kind) })
}

// Shared reports whether the headline is about a gateway or a cluster.
func (s State) Shared() bool { return s.Level.IsProblem() && s.Findings[0].Kind.Shared() }

// newState is the only function that turns findings into a state. The events, newest first, matter only if nothing is wrong and
// nobody is connected.
func newState(name string, findings []Finding, connections uint64, events []event, now time.Time) State {
	slices.SortStableFunc(findings, compareFindings)
	s := State{Name: name, Level: Idle, Summary: "is not connected", Headline: "Not connected", Connections: connections, Findings: findings}
	switch {
	case len(findings) > 0 && findings[0].Level.IsProblem():
		s.Level, s.Headline = findings[0].Level, findings[0].Title
		s.Summary = problemSummary(findings, connections)
	case connections > 0:
		s.Level, s.Headline, s.Summary = Fine, "Connected", "is connected"
	case len(findings) > 0 && findings[0].Kind == Configuration:
		s.Headline = findings[0].Title
	default:
		s.Headline = cmp.Or(lastFailedAttempt(events, now), s.Headline)
	}
	return s
}

func problemSummary(findings []Finding, connections uint64) string {
	switch first := findings[0]; {
	case slices.ContainsFunc(findings, func(f Finding) bool { return f.blocks }):
		return "cannot connect"
	case connections > 0:
		return "is connected, with problems"
	case first.Level == Bad && first.Kind != MissingSource:
		return "is being refused"
	}
	return "is not connected"
}
