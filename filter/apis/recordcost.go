package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// A Produce or a fetch is under quotas alone, as far as it moves records. The rest of it is charged once it is known: a
// request that moves none, partitions that fail or repeat, bytes that are no records, and extreme expansion.

var recordPath = exchange.Cost{Request: 120 * time.Microsecond, Entry: 3 * time.Microsecond, EntryMemory: 384, MovesRecords: true}

const (
	// These come free with a request that moves records: so many bytes, and so many more for each of its entries.
	freeEntryBytes = 320
	// A fetch is idle if the broker has kept it for idleAfter. It is then counted, and its first idlePartitions are free.
	idleAfter, idlePartitions = 50 * time.Millisecond, 16
	// rejectedBatch is for a batch that a broker has read, refused, and logged with a stack trace.
	rejectedBatch = 300 * time.Microsecond
	// invalidRecord is for each record of a request in which a broker has found invalid ones. It words an error for each.
	invalidRecord = 2 * time.Microsecond
	// A batch may expand to freeExpansion times its size, which is all that snappy and lz4 can reach.
	freeExpansion, expandedByte = 256, 2 * time.Nanosecond
	// invalidExpansion is what a compressed batch that does not fit its schema is taken to have expanded by.
	invalidExpansion = 32
)

// moved is what a request that may move records has done.
type moved struct {
	// entries counts its topics and partitions, and partitions those that went to the broker.
	entries, partitions int
	// discarded counts the bytes of refused writes that have not been charged yet.
	discarded int
	// These describe the answer. A failed partition has an error code, and a rejected one is a failed one that is the client's fault.
	answerSize, answered, failed, rejected int
	invalidRecords                         bool
}

// noteFailure counts a partition's error code.
func (m *moved) noteFailure(code int16) {
	m.failed++
	m.invalidRecords = m.invalidRecords || code == kerr.InvalidRecord.Code || code == kerr.InvalidTimestamp.Code
	if code == kerr.CorruptMessage.Code || !kerr.IsRetriable(kerr.ErrorForCode(code)) {
		m.rejected++
	}
}

// chargeDiscarded charges for refused writes as they arrive.
func (s *Session) chargeDiscarded(x *Exchange) {
	s.Spend(0, exchange.Times(exchange.GatewayByte, x.moved.discarded))
	x.moved.discarded = 0
}

// chargeRequest charges for what is known to be waste once the request has been consumed.
func (s *Session) chargeRequest(x *Exchange) {
	m, check := &x.moved, &x.check
	if !check.started && x.Outcome != exchange.Forwarded {
		s.Spend(0, exchange.GatewayRequest+exchange.Times(exchange.GatewayEntry, m.entries)+x.Decoding)
		return
	}
	useful := m.partitions
	if check.started {
		useful = check.batches
	}
	useful = min(m.entries, 2*useful) // each may have a topic to itself
	bytes := max(0, x.Header.Size-check.bytes-exchange.FreeBytes-useful*freeEntryBytes)
	broker, gateway := exchange.Times(exchange.BrokerByte, bytes), exchange.GatewayWork(bytes, m.entries-useful)
	if x.share != nil {
		gateway = exchange.WorstDecoding(bytes)
	}
	if x.Refused() {
		gateway += exchange.GatewayRequest + x.Decoding
	}
	if x.unacknowledged { // no answer will tell
		broker += exchange.Times(x.Cost.Entry, m.entries-useful)
		if useful == 0 {
			broker, gateway = broker+x.Cost.Request, gateway+exchange.GatewayRequest
		}
	}
	s.Spend(broker, gateway)
}

// chargeMoved charges for a request whose answer has passed, and says whether that had records.
func (s *Session) chargeMoved(x *Exchange, fetched bool) {
	if x.Fetches() {
		s.chargeFetch(x, fetched)
	} else {
		s.chargeWrite(x)
	}
}

// chargeWrite charges for the part of a Produce that the broker has not written.
func (s *Session) chargeWrite(x *Exchange) {
	m := &x.moved
	written := m.answered - m.failed
	unwritten := m.partitions - written
	if unwritten <= 0 {
		return
	}
	bytes := x.check.bytes*unwritten/m.partitions + m.answerSize
	broker := exchange.Times(x.Cost.Entry, unwritten) + exchange.Times(rejectedBatch, m.rejected) + exchange.Times(exchange.BrokerByte, bytes)
	gateway := exchange.GatewayWork(bytes, unwritten) + x.Decoding*time.Duration(unwritten)/time.Duration(m.partitions)
	if m.invalidRecords {
		broker += exchange.Times(invalidRecord, x.check.records)
	}
	if written == 0 {
		broker, gateway = broker+x.Cost.Request, gateway+exchange.GatewayRequest
	}
	s.Spend(broker, gateway)
}

// chargeFetch charges for a fetch that has brought no records, and for the partitions of any fetch that failed or were repeated.
func (s *Session) chargeFetch(x *Exchange, fetched bool) {
	m := &x.moved
	wasted := m.failed
	if x.share == nil { // a share session's answer leaves out the partitions that have nothing
		wasted += max(0, m.partitions-m.answered)
	}
	switch {
	case fetched:
		s.Spend(exchange.Times(x.Cost.Entry, wasted), exchange.Times(exchange.GatewayEntry, wasted))
	case s.Now.Sub(x.Started) >= idleAfter:
		s.Charges.Spend(policy.IdleFetches, 1)
		wasted = max(wasted, m.partitions-idlePartitions)
		s.Spend(exchange.Times(x.Cost.Entry, wasted), exchange.Times(exchange.GatewayEntry, wasted))
	default:
		s.Spend(x.Cost.Request+exchange.Times(x.Cost.Entry, m.partitions), exchange.GatewayRequest+exchange.Times(exchange.GatewayEntry, m.partitions)+x.Decoding)
	}
}

// expansionWork is the work for a batch's expansion past what is free.
func expansionWork(size, expanded int) time.Duration {
	return exchange.Times(expandedByte, max(0, expanded-freeExpansion*size))
}

// conversionWork is the gateway's further work for that expansion, if a schema may apply to the batch.
func (s *Session) conversionWork(expansion time.Duration) time.Duration {
	const timesAsLong = 4
	if s.Subscription.Converts(policy.Produce) {
		return timesAsLong * expansion
	}
	return 0
}
