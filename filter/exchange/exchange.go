package exchange

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// Outcome is what became of a request.
type Outcome uint8

// The outcomes of a request.
const (
	// Forwarded requests await the broker's answer.
	Forwarded Outcome = iota
	// Answered requests have their Answer.
	Answered
	// Silent requests are writes with acks=0, which get no answer.
	Silent
)

// EntryWeight is about the most memory that an exchange keeps for one entry of a request's lists, apart from its text.
const EntryWeight = 256

// Exchange is one request, and what its answer will need.
type Exchange struct {
	*Client

	Header  wire.RequestHeader
	Cost    Cost
	Attempt Attempt
	Outcome Outcome
	// Answer is the whole frame, when the gateway made it.
	Answer []byte
	// Decoded is the request as the broker got it. It is nil for one that was not decoded.
	Decoded     kmsg.Request
	Transaction Transaction

	// Refusal is set if the gateway refuses any part of the request, and Denial if the broker refuses the gateway's own user.
	Refusal, Denial Refusal

	// BudgetWait is how long the request has waited for budgets, and MaxBrokerWait how long the broker may keep it.
	BudgetWait, MaxBrokerWait time.Duration
	// Started is when the broker could start on it: it had been sent, and those before it had been answered.
	Started time.Time
	// Decoding is the gateway's work on a request that may move records. It is charged only if that work was wasted.
	Decoding time.Duration
	// Kept is about how many bytes of memory the exchange needs for its answer. A request's size says little of that.
	Kept int

	// Traced asks for the Trace to be filled in.
	Traced bool
	Trace  Trace

	charged charged
}

// Trace is what a trace shows of an exchange.
type Trace struct {
	// Topics have the names that the client uses.
	Topics []string
	// Code is the first error code in the answer.
	Code int16
	// Throttled says that a topic was left out because of its quota.
	Throttled bool
}

// NoteCode keeps the first error code that it is given.
func (t *Trace) NoteCode(code int16) {
	if t.Code == 0 {
		t.Code = code
	}
}

// Conditions are the facts about the connection that a handler needs for one attempt at a request or an answer.
type Conditions struct {
	// BrokerReady says that requests can be sent on.
	BrokerReady bool
	// MayRefresh lets a frame wait for the directory, rather than have a topic id called unknown.
	MayRefresh bool
	// SlowReader says that the client may be slow to read its answers.
	SlowReader bool
	// QuotaWait is how long the request has waited for quotas.
	QuotaWait time.Duration
}

// Attempt is the state of one try at a request or an answer. A frame that has to wait is tried again with a new one.
type Attempt struct {
	Conditions
	// Declared is what the request costs beyond its API's [Cost].
	Declared Declared
	// StaleDirectory says that the frame suggests that the directory is behind the cluster.
	StaleDirectory bool
	// WantsRefresh says that the frame would be handled better after a refresh of the directory.
	WantsRefresh bool
	// IDTooLong says that the request has a consumer group or transactional id of more than [MaxIDLength].
	IDTooLong bool
}

// NoteUnknownID records that the frame names a topic id which the directory does not know.
func (a *Attempt) NoteUnknownID() { a.StaleDirectory, a.WantsRefresh = true, true }

// NeedsRefresh reports whether the frame is to wait for the directory.
func (a *Attempt) NeedsRefresh() bool { return a.WantsRefresh && a.MayRefresh }

// Throttle returns a wait for a quota that ends after length, or no wait if length is not positive.
func (x *Exchange) Throttle(length time.Duration) wait.Wait {
	if length <= 0 {
		return wait.Wait{}
	}
	return wait.Wait{Reason: wait.Quota, Until: x.Now.Add(length)}
}

// Fetches reports whether the request asks for records.
func (x *Exchange) Fetches() bool {
	return x.Header.Key == int16(kmsg.Fetch) || x.Header.Key == int16(kmsg.ShareFetch)
}

// AnswerWith makes response the answer.
func (x *Exchange) AnswerWith(response kmsg.Response) {
	x.Outcome, x.Answer = Answered, wire.ResponseFrame(x.Header.CorrelationID, response)
}
