package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/policy"
)

// A Produce or a fetch is under quotas alone, as far as it moves records. The rest of it is charged once it is known: a
// request that moves none, partitions that fail or repeat, bytes that are no records, and extreme expansion.

var recordPath = cost{request: 120 * time.Microsecond, entry: 3 * time.Microsecond, entryMemory: 384, movesRecords: true}

const (
	// These come free with a request that moves records: so many bytes, and so many more for each of its entries.
	freeBytes, freeEntryBytes = 4 << 10, 320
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
	// decoding is the gateway's work on a ShareFetch, or on the batches that it has inspected.
	decoding time.Duration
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
	s.spend(0, times(gatewayByte, x.moved.discarded))
	x.moved.discarded = 0
}

// chargeRequest charges for what is known to be waste once the request has been consumed.
func (s *Session) chargeRequest(x *Exchange) {
	m, check := &x.moved, &x.check
	if !check.started && x.Outcome != Forwarded {
		s.spend(0, gatewayRequest+times(gatewayEntry, m.entries)+m.decoding)
		return
	}
	useful := m.partitions
	if check.started {
		useful = check.batches
	}
	useful = min(m.entries, 2*useful) // each may have a topic to itself
	bytes := max(0, x.Header.Size-check.bytes-freeBytes-useful*freeEntryBytes)
	broker, gateway := times(brokerByte, bytes), gatewayWork(bytes, m.entries-useful)
	if x.share != nil {
		gateway = worstDecoding(bytes)
	}
	if x.Refused() {
		gateway += gatewayRequest + m.decoding
	}
	if x.unacknowledged { // no answer will tell
		broker += times(x.cost.entry, m.entries-useful)
		if useful == 0 {
			broker, gateway = broker+x.cost.request, gateway+gatewayRequest
		}
	}
	s.spend(broker, gateway)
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
	broker := times(x.cost.entry, unwritten) + times(rejectedBatch, m.rejected) + times(brokerByte, bytes)
	gateway := gatewayWork(bytes, unwritten) + m.decoding*time.Duration(unwritten)/time.Duration(m.partitions)
	if m.invalidRecords {
		broker += times(invalidRecord, x.check.records)
	}
	if written == 0 {
		broker, gateway = broker+x.cost.request, gateway+gatewayRequest
	}
	s.spend(broker, gateway)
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
		s.spend(times(x.cost.entry, wasted), times(gatewayEntry, wasted))
	case s.Now.Sub(x.Started) >= idleAfter:
		s.Charges.Spend(policy.IdleFetches, 1)
		wasted = max(wasted, m.partitions-idlePartitions)
		s.spend(times(x.cost.entry, wasted), times(gatewayEntry, wasted))
	default:
		s.spend(x.cost.request+times(x.cost.entry, m.partitions), gatewayRequest+times(gatewayEntry, m.partitions)+m.decoding)
	}
}

// expansionWork is the work for a batch's expansion past what is free.
func expansionWork(size, expanded int) time.Duration {
	return times(expandedByte, max(0, expanded-freeExpansion*size))
}

// conversionWork is the gateway's further work for that expansion, if a schema may apply to the batch.
func (s *Session) conversionWork(expansion time.Duration) time.Duration {
	const timesAsLong = 4
	if s.Subscription.Converts(policy.Produce) {
		return timesAsLong * expansion
	}
	return 0
}
