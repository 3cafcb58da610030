package datapath

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// Moving records is limited by quotas, and costs nothing from the budgets for work. Those are charged afterwards for waste: a
// request that moves none, partitions that fail or repeat, bytes that are no records, and extreme expansion.

// Cost is that of Produce, Fetch and ShareFetch.
var Cost = exchange.Cost{Request: 120 * time.Microsecond, Entry: 3 * time.Microsecond, EntryMemory: 384, MovesRecords: true}

const (
	// freeEntryBytes come free with each entry of a request that moves records, beyond [exchange.FreeBytes].
	freeEntryBytes = 320
	// A fetch is idle if the broker has kept it for idleAfter. It is then counted, and its first idlePartitions are free.
	idleAfter, idlePartitions = 50 * time.Millisecond, 16
	// rejectedBatch is for a batch that a broker has read, refused, and logged with a stack trace.
	rejectedBatch = 300 * time.Microsecond
	// invalidRecord is for each record of a request in which a broker has found invalid ones. It formats an error for each.
	invalidRecord = 2 * time.Microsecond
	// A batch may expand to freeExpansion times its size, which is all that snappy and lz4 can reach.
	freeExpansion, expandedByte = 256, 2 * time.Nanosecond
	// invalidExpansion is what a compressed batch that does not fit its schema is taken to have expanded by.
	invalidExpansion = 32
)

// waste is what a transfer counts in order to charge for what moved no records.
type waste struct {
	// discardedBytes counts the bytes of refused writes that have not been charged yet.
	discardedBytes int
	// These describe the answer. A failed partition has an error code, and a rejected one has failed because of the client.
	answerSize, answered, failed, rejected int
	invalidRecords, movedRecords           bool
}

// noteFailure counts a partition's error code.
func (w *waste) noteFailure(code int16) {
	w.failed++
	w.invalidRecords = w.invalidRecords || code == kerr.InvalidRecord.Code || code == kerr.InvalidTimestamp.Code
	if code == kerr.CorruptMessage.Code || !kerr.IsRetriable(kerr.ErrorForCode(code)) {
		w.rejected++
	}
}

// chargeDiscarded charges for refused writes as they arrive.
func (x *Transfer) chargeDiscarded() {
	x.Spend(0, exchange.Times(exchange.GatewayByte, x.waste.discardedBytes))
	x.waste.discardedBytes = 0
}

// chargeRequest charges for what is known to be waste once the request has been consumed.
func (x *Transfer) chargeRequest() {
	check := &x.check
	if !check.started && x.Outcome != exchange.Forwarded {
		x.Spend(0, exchange.GatewayRequest+exchange.Times(exchange.GatewayEntry, x.Entries)+x.Decoding)
		return
	}
	useful := x.Partitions
	if check.started {
		useful = check.batches
	}
	useful = min(x.Entries, 2*useful) // each may have a topic to itself
	bytes := max(0, x.Header.Size-check.bytes-exchange.FreeBytes-useful*freeEntryBytes)
	broker, gateway := exchange.Times(exchange.BrokerByte, bytes), exchange.GatewayWork(bytes, x.Entries-useful)
	if x.share != nil {
		gateway = exchange.WorstDecoding(bytes)
	}
	if x.Refused() {
		gateway += exchange.GatewayRequest + x.Decoding
	}
	if x.unacknowledged { // no answer will tell
		broker += exchange.Times(x.Cost.Entry, x.Entries-useful)
		if useful == 0 {
			broker, gateway = broker+x.Cost.Request, gateway+exchange.GatewayRequest
		}
	}
	x.Spend(broker, gateway)
}

// chargeAnswered charges for a request whose answer has passed.
func (x *Transfer) chargeAnswered() {
	if x.Fetches() {
		x.chargeFetch()
	} else {
		x.chargeWrite()
	}
}

// chargeWrite charges for the part of a Produce that the broker has not written.
func (x *Transfer) chargeWrite() {
	w := &x.waste
	written := w.answered - w.failed
	unwritten := x.Partitions - written
	if unwritten <= 0 {
		return
	}
	bytes := x.check.bytes*unwritten/x.Partitions + w.answerSize
	broker := exchange.Times(x.Cost.Entry, unwritten) + exchange.Times(rejectedBatch, w.rejected) + exchange.Times(exchange.BrokerByte, bytes)
	gateway := exchange.GatewayWork(bytes, unwritten) + x.Decoding*time.Duration(unwritten)/time.Duration(x.Partitions)
	if w.invalidRecords {
		broker += exchange.Times(invalidRecord, x.check.records)
	}
	if written == 0 {
		broker, gateway = broker+x.Cost.Request, gateway+exchange.GatewayRequest
	}
	x.Spend(broker, gateway)
}

// chargeFetch charges for a fetch that has brought no records, and for the partitions of any fetch that failed or were repeated.
func (x *Transfer) chargeFetch() {
	w := &x.waste
	wasted := w.failed
	if x.share == nil { // a share session's answer leaves out the partitions that have nothing
		wasted += max(0, x.Partitions-w.answered)
	}
	switch {
	case w.movedRecords:
		x.Spend(exchange.Times(x.Cost.Entry, wasted), exchange.Times(exchange.GatewayEntry, wasted))
	case x.Now.Sub(x.Started) >= idleAfter:
		x.Charges.Spend(policy.IdleFetches, 1)
		wasted = max(wasted, x.Partitions-idlePartitions)
		x.Spend(exchange.Times(x.Cost.Entry, wasted), exchange.Times(exchange.GatewayEntry, wasted))
	default:
		x.Spend(x.Cost.Request+exchange.Times(x.Cost.Entry, x.Partitions), exchange.GatewayRequest+exchange.Times(exchange.GatewayEntry, x.Partitions)+x.Decoding)
	}
}

// expansionWork is the work for a batch's expansion past what is free.
func expansionWork(size, expanded int) time.Duration {
	return exchange.Times(expandedByte, max(0, expanded-freeExpansion*size))
}

// conversionWork is the gateway's further work for that expansion, if a schema may apply to the batch.
func (x *Transfer) conversionWork(expansion time.Duration) time.Duration {
	const timesAsLong = 4
	if x.Subscription.Converts(policy.Produce) {
		return timesAsLong * expansion
	}
	return 0
}
