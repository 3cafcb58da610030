package apis

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

var (
	errNameTooLong = fmt.Errorf("%w: a topic's name has more than %d bytes", exchange.ErrLimit, policy.MaxTopicName)

	// A refused topic in a request that is already streaming cannot be cut out. It goes on under a name or an id that no
	// topic can have, so the broker writes nothing, and the broker's error for it is replaced by ours.
	voidName = strings.Repeat(exchange.RefusedMark, policy.MaxTopicName)
	voidID   = policy.TopicID(bytes.Repeat([]byte{0xff}, 16))
)

// requestHead is what precedes the topics of a Produce or Fetch request.
type requestHead struct {
	size, count int
	topics      wire.Cursor
	// patience is how long a Fetch whose topics are all throttled is held before it is answered with no records.
	patience time.Duration
}

func readRequestHead(r *wire.Reader, layout wire.Layout) (requestHead, error) {
	topics := r.Length()
	return requestHead{size: r.Used(), count: topics, topics: wire.NewCursor(layout, topics, r.Left())}, r.Err()
}

// relayWhole edits a request that is all there. newHead encodes its head, given how many topics are left and the size of all that follows.
func (s *Session) relayWhole(x *Exchange, e *wire.Editor, head requestHead, newHead func(topics, rest int) []byte) error {
	gathering := false
	start := func(rehearsal bool) {
		s.in = walk{Cursor: head.topics, asReplica: s.in.asReplica, weakAcks: s.in.weakAcks, fetchSize: s.in.fetchSize, rehearsal: rehearsal}
		s.in.gathering = gathering
		x.startOver()
	}
	rehearse := func() error {
		start(true)
		e.Drop(head.size)
		return s.walkRequest(x, e)
	}
	size, err := e.Measure(rehearse)
	if err == nil && s.in.asReplica && s.in.topics > 0 { // the claim stood in the tail
		size, err = e.Measure(rehearse)
	}
	if err == nil && head.topics.Message == wire.ProduceRequest && (s.in.topics > 0 || s.in.unconverted) {
		x.check.start(head)
		err = s.checkBatches(x, e, x.Header.Size)
	}
	switch {
	case err != nil:
		return err
	case s.in.unconverted:
		if err := s.awaitCharges(); err != nil { // for the batches' expansion
			return err
		}
		gathering = true
		return s.gather(x, e, rehearse)
	case s.in.topics == 0:
		if err := s.throttle(min(s.in.soonest, head.patience-s.inHand.Attempt.Throttled)); err != nil {
			return err
		}
		e.Drop(x.Header.Size)
		x.answerRefusals(min(s.in.soonest, MaxFetchThrottle))
		return nil
	case !s.inHand.Attempt.BrokerReady:
		return ErrNeedsBroker
	}
	replacement := newHead(s.in.topics, size)
	if err := s.admit(x, len(replacement)+size, x.moved.partitions); err != nil {
		return err
	}
	e.Replace(head.size, replacement)
	start(false)
	return s.walkRequest(x, e)
}

// walkRequest edits topics until the request ends or its bytes run out.
func (s *Session) walkRequest(x *Exchange, e *wire.Editor) error {
	w, part := &s.in, new(wire.Part)
	for {
		s.stride(w, e, policy.Produce)
		before := w.Cursor
		if err := w.Next(e, part); err != nil {
			return err
		}
		s.count(w, e, part, policy.Produce)
		switch part.Kind {
		case wire.Topic:
			if err := s.admitTopic(x, e, part); err != nil {
				w.Cursor = before
				return err
			}
		case wire.Tail:
			if !w.rehearsal {
				x.routes = x.routes.seal(w.ByID())
			}
			if w.Message == wire.FetchRequest {
				return s.endFetchRequest(e, part.Size)
			}
			return w.clearLastTags(e, part.Size)
		default:
			if w.refusing {
				x.moved.discarded += part.Size
			}
			if part.Kind == wire.Partition && w.refusing {
				refused := &x.refused[len(x.refused)-1]
				refused.partitions = append(refused.partitions, part.Partition)
			}
			if w.topic != nil && !w.dropping {
				s.convert(w, x, e, part)
			} else {
				w.pass(e, part)
			}
		}
	}
}

