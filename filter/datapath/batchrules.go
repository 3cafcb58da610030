package datapath

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

const (
	// LargeExpansion is how many times its own size a large batch may expand to, which is more than snappy can reach.
	LargeExpansion = 24
	// newSegment is a broker's time for flushing one segment and creating the files of the next.
	newSegment = 4 * time.Millisecond
	// A batch's codec may have freeBlocks, and one more for each freeBlockBytes of the batch.
	freeBlocks, freeBlockBytes = 16, 1 << 10
)

// batchRules applies the rules to the batches of one plan, with the settings that all of them share.
type batchRules struct {
	*Transfer

	plan                    *wire.Plan
	resolver                resolver
	maxRecords, maxExpanded int
	// These are in milliseconds.
	now, segmentSpan int64
}

func (x *Transfer) newBatchRules(plan *wire.Plan) batchRules {
	security := &x.Catalog.Policy.Security
	return batchRules{
		Transfer: x, plan: plan, resolver: x.newResolver(policy.Produce, plan.ByID()),
		maxRecords: x.Charges.Budget(policy.InFlightRecords).Own, maxExpanded: security.MaxExpanded,
		now: x.Now.UnixMilli(), segmentSpan: security.SegmentSpan.Milliseconds(),
	}
}

// expansionLimit is the size to which the current batch may expand.
func (b *batchRules) expansionLimit() int {
	size := b.check.size
	return max(b.maxExpanded, size, min(LargeExpansion*size, payload.MaxExpanded))
}

// checkHeader sets the error code of the batch whose header lies at that offset. It charges nothing until it no longer
// has to wait.
func (b *batchRules) checkHeader(header records.Batch, at int) (wait.Reason, error) {
	c := &b.check
	c.code = 0
	if header.Transactional() && len(b.Transaction.ID) > 0 { // a broker refuses such a batch with no transactional id
		reason, err := b.checkTransaction(header, at)
		if err != nil || reason != wait.None || c.code != 0 {
			return reason, err
		}
	}
	latest := header.Latest()
	// The records are read if the batch is a sample, or if nothing else can tell how far it expands.
	c.inspecting = c.inspecting || c.framing.Bound > b.expansionLimit() || b.Limits.ShouldInspect()
	if c.inspecting {
		reason := b.inspect(at)
		if reason != wait.None {
			return reason, nil
		}
		latest = b.finishInspection(header)
	}
	if c.code == 0 {
		c.code = b.checkBudgets(header, at, latest)
	}
	return wait.None, nil
}

// checkBudgets charges for what the batch makes a broker keep, or gives the error code for it.
func (b *batchRules) checkBudgets(header records.Batch, at int, latest int64) int16 {
	count := max(0, header.Count())
	switch {
	case count > b.maxRecords:
		return b.refuseBatch(policy.InFlightRecords.String(), kerr.MessageTooLarge, "the batch has %d records", count)
	case b.check.records+count > b.maxRecords: // the client sends the batch again, in a request with fewer others
		return b.refuseBatch(policy.InFlightRecords.String(), retryLater, "the request has more than %d records", b.maxRecords)
	case !b.tryStoreSegment(latest):
		return b.refuseBatch(policy.LogSegments.String(), kerr.PolicyViolation, "the batch is dated %s; %s",
			time.UnixMilli(latest).UTC().Format(time.DateOnly), b.Charges.Shortage(policy.LogSegments))
	case !b.tryStoreProducer(header, at):
		return b.refuseBatch(policy.ProducerStates.String(), kerr.PolicyViolation, "the producer is new to it; %s", b.Charges.Shortage(policy.ProducerStates))
	}
	b.check.records += count
	return 0
}

// checkTransaction refuses a batch that claims the producer id of another transaction.
func (b *batchRules) checkTransaction(header records.Batch, at int) (wait.Reason, error) {
	claimed := header.ProducerID()
	switch b.Ownership(claimed) {
	case exchange.Owned:
		return wait.None, nil
	case exchange.NotAsked:
		return wait.Coordinator, nil
	case exchange.Unanswered: // a refusal would let the producer's next batch overtake this one
		return wait.None, exchange.ErrNoCoordinator
	}
	// A broker starts to verify the transaction of that id before it looks at the checksum.
	b.setProducerID(header, at, -1)
	b.check.code = b.refuseBatch(exchange.ForeignProducerID, kerr.InvalidProducerIDMapping, "the producer id is %d", claimed)
	return wait.None, nil
}

func (b *batchRules) setProducerID(header records.Batch, at int, id int64) {
	header.SetProducerID(id)
	b.plan.Overwrite(at, header) // the header may be a copy
}

// inspect has the current batch decompressed once all of it is there, or says what that has to wait for.
func (b *batchRules) inspect(at int) wait.Reason {
	switch {
	case b.Inspected:
		return wait.None
	case b.Inspection != nil:
		return wait.Inspection
	case b.plan.Arrived < b.check.batchEnd:
		return wait.MoreData
	}
	b.Inspection = records.NewInspection(b.check.size, b.expansionLimit())
	b.plan.CopyTo(b.Inspection.Batch, at)
	if b.Limits.TryInspect(b.Inspection) {
		return wait.None
	}
	return wait.Inspection
}

