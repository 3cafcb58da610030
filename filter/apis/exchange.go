package apis

import (
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// spoiledWeight is what an exchange keeps for a batch that the gateway has spoiled.
const spoiledWeight = 48

// Exchange is one request, and what its answer will need.
type Exchange struct {
	exchange.Exchange
	session *Session

	// Job converts the records of the request or its answer. Busy says that the answer has other records as well.
	Job  *payload.Job
	Busy bool

	// Inspection is that of the batch which a Produce is waiting at.
	Inspection *records.Inspection
	Inspected  bool
	// Asked is how many bytes of records a fetch asks the broker for.
	Asked int

	handler handler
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

	brokerVersion int16
	finish        func(kmsg.Response) (entries int)
}

// Reset prepares the exchange for another request, and keeps the memory that the data path reuses.
func (x *Exchange) Reset(header wire.RequestHeader) {
	clear(x.routes[:cap(x.routes)]) // a spare exchange outlives its connection, and these may be names that a client made up
	*x = Exchange{Exchange: exchange.Exchange{Header: header, Transaction: exchange.Transaction{ID: x.Transaction.ID[:0]}}, routes: x.routes[:0]}
}

// startOver forgets what an earlier walk of the request has found.
func (x *Exchange) startOver() {
	x.routes, x.refused, x.faulty, x.Kept = x.routes[:0], nil, nil, 0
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
	return cap(x.Answer) + 8*cap(x.routes) + x.Kept + spoiledWeight*len(x.check.spoiled)
}
