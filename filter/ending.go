package filter

import (
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/policy"
)

// owed says which of the answers in its queue a client still gets.
type owed uint8

// Each leaves out more than the one before.
const (
	allAnswers owed = iota
	// noFetches is for a client that is at fault or whose credential has expired, so that no long poll keeps its broker connection.
	noFetches
	// onlyProduce lets a client learn which of its writes the broker has taken, and nothing else.
	onlyProduce
	noAnswers
)

func (o owed) includes(e *entry) bool {
	return o == allAnswers || e.Header.Key == kmsg.Produce.Int16() || o == noFetches && !e.Fetches()
}

// urgency says how soon a connection must close.
type urgency uint8

const (
	ordinary urgency = iota
	// urgent: the client must see the close soon, so it gets no close delay.
	urgent
	// evicted: another connection has its slot, so it also gets little time to read what it was sent.
	evicted
)

// ending is how a connection closes.
type ending struct {
	// deadline ends the wait for answers, and then the wait for the client to read them.
	deadline time.Time
	owed     owed
	urgency  urgency
	// delayUntil is the end of the close delay, which lasts only while the connection is not evicted from the queue of delayed closes.
	delayUntil  time.Time
	delayTicket *admission.Ticket
	// retriable says that the client should try again just as it did, and answered that it has had an answer from the
	// session. Together they decide between an end of stream and a reset.
	retriable, answered bool
	discard             discard
}

func (e *ending) oweAtMost(answers owed) { e.owed = max(e.owed, answers) }

func (e *ending) hurry() {
	e.urgency = max(e.urgency, urgent)
	e.oweAtMost(onlyProduce)
}

func (e *ending) evict(now time.Time) {
	if e.urgency != evicted {
		e.hurry()
		e.urgency, e.deadline = evicted, now.Add(RevokeTimeout)
	}
}

// closeDelay is how long a client that is at fault waits for its close, so that it cannot reconnect at once.
func closeDelay(rules *policy.Security) time.Duration {
	return rules.CloseDelay + rand.N(rules.CloseJitter+1)
}

// serverError is an error that ends the connection, and is not the client's fault.
type serverError struct {
	kind EventKind
	error
}

func (f *serverError) Unwrap() error { return f.error }
