package apis

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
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

// entryWeight is about the most that an exchange keeps for one entry of a request's lists, apart from its text.
const entryWeight = 256

// spoiledWeight is what it keeps for a batch that the gateway has spoiled.
const spoiledWeight = 48

// Exchange is one request, and what its answer will need.
type Exchange struct {
	Header  wire.RequestHeader
	Outcome Outcome
	// Answer is the whole frame, when the gateway made it.
	Answer []byte
	// Job converts the records of the request or its answer. Busy says that the answer has other records as well.
	Job  *payload.Job
	Busy bool

	// Inspection is that of the batch which a Produce is waiting at.
	Inspection  *records.Inspection
	Inspected   bool
	Transaction Transaction
	// Throttled is how long the request has waited for budgets, and Waits how long the broker may keep it.
	Throttled, Waits time.Duration
	// Asked is how many bytes of records a fetch asks the broker for.
	Asked int
	// Started is when the broker could start on it: it had been sent, and those before it had been answered.
	Started time.Time

	// Denial is set once the broker has refused the gateway's own user some part of the request.
	Denial Refusal
	// Traced asks for a Summary.
	Traced bool

	summary summary
	// request is set for one that was decoded and sent on.
	request kmsg.Request
	handler handler
	cost    cost
	charged charged
	moved   moved
	check   batchCheck
	// batchRefusal outlasts the attempt in which the check came to it.
	batchRefusal batchRefusal
	number       int64

	routes  routes
	refused []refusedTopic
	// faulty are the refused partitions of the topics that went on, by name.
	faulty         map[string][]producedPartition
	unacknowledged bool
	// refusedTogether says that the topics which need no converting are refused too.
	refusedTogether bool
	// share is set for a ShareFetch, whose routes include the topics that it only acknowledges.
	share *shareTurn
	// kept is about how many bytes all that holds, with what finish refers to. A request's size says little of it.
	kept int

	brokerVersion int16
	finish        func(kmsg.Response) (entries int)
}

// Reset prepares the exchange for another request, and keeps the memory that the data path reuses.
func (x *Exchange) Reset(header wire.RequestHeader) {
	clear(x.routes[:cap(x.routes)]) // a spare exchange outlives its connection, and these may be names that a client made up
	*x = Exchange{Header: header, routes: x.routes[:0], Transaction: Transaction{ID: x.Transaction.ID[:0]}}
}

// startOver forgets what an earlier walk of the request has found.
func (x *Exchange) startOver() {
	x.routes, x.refused, x.faulty, x.kept = x.routes[:0], nil, nil, 0
	x.moved.entries, x.moved.partitions, x.moved.discarded = 0, 0, 0
}

// serial tells the request from all others, and is the same in each attempt at it.
func (x *Exchange) serial() int64 {
	if x.number == 0 {
		x.number = rand.Int64()
	}
	return x.number
}

// Refused reports whether any topic or batch of a Produce or a Fetch was refused.
func (x *Exchange) Refused() bool {
	return len(x.faulty) > 0 || len(x.check.spoiled) > 0 || slices.ContainsFunc(x.refused, func(t refusedTopic) bool { return t.code != 0 })
}

// Unacknowledged reports whether the request is a write with acks=0.
func (x *Exchange) Unacknowledged() bool { return x.unacknowledged }

// Fetches reports whether the request asks for records.
func (x *Exchange) Fetches() bool {
	return x.Header.Key == kmsg.Fetch.Int16() || x.Header.Key == kmsg.ShareFetch.Int16()
}

// Converts reports whether the request is a fetch whose answer a schema or a redaction may apply to.
func (x *Exchange) Converts() bool {
	return x.Fetches() && slices.ContainsFunc(x.routes, func(t *policy.Topic) bool { return t.Virtual.Converts(policy.Consume) })
}

func (x *Exchange) direction() policy.Access {
	if x.Fetches() {
		return policy.Consume
	}
	return policy.Produce
}

// Weight is about how many bytes the exchange holds while it waits.
func (x *Exchange) Weight() int {
	return cap(x.Answer) + 8*cap(x.routes) + x.kept + spoiledWeight*len(x.check.spoiled)
}

// AnswerWith makes response the answer.
func (x *Exchange) AnswerWith(response kmsg.Response) {
	x.Outcome, x.Answer = Answered, wire.ResponseFrame(x.Header.CorrelationID, response)
}
