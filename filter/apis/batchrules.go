package apis

import (
	"errors"
	"fmt"
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"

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

// ErrNeedsInspection asks for the same request again once the exchange's Inspection has been run and Inspected set.
var ErrNeedsInspection error = waitError{wait.For(wait.Inspection)}

var (
	// producerStates last for Kafka's default producer.id.expiration.ms.
	producerStates = budget.Owner{Lifetime: 24 * time.Hour}
	// logSegments are counted for Kafka's default retention.
	logSegments = budget.Owner{Lifetime: 7 * 24 * time.Hour}
)

// maxExpanded is the size to which a batch of that size may expand.
func (s *Session) maxExpanded(size int) int {
	return max(s.Catalog.Policy.Security.MaxExpanded, size, min(LargeExpansion*size, payload.MaxExpanded))
}

// judgeBatch sets the code of the batch whose header lies at that offset from the front of e. It changes nothing until
// it no longer has to wait.
func (s *Session) judgeBatch(x *Exchange, e *wire.Editor, header records.Batch, offset int) (err error) {
	c := &x.check
	c.code, err = s.judgeTransaction(x, e, header, offset)
	if err != nil || c.code != 0 {
		return err
	}
	latest, err := s.inspect(x, e, header, offset)
	if err != nil || c.code != 0 {
		return err
	}
	count, most := max(0, header.Count()), s.Charges.Budget(policy.InFlightRecords).Own
	switch {
	case count > most:
		c.code = s.refuseBatch(x, policy.InFlightRecords.String(), kerr.MessageTooLarge, "the batch has %d records", count)
	case c.records+count > most: // the client sends the batch again, in a request with fewer others
		c.code = s.refuseBatch(x, policy.InFlightRecords.String(), retryLater, "the request has more than %d records", most)
	case !s.storeSegment(c.target, latest):
		c.code = s.refuseBatch(x, policy.LogSegments.String(), kerr.PolicyViolation, "the batch is dated %s; %s",
			time.UnixMilli(latest).UTC().Format(time.DateOnly), s.Charges.Shortage(policy.LogSegments))
	case !s.admitProducer(c.target, e, header, offset):
		c.code = s.refuseBatch(x, policy.ProducerStates.String(), kerr.PolicyViolation, "the producer is new to it; %s", s.Charges.Shortage(policy.ProducerStates))
	default:
		c.records += count
	}
	return nil
}

func (s *Session) refuseBatch(x *Exchange, reason string, err *kerr.Error, format string, args ...any) int16 {
	if x.batchRefusal.Reason == "" {
		x.batchRefusal = batchRefusal{x.check.target, Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}}
	}
	return err.Code
}

type batchRefusal struct {
	at partitionOf
	Refusal
}

// nameBatchRefusal adds the topic, once the walk has come to it.
func (x *Exchange) nameBatchRefusal() Refusal {
	refusal := x.batchRefusal.Refusal
	refusal.Detail = fmt.Sprintf("partition %d: %s", x.batchRefusal.at.partition, refusal.Detail)
	for _, t := range x.routes {
		if x.check.keyOf(t) == x.batchRefusal.at.topic {
			refusal.Topic, refusal.Asked = t.Virtual.Name(), t.Name
		}
	}
	return refusal
}

// keyOf is that of a topic as the client wrote it.
func (c *batchCheck) keyOf(t *policy.Topic) budget.Key {
	if c.layout.ByID() {
		return budget.KeyOfBytes(t.ID[:])
	}
	return budget.KeyOfBytes([]byte(t.Name))
}

// inspect returns the latest timestamp of a batch's records. It reads them if the batch is a sample, or if nothing else
// can tell how far it expands. Otherwise it takes the header's word.
func (s *Session) inspect(x *Exchange, e *wire.Editor, header records.Batch, offset int) (latest int64, err error) {
	c, most := &x.check, s.maxExpanded(x.check.size)
	c.inspect = c.inspect || c.framing.Bound > most || s.Limits.ShouldInspect()
	switch {
	case !c.inspect:
		return header.Latest(), nil
	case x.Inspected:
		return s.takeInspection(x, header), nil
	case x.Inspection != nil:
		return 0, ErrNeedsInspection
	case e.Len() < offset+c.size:
		return 0, e.Need(offset + c.size)
	}
	x.Inspection = records.NewInspection(c.size, most)
	e.PeekAt(offset, x.Inspection.Batch)
	return 0, ErrNeedsInspection
}

