package datapath

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// Relay is the data path's state for one connection.
type Relay struct {
	// Scratch must be set before each call.
	Scratch *Scratch
	// WholeAnswerSize is the size up to which an answer is kept until it is whole, instead of streaming. See [SmallAnswer].
	WholeAnswerSize int

	routes    routeCache
	oversized oversizedRequests
	waiting   waitingPartitions
	offsets   offsetCache
	// These are set while a request or an answer is streaming.
	request, answer *Transfer
}

// Scratch is the working memory of the three steps. It keeps nothing between calls, so one serves all the connections of a worker.
type Scratch struct {
	plan    wire.Plan
	patches wire.Patches
	// decisions has an entry for each of the plan's topics.
	decisions []decision
}

// maxKeptDecisions bounds the memory that a Scratch keeps for them.
const maxKeptDecisions = 1 << 12

// startDeciding forgets the last window's decisions and patches.
func (s *Scratch) startDeciding() {
	clear(s.decisions)
	s.decisions = s.decisions[:0]
	if cap(s.decisions) > maxKeptDecisions {
		s.decisions = nil
	}
	s.patches.Reset()
}

// addDecision returns the blank decision for the plan's next topic.
func (s *Scratch) addDecision() *decision {
	s.decisions = append(s.decisions, decision{})
	return &s.decisions[len(s.decisions)-1]
}

// decision is what becomes of one topic of a frame.
type decision struct {
	// route is nil for a topic that the gateway refuses, or that the request did not name.
	route *route
	// dropped says that the topic is left out of the frame.
	dropped bool
	// converts says that rules apply to its records. Once they have been run, parts has the result for each partition.
	converts bool
	rules    *payload.Rules
	parts    []payload.Part
	// fetchShare is how many bytes its quota lets a Fetch ask for.
	fetchShare int
}

// Transfer is an exchange that may carry records. The methods that relay a frame return [wire.ErrShort] for more bytes.
type Transfer struct {
	exchange.Exchange

	// Job converts the records of the request or its answer. HasPlainRecords says that the answer also has records which need no converting.
	Job             *payload.Job
	HasPlainRecords bool
	// Inspection is that of the batch which a Produce is waiting at. The connection runs it, and sets Inspected.
	Inspection *records.Inspection
	Inspected  bool
	// AskedBytes is how many bytes of records a fetch asks the broker for.
	AskedBytes int
	// Entries counts the request's topics and partitions, and Partitions those that go to the broker.
	Entries, Partitions int

	relay *Relay
	// routes are the topics that the request was forwarded for. Its answer may have these and no others.
	routes routeSet
	// refused are the topics that the gateway answers for, and refusedBatches the partitions that it answers for in other topics, by name.
	refused        []refusedTopic
	refusedBatches map[string][]producedPartition
	// share is set for a ShareFetch.
	share *SharePlan

	// These are set for a Produce with acks=0, and for one that does not wait for all replicas.
	unacknowledged, weakAcks bool
	// refusedTogether says that the topics which need no converting are refused too. See [Transfer.RefuseTogether].
	refusedTogether bool
	check           batchCheck
	waste           waste
	stream          stream
}

// stream is what one window of a frame leaves to the next. A whole frame is a single window.
type stream struct {
	active bool
	parser wire.Parser
	// padding is how much longer the frame was announced to be than its patches so far have made it.
	padding int
	// discarding says that a request goes nowhere, and oversizeCode is then set if that is for its size.
	discarding   bool
	oversizeCode int16
	// topics counts those that have been sent on, and explained the batches that their rules have refused.
	topics, explained int
	// route is that of the topic which the last window ended in. refusing says that this topic of a request was refused.
	route    *route
	refusing bool
	// These are the route, the batches and the bytes so far of the partition in which the last committed window ended.
	counted     *route
	batches     wire.Batches
	recordBytes int
}

// ErrSizeMispredicted ends the connection of a streaming frame that cannot be finished at the size that was announced.
var ErrSizeMispredicted = errors.New("a topic's name changed the size of a frame that was already on its way")