// finishInspection sets the batch's error code, and returns the latest timestamp of its records. If the batch would have
// done harm without the inspection, all the subscription's later batches are inspected.
func (b *batchRules) finishInspection(header records.Batch) (latest int64) {
	c, found := &b.check, b.Inspection
	defer found.Free()
	c.inspecting, b.Inspection, b.Inspected = false, nil, false
	work := expansionWork(c.size, found.Expanded)
	b.Spend(work, work+b.conversionWork(work))
	b.Decoding += exchange.Times(expandedByte, found.Expanded)
	switch {
	case errors.Is(found.Err, records.ErrTooLarge):
		c.code = b.refuseBatch(exchange.BatchTooLarge, kerr.MessageTooLarge, "it expands to more than %d bytes", found.Limit)
	case found.Err != nil && !header.Compressed(): // a broker finds that out at no cost
		return header.Latest()
	case found.Err != nil:
		c.code = b.refuseBatch(exchange.BadBatch, kerr.InvalidRecord, "its records cannot be read")
	}
	segment, counted := b.segmentOf(found.Latest)
	claimed, _ := b.segmentOf(header.Latest())
	hiddenSegment := c.code == 0 && counted && segment != claimed
	hiddenExpansion := work > 0 && c.framing.Left == 0
	if c.code == kerr.InvalidRecord.Code || hiddenExpansion || hiddenSegment {
		b.Limits.InspectAll()
	}
	c.framing = records.Framing{}
	return found.Latest
}

// checkFraming gives the error code for a batch whose codec's block headers have all been read.
func (b *batchRules) checkFraming() int16 {
	c := &b.check
	if excess := c.blocks - freeBlocks - c.size/freeBlockBytes; excess > 0 {
		b.Spend(0, exchange.Times(exchange.GatewayEntry, excess))
	}
	switch {
	case c.framing.Malformed:
		return b.refuseBatch(exchange.BadBatch, kerr.InvalidRecord, "its compressed blocks cannot be read")
	case c.framing.Bound > b.expansionLimit():
		return b.refuseBatch(exchange.BatchTooLarge, kerr.MessageTooLarge, "it can expand to %d bytes", c.framing.Bound)
	}
	if work := expansionWork(c.size, c.framing.Least()); work > 0 {
		b.Spend(work, b.conversionWork(work))
	}
	return 0
}

// A broker starts a new segment when a batch is later than the segment's first by more than segment.ms. So a partition
// gets at most one for each such span of time that its batches fall in.
//
// segmentOf returns that span. It is not counted if it is recent, since those come with time whatever a client does.
func (b *batchRules) segmentOf(timestamp int64) (segment int64, counted bool) {
	if timestamp < 0 || b.now-b.segmentSpan <= timestamp && timestamp <= b.now+b.segmentSpan {
		return -1, false
	}
	return timestamp / b.segmentSpan, true
}

// tryStoreSegment counts the log segment that a batch with that timestamp may start, if the budget has room for it.
func (b *batchRules) tryStoreSegment(latest int64) bool {
	segment, counted := b.segmentOf(latest)
	if !counted {
		return true
	}
	added, ok := b.store(logSegments, segment)
	if added > 0 {
		b.Spend(exchange.Times(newSegment, added), 0)
	}
	return ok
}

// tryStoreProducer counts a batch's producer, if the budget has room for it. It first moves the producer's id into the
// subscription's range, unless it is a transaction's.
func (b *batchRules) tryStoreProducer(header records.Batch, at int) bool {
	id := header.ProducerID()
	if id < 0 {
		return true
	}
	if own := b.Subscription.ProducerID(id); own != id && !header.Transactional() && !b.Transparent() {
		id = own
		b.setProducerID(header, at, id)
	}
	b.Limits.NoteProducer(id)
	_, ok := b.store(producerStates, id)
	return ok
}

// batchRefusal is the first batch of a request that the rules have refused.
type batchRefusal struct {
	target         topicPartition
	reason, detail string
}

// refuseBatch notes why the current batch is refused, and returns err's code.
func (x *Transfer) refuseBatch(reason string, err *kerr.Error, format string, args ...any) int16 {
	if x.check.refusal == nil {
		x.check.refusal = &batchRefusal{x.check.target, reason, fmt.Sprintf(format, args...)}
	}
	return err.Code
}

// describeBatchRefusal adds the topic, which a streaming request may resolve only after it has checked the batch.
func (x *Transfer) describeBatchRefusal() exchange.Refusal {
	first := x.check.refusal
	refusal := exchange.Refusal{Reason: first.reason, Detail: fmt.Sprintf("partition %d: %s", first.target.partition, first.detail)}
	for _, r := range x.routes.list {
		if x.keyOf(r) == first.target.topic {
			refusal.Topic, refusal.Asked = r.Virtual.Name(), r.Name
		}
	}
	return refusal
}

// keyOf is the key of a topic as the client wrote it.
func (x *Transfer) keyOf(r *route) budget.Key {
	if (wire.Layout{Message: wire.ProduceRequest, Version: x.Header.Version}).ByID() {
		return budget.KeyOfBytes(r.ID[:])
	}
	return budget.KeyOfBytes([]byte(r.Name))
}

// realCode replaces the checksum error of a batch that the gateway has corrupted with the reason for which it did so.
func (x *Transfer) realCode(r *route, partition int32, code int16) (replaced int16, corrupted bool) {
	if code != kerr.CorruptMessage.Code || x.check.corrupted == nil {
		return code, false
	}
	replaced, corrupted = x.check.corrupted[topicPartition{x.keyOf(r), partition}]
	if !corrupted {
		return code, false
	}
	return replaced, true
}
