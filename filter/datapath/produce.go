package datapath

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// allAcks has a write wait for every replica that is in sync.
const allAcks = -1

// produceHead is what precedes the topics of a Produce.
type produceHead struct {
	clientID      []byte
	transactional bool
	acks          int16
	timeout       int32
	topics        int
	// parser stands at the first topic.
	parser wire.Parser
}

// Produce consumes the request at the front of e, or as much of it as can stream.
func (x *Transfer) Produce(e *wire.Editor) (w wait.Wait, err error) {
	if x.stream.active {
		w, err = x.streamProduce(e)
	} else {
		w, err = x.startProduce(e)
	}
	finished := err == nil && !w.Pending()
	if finished || x.stream.active {
		x.chargeDiscarded()
	}
	if !finished {
		return w, err
	}
	if x.stream.discarding {
		x.answerRefusals(0)
	}
	if x.unacknowledged {
		x.Outcome, x.Answer = exchange.Silent, nil
	}
	x.stream.active, x.relay.request = false, nil
	x.endJob(e)
	return wait.Wait{}, nil
}

func (x *Transfer) startProduce(e *wire.Editor) (wait.Wait, error) {
	if x.check.started && !x.check.finished {
		w, err := x.resumeCheck(e)
		if err != nil || w.Pending() {
			return w, err
		}
	}
	var head produceHead
	if err := x.readProduceHead(e, &head); err != nil {
		return wait.Wait{}, err
	}
	if x.Header.Size-wire.SizeBytes > x.Catalog.Policy.Security.MaxRequestSize {
		x.stream.oversizeCode = x.relay.oversized.codeFor(x.Header.Size)
		return x.discardProduce(e, &head)
	}
	if !x.check.started {
		if delay := x.Limits.ProducerWait(false); delay > 0 {
			return x.Throttle(delay), nil
		}
	}
	if e.Len() < x.Header.Size {
		return x.startStreaming(e, &head)
	}
	return x.produceWhole(e, &head)
}

func (x *Transfer) readProduceHead(e *wire.Editor, head *produceHead) error {
	layout := wire.Layout{Message: wire.ProduceRequest, Version: x.Header.Version}
	r, clientID := x.Header.Open(e, layout.Flexible())
	transactionalID, null := r.NullableString()
	head.clientID, head.transactional = clientID, !null
	head.acks, head.timeout = r.Int16(), r.Int32()
	head.parser, head.topics = newRequestParser(&r, layout, x.Header.Size)
	if r.Err() != nil {
		return r.Err()
	}
	if len(transactionalID) > exchange.MaxIDLength {
		return exchange.ErrIDTooLong
	}
	x.unacknowledged, x.weakAcks = head.acks == 0, head.acks != allAcks
	if head.transactional {
		x.Transaction.ID = append(x.Transaction.ID[:0], x.Subscription.IDPrefix(transactionalID)...)
		x.Transaction.ID = append(x.Transaction.ID, transactionalID...)
	}
	return nil
}

// produceWhole relays a request that has all arrived.
func (x *Transfer) produceWhole(e *wire.Editor, head *produceHead) (wait.Wait, error) {
	x.stream.parser = head.parser
	plan, err := x.parse(e, wire.Window{End: x.Header.Size})
	if err != nil {
		return wait.Wait{}, err
	}

	x.forgetDecisions()
	w, err := x.decideProduce(plan)
	if err != nil || w.Pending() {
		return w, err
	}
	if x.stream.topics == 0 {
		x.answerLocally(e, 0)
		return wait.Wait{}, nil
	}
	w, err = x.checkWhole(plan, &head.parser)
	if err != nil || w.Pending() {
		return w, err
	}
	if x.needsConversion() {
		if x.InDebt() { // the check may have charged for the batches' expansion
			return wait.For(wait.Budget), nil
		}
		return x.startConversion(plan), nil
	}

	bodySize := x.newBodySize(plan)
	newHead := x.appendProduceHead(e.Draft(), head, x.stream.topics, bodySize)
	w, err = x.awaitBrokerAndBudgets(len(newHead)+bodySize, x.Partitions)
	if err != nil || w.Pending() {
		return w, err
	}
	if !x.Charges.ReserveRecords(x.check.records) {
		return wait.For(wait.Budget), nil
	}

	x.countRecords(plan)
	x.commitWhole(e, plan, newHead)
	return wait.Wait{}, nil
}

// On AMD's Zen 3 the kernel copies thirty times more slowly to an address 1 to 31 bytes further into a page than its source.
// That is where a slightly longer name would put a request's records, so a tagged field in its header takes the shift to 64.
const slowShift, slowCopySize = 32, 2 << 10

// appendProduceHead encodes the head that the broker gets, for so many topics and a body of that size.
func (x *Transfer) appendProduceHead(dst []byte, head *produceHead, topics, bodySize int) []byte {
	flexible := head.parser.Flexible()
	appendFields := func(dst []byte) []byte {
		if head.transactional {
			dst = wire.AppendString(dst, x.Transaction.ID, flexible)
		} else {
			dst = wire.AppendStringLength(dst, -1, flexible)
		}
		dst = wire.AppendInt16(dst, head.acks)
		dst = wire.AppendInt32(dst, head.timeout)
		return wire.AppendLength(dst, topics, flexible)
	}
	header := x.Header.AppendTo(dst, head.clientID, flexible)
	dst = appendFields(header)
	if shift := len(dst) + bodySize - x.Header.Size; flexible && bodySize >= slowCopySize && shift > 0 && shift < slowShift {
		header = wire.AppendBlankTags(header[:len(header)-1], 1+2*slowShift-shift) // instead of its empty tagged fields
		dst = appendFields(header)
	}
	return wire.SetSize(dst, bodySize)
}

// maxOversizedRepeats is how many oversized requests of one size in a row are told MESSAGE_TOO_LARGE.
const maxOversizedRepeats = 64

// oversizedRequests notices a client that resends an oversized request unchanged. On MESSAGE_TOO_LARGE Java 3.9 splits a
// batch no further than its batch.size, and tries again for ever. RECORD_LIST_TOO_LARGE fails the records instead.
type oversizedRequests struct{ size, count int }

func (r *oversizedRequests) codeFor(size int) int16 {
	if r.size != size {
		*r = oversizedRequests{size: size}
	}
	r.count++
	if r.count > maxOversizedRepeats {
		return kerr.RecordListTooLarge.Code
	}
	return kerr.MessageTooLarge.Code
}