// takeInspection sets the batch's code. A batch that would have done harm unseen has all that follow it inspected.
func (s *Session) takeInspection(x *Exchange, header records.Batch) (latest int64) {
	c, found := &x.check, x.Inspection
	defer found.Free()
	c.inspect, x.Inspection, x.Inspected = false, nil, false
	work := expansionWork(c.size, found.Expanded)
	s.Spend(work, work+s.conversionWork(work))
	x.Decoding += exchange.Times(expandedByte, found.Expanded)
	switch {
	case errors.Is(found.Err, records.ErrTooLarge):
		c.code = s.refuseBatch(x, exchange.BatchTooLarge, kerr.MessageTooLarge, "it expands to more than %d bytes", found.Limit)
	case found.Err != nil && !header.Compressed(): // a broker finds that out at no cost
		return header.Latest()
	case found.Err != nil:
		c.code = s.refuseBatch(x, exchange.BadBatch, kerr.InvalidRecord, "its records cannot be read")
	}
	segment, counted := s.segmentOf(found.Latest)
	claimed, _ := s.segmentOf(header.Latest())
	unseenExpansion := work > 0 && c.framing.Left == 0
	if c.code == kerr.InvalidRecord.Code || unseenExpansion || c.code == 0 && counted && segment != claimed {
		s.Limits.InspectAll()
	}
	c.framing = records.Framing{}
	return found.Latest
}

// judgeFraming gives the code for a batch whose codec's headers have all been read.
func (s *Session) judgeFraming(x *Exchange) int16 {
	c, most := &x.check, s.maxExpanded(x.check.size)
	s.Spend(0, exchange.Times(exchange.GatewayEntry, max(0, c.blocks-freeBlocks-c.size/freeBlockBytes)))
	switch {
	case c.framing.Malformed:
		return s.refuseBatch(x, exchange.BadBatch, kerr.InvalidRecord, "its compressed blocks cannot be read")
	case c.framing.Bound > most:
		return s.refuseBatch(x, exchange.BatchTooLarge, kerr.MessageTooLarge, "it can expand to %d bytes", c.framing.Bound)
	}
	work := expansionWork(c.size, c.framing.Least())
	s.Spend(work, s.conversionWork(work))
	return 0
}

// A broker starts a new segment when a batch is later than the segment's first by more than segment.ms. So a partition
// gets at most one for each such span of time that its batches fall in.
//
// segmentOf returns that span. It is not counted if it is recent, since those come with time whatever a client does.
func (s *Session) segmentOf(timestamp int64) (segment int64, counted bool) {
	span, now := s.Catalog.Policy.Security.SegmentSpan.Milliseconds(), s.Now.UnixMilli()
	if timestamp < 0 || now-span <= timestamp && timestamp <= now+span {
		return -1, false
	}
	return timestamp / span, true
}

// partitionItem is something that a broker keeps for a partition.
type partitionItem struct {
	partitionOf
	id int64
}

func (s *Session) storeSegment(target partitionOf, latest int64) bool {
	segment, counted := s.segmentOf(latest)
	if !counted {
		return true
	}
	added, ok := s.Charges.Store(policy.LogSegments, logSegments, budget.Item{Key: budget.KeyOf(partitionItem{target, segment}), Size: 1})
	s.Spend(exchange.Times(newSegment, added), 0)
	return ok
}

// admitProducer counts a batch's producer, and moves its id into the subscription's range unless it is a transaction's.
func (s *Session) admitProducer(target partitionOf, e *wire.Editor, header records.Batch, offset int) bool {
	id := header.ProducerID()
	if id < 0 {
		return true
	}
	if own := s.Subscription.ProducerID(id); own != id && !header.Transactional() && !s.Transparent() {
		id = own
		header.SetProducerID(id)
		e.Overwrite(offset, header) // which may be a copy
	}
	s.Limits.NoteProducer(id)
	_, ok := s.Charges.Store(policy.ProducerStates, producerStates, budget.Item{Key: budget.KeyOf(partitionItem{target, id}), Size: 1})
	return ok
}

// judgeTransaction gives the code for a batch that claims a transaction's producer id.
func (s *Session) judgeTransaction(x *Exchange, e *wire.Editor, header records.Batch, offset int) (int16, error) {
	if !header.Transactional() || len(x.Transaction.ID) == 0 { // a broker refuses such a batch with no transactional id
		return 0, nil
	}
	switch x.Ownership(header.ProducerID()) {
	case exchange.Owned:
		return 0, nil
	case exchange.NotAsked:
		return 0, ErrNeedsCoordinator
	case exchange.Unanswered: // a refusal would let the producer's next batch pass this one
		return 0, exchange.ErrNoCoordinator
	}
	claimed := header.ProducerID()
	// A broker starts to verify the transaction of that id before it looks at the checksum.
	header.SetProducerID(-1)
	e.Overwrite(offset, header)
	return s.refuseBatch(x, exchange.ForeignProducerID, kerr.InvalidProducerIDMapping, "the producer id is %d", claimed), nil
}

// trueCode replaces the error for a batch that the gateway has spoiled.
func (x *Exchange) trueCode(t *policy.Topic, partition int32, code int16) (replaced int16, spoiled bool) {
	if code != kerr.CorruptMessage.Code || x.check.spoiled == nil {
		return code, false
	}
	replaced, spoiled = x.check.spoiled[partitionOf{x.check.keyOf(t), partition}]
	if !spoiled {
		return code, false
	}
	return replaced, true
}