// Bind gives the transfer its connection's state. It comes before each attempt at the request.
func (x *Transfer) Bind(client *exchange.Client, relay *Relay) { x.Client, x.relay = client, relay }

// Reset prepares the transfer for another request, and keeps the memory that can be used again.
func (x *Transfer) Reset(header wire.RequestHeader) {
	x.routes.reset() // a spare transfer outlives its connection, and these may be names that a client made up
	routes, transactionalID := x.routes, x.Transaction.ID[:0]
	*x = Transfer{}
	x.Header, x.routes, x.Transaction.ID = header, routes, transactionalID
}

// forgetDecisions undoes what an earlier attempt at the request has decided.
func (x *Transfer) forgetDecisions() {
	x.routes.reset()
	x.refused, x.refusedBatches = nil, nil
	x.Kept, x.Entries, x.Partitions, x.waste.discardedBytes = 0, 0, 0, 0
	x.stream.topics, x.stream.explained = 0, 0
}

// Streaming reports whether part of the request or its answer has been consumed, and the rest has not.
func (x *Transfer) Streaming() bool { return x.stream.active }

// Refused reports whether any topic or batch of a Produce or a Fetch was refused.
func (x *Transfer) Refused() bool {
	return len(x.refusedBatches) > 0 || len(x.check.corrupted) > 0 ||
		slices.ContainsFunc(x.refused, func(t refusedTopic) bool { return t.code != 0 })
}

// Unacknowledged reports whether the request is a write with acks=0.
func (x *Transfer) Unacknowledged() bool { return x.unacknowledged }

// Converts reports whether the request is a fetch whose answer a schema or a redaction may apply to.
func (x *Transfer) Converts() bool { return x.Fetches() && x.routes.converts }

func (x *Transfer) direction() policy.Access {
	if x.Fetches() {
		return policy.Consume
	}
	return policy.Produce
}

// Weight is about how many bytes of memory the transfer keeps while it waits.
func (x *Transfer) Weight() int {
	return cap(x.Answer) + x.routes.weight() + x.Kept + corruptedWeight*len(x.check.corrupted)
}

// TopicNames lists the topics that the request was forwarded for, as the client names them.
func (x *Transfer) TopicNames() (names []string) {
	for _, r := range x.routes.list {
		names = append(names, r.Name)
	}
	return names
}

// EndRequest completes the refusal, the trace and the charges of a Produce or a fetch that has been consumed.
func (x *Transfer) EndRequest() {
	if x.Refusal.Reason == "" && x.check.refusal != nil {
		x.Refusal = x.describeBatchRefusal()
	}
	if x.Traced {
		x.traceRefused()
	}
	x.chargeRequest()
}

// traceRefused notes the topics that the gateway answers for.
func (x *Transfer) traceRefused() {
	byID := x.Header.Key == kmsg.ShareFetch.Int16() || wire.Layout{Version: x.Header.Version}.ByID()
	for _, refused := range x.refused {
		name, id := refused.name()
		if byID {
			name = x.Catalog.NameOf(id)
		}
		x.Trace.Topics = append(x.Trace.Topics, name)
		x.Trace.Throttled = x.Trace.Throttled || refused.code == 0
	}
}

// Revoked reports whether the present policy forbids a topic that the request was forwarded for. That includes a topic
// which has gained a schema or a redaction, since its records may be streaming.
func (x *Transfer) Revoked() bool {
	return slices.ContainsFunc(x.routes.list, func(r *route) bool {
		current := x.Current(r.Topic, r.Direction)
		return current == nil || current.Source != r.Source || current.Virtual.Converts(r.Direction) && !r.converts
	})
}

// RequestBytesLeft is how much of a streaming request has yet to pass. It is zero if no request is streaming.
func (r *Relay) RequestBytesLeft() int {
	if r.request == nil {
		return 0
	}
	return max(1, r.request.Header.Size-r.request.stream.parser.At())
}

// StreamingResponse reports whether an answer is streaming.
func (r *Relay) StreamingResponse() bool { return r.answer != nil }
