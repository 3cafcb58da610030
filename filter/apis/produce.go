package apis

import (
	"errors"
	"slices"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

type produce struct{}

// allAcks has a write wait for every replica that is in sync.
const allAcks = -1

// largestPadding is the inverse of the share of a request that may be padding.
const largestPadding = 32

// On AMD's Zen 3 the kernel copies thirty times more slowly to a place 1 to 31 bytes further into a page than its source. That is
// where a slightly longer name would put a request's records, so a tagged field in its header takes the shift to 64.
const slowShift, slowCopySize = 32, 2 << 10

// streamedEntrySize turns the size of a request that is still arriving into its partitions.
const streamedEntrySize = 4 << 10

// maxRepeats is how many oversized requests of one size in a row are told MESSAGE_TOO_LARGE.
const maxRepeats = 64

// repeats notices a client that resends an oversized request unchanged. On MESSAGE_TOO_LARGE Java 3.9 splits a batch
// no further than its batch.size, and tries again for ever. RECORD_LIST_TOO_LARGE fails the records instead.
type repeats struct{ size, count int }

func (r *repeats) codeFor(size int) int16 {
	if r.size != size {
		*r = repeats{size: size}
	}
	r.count++
	if r.count > maxRepeats {
		return kerr.RecordListTooLarge.Code
	}
	return kerr.MessageTooLarge.Code
}

func (produce) oldrequest(s *Session, x *Exchange, e *wire.Editor) (err error) {
	switch {
	case s.in.streaming:
		err = s.streamRequest(x, e)
	case x.check.started:
		err = s.resumeProduce(x, e)
	default:
		err = s.startProduce(x, e)
	}
	if err == nil || s.in.streaming {
		s.chargeDiscarded(x)
	}
	if err != nil {
		return err
	}
	if s.in.discarding {
		x.answerRefusals(0)
	}
	if x.unacknowledged {
		x.Outcome, x.Answer = exchange.Silent, nil
	}
	s.in.streaming = false
	x.endJob(e)
	return nil
}

func (produce) oldresponse(s *Session, x *Exchange, size int, e *wire.Editor) error {
	return s.relayResponse(x, size, e, wire.Layout{Message: wire.ProduceResponse, Version: x.Header.Version})
}

// resumeProduce finishes the check of a whole request before it walks the request again.
func (s *Session) resumeProduce(x *Exchange, e *wire.Editor) error {
	if err := s.checkBatches(x, e, x.Header.Size); err != nil {
		return err
	}
	return s.startProduce(x, e)
}

// streamRequest passes on as much of a streaming request as has arrived and has been checked.
func (s *Session) streamRequest(x *Exchange, e *wire.Editor) error {
	w := &s.in
	if w.discarding || w.refusing {
		if err := s.awaitCharges(); err != nil {
			return err
		}
	}
	if w.discarding {
		return s.walkRequest(x, e)
	}
	unchecked := s.checkBatches(x, e, w.Left())
	e.MakeNoRoom() // the walk is about to move the front
	w.Withheld = x.check.unchecked()
	err := s.walkRequest(x, e)
	switch {
	case unchecked == nil || !errors.Is(err, wire.ErrShort):
		return err
	case x.check.inspect && errors.Is(unchecked, wire.ErrShort):
		return e.Need(w.Left() - x.check.batchEnd)
	}
	return unchecked
}

func (s *Session) startProduce(x *Exchange, e *wire.Editor) error {
	layout := wire.Layout{Message: wire.ProduceRequest, Version: x.Header.Version}
	flexible := layout.Flexible()
	r, clientID := x.Header.Open(e, flexible)
	transactionalID, null := r.NullableString()
	acks, timeout := r.Int16(), r.Int32()
	head, err := readRequestHead(&r, layout)
	if err != nil {
		return err
	}
	if len(transactionalID) > exchange.MaxIDLength {
		return exchange.ErrIDTooLong
	}
	s.in, x.unacknowledged = walk{weakAcks: acks != allAcks}, acks == 0
	if x.Header.Size-wire.SizeBytes > s.Catalog.Policy.Security.MaxRequestSize {
		s.in = walk{Cursor: head.topics, streaming: true, discarding: true, refuseAll: s.oversized.codeFor(x.Header.Size)}
		e.Drop(head.size)
		return s.walkRequest(x, e)
	}
	if !x.check.started {
		if err := s.throttle(s.Limits.ProducerWait(false)); err != nil {
			return err
		}
	}
	if !null {
		x.Transaction.ID = append(append(x.Transaction.ID[:0], s.Subscription.IDPrefix(transactionalID)...), transactionalID...)
	}

	newHead := func(topics, rest int) []byte {
		out := x.Header.AppendTo(e.Draft(), clientID, flexible)
		headerSize := len(out)
		if null {
			out = wire.AppendStringLength(out, -1, flexible)
		} else {
			out = wire.AppendString(out, x.Transaction.ID, flexible)
		}
		out = wire.AppendLength(wire.AppendInt32(wire.AppendInt16(out, acks), timeout), topics, flexible)
		if shift := len(out) + rest - x.Header.Size; flexible && rest >= slowCopySize && shift > 0 && shift < slowShift {
			var tags [2 * slowShift]byte
			out = slices.Replace(out, headerSize-1, headerSize, wire.AppendBlankTags(tags[:0], 1+len(tags)-shift)...)
		}
		return wire.SetSize(out, rest)
	}
	if e.Len() >= x.Header.Size {
		return s.relayWhole(x, e, head, newHead)
	}
	return s.streamProduce(x, e, head, newHead)
}

// streamProduce starts on a request that is still arriving, or waits for the rest if its new size cannot be foreseen.
// A broker acts on whole frames only, so a request that turns out bad later is undone by never finishing it.
func (s *Session) streamProduce(x *Exchange, e *wire.Editor, head requestHead, newHead func(topics, rest int) []byte) error {
	first, ahead := new(wire.Part), walk{Cursor: head.topics}
	if _, err := e.Measure(func() error {
		e.Drop(head.size)
		return ahead.Next(e, first)
	}); err != nil {
		return err
	}
	if first.Kind != wire.Topic {
		return e.Need(x.Header.Size)
	}
	t, _, err := s.resolvePart(ahead.Layout, first)
	if err != nil {
		return err
	}

	start := walk{Cursor: head.topics, streaming: true, weakAcks: s.in.weakAcks}
	growth, foreseen := s.boundGrowth(x, ahead.Layout, head.count)
	switch {
	case t == nil && ahead.LastTopic():
		start.discarding = true
		e.Drop(head.size)
	case t == nil || t.Virtual.Converts(policy.Produce), !ahead.LastTopic() && (!foreseen || s.Subscription.Converts(policy.Produce)):
		return e.Need(x.Header.Size)
	case s.Charges.Pressure(policy.RequestMemory) == budget.HighPressure:
		// It could otherwise hold the broker's room while it waits for the memory of requests that wait for that room.
		return e.Need(x.Header.Size)
	case !s.inHand.Attempt.BrokerReady:
		return ErrNeedsBroker
	default:
		if err := s.awaitQuota(t); err != nil {
			return err
		}
		start.growth = growth
		if ahead.LastTopic() {
			start.growth = ahead.growthFrom(first, t.Source)
		}
		if err := s.admit(x, x.Header.Size, min(x.Header.Size/streamedEntrySize, exchange.MaxEntries)); err != nil {
			return err
		}
		e.Replace(head.size, newHead(head.count, x.Header.Size-head.size+start.growth))
		x.check.start(head)
	}
	s.in = start
	x.startOver()
	return s.streamRequest(x, e)
}

// boundGrowth is the most that source names can add to a request of several topics. What they leave of that is filled with
// a tagged field, so the version must have those, and it must be a small part of the request.
func (s *Session) boundGrowth(x *Exchange, layout wire.Layout, topics int) (growth int, foreseen bool) {
	most, resizes := s.Subscription.NameGrowth()
	if layout.ByID() || !resizes {
		return 0, true
	}
	growth = topics * (most + 1) // the name's length may take one more byte
	return growth, layout.Flexible() && growth <= x.Header.Size/largestPadding
}