// resolvePart finds the topic of a Topic part, or the error code for it.
func (s *Session) resolvePart(layout wire.Layout, part *wire.Part) (*policy.Topic, int16, error) {
	if len(part.Topic) > policy.MaxTopicName {
		return nil, 0, errNameTooLong
	}
	access := policy.Produce
	if layout.Message == wire.FetchRequest {
		access = policy.Consume
	}
	if code := s.in.refuseAll; code != 0 {
		s.inHand.RefuseTopic(exchange.RequestTooLarge, layout.ByID(), part.Topic)
		return nil, code, nil
	}
	t, code := s.inHand.Resolve(access, layout.ByID(), part.Topic)
	if t == nil && s.inHand.Attempt.NeedsRefresh() {
		return nil, 0, ErrNeedsLookup
	}
	if t != nil && s.in.weakAcks && t.Virtual.NeedsAllAcks() {
		s.inHand.Refuse(exchange.WeakAcks, t.Virtual.Name(), t.Name)
		return nil, kerr.InvalidRequiredAcks.Code, nil
	}
	return t, code, nil
}

// awaitQuota holds up a Produce until t's turn.
func (s *Session) awaitQuota(t *policy.Topic) error {
	if !t.Virtual.Quota(policy.Produce).Limits() {
		return nil
	}
	return s.throttle(s.Limits.Wait(t, policy.Produce))
}

func (s *Session) admitTopic(x *Exchange, e *wire.Editor, part *wire.Part) error {
	w := &s.in
	t, code, err := s.resolvePart(w.Layout, part)
	if err != nil {
		return err
	}
	if t != nil && w.asReplica {
		s.inHand.Refuse(exchange.TopicNotGranted, t.Virtual.Name(), t.Name)
		t, code = nil, kerr.TopicAuthorizationFailed.Code
	}
	if t != nil && x.refusedTogether && !t.Virtual.Converts(policy.Produce) {
		t, code = nil, retryLater.Code
	}
	var offsets *topicOffsets
	switch {
	case t == nil || part.Partitions == 0:
	case w.Message == wire.ProduceRequest:
		if err := s.awaitQuota(t); err != nil {
			return err
		}
	case !s.sizeFetch(t, part.Partitions):
		t, offsets = nil, s.offsets.find(t) // answered with no records, while the other topics go on
	}
	if w.Message == wire.ProduceRequest && w.LastTopic() && (w.rehearsal || w.streaming) {
		if err := s.checkProducedKeys(x, w.topics); err != nil {
			return err
		}
	}
	x.moved.entries += 1 + part.Partitions
	if x.moved.entries > exchange.MaxEntries {
		return exchange.ErrTooManyEntries
	}

	name, id := voidName[:len(part.Topic)], &voidID
	w.refusing = t == nil
	if err := s.startTopic(w, x, t, part.Partitions); err != nil {
		return err
	}
	partitions := part.Partitions
	if len(w.parts) > 0 {
		partitions -= s.refuseBatches(x, t, part)
	}
	if w.refusing {
		x.Kept += exchange.EntryWeight + len(part.Topic) + 8*part.Partitions
		x.refused = append(x.refused, refusedTopic{nameOrID: bytes.Clone(part.Topic), code: code, offsets: offsets})
	} else {
		name, id = t.Source, &t.SourceID
	}
	// Leaving out a topic with no partitions makes the answer's topics foreseeable.
	w.dropping = w.discarding || !w.streaming && (w.refusing || partitions == 0)
	if w.dropping {
		e.Drop(part.Size)
		return nil
	}
	// A frame that ended early at the broker would have the rest of its records read as requests.
	w.growth -= w.growthFrom(part, name)
	if w.streaming && (w.growth < 0 || w.growth > 0 && !w.Flexible()) {
		return errSizeMispredicted
	}
	if !w.refusing {
		x.routes = append(x.routes, t)
		if !t.Indexed {
			x.Kept += exchange.EntryWeight + len(t.Name) + len(t.Source)
		}
	}
	x.moved.partitions += partitions
	w.rename(e, part, name, id, partitions)
	return nil
}
