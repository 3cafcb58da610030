package apis

import (
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// relayResponse edits the answer to a Produce, a Fetch or a ShareFetch.
func (s *Session) relayResponse(x *Exchange, size int, e *wire.Editor, layout wire.Layout) error {
	if s.out.streaming {
		return s.walkResponse(x, e)
	}
	r, _ := wire.OpenResponse(e, size, layout.Flexible())
	var room [16]byte
	fields := s.readAnswerHead(x, &r, layout, room[:0])
	topics := r.Length()
	if r.Err() != nil {
		return r.Err()
	}
	headSize, start := r.Used(), walk{Cursor: wire.NewCursor(layout, topics, r.Left())}

	var rest int
	if growth, foreseen := x.routes.growth(layout, topics); foreseen && e.Len() < size && !x.Converts() {
		start.streaming, start.growth, rest = true, growth, r.Left()+growth
	} else {
		if err := e.Need(size); err != nil {
			return err
		}
		var err error
		rest, err = s.rehearseResponse(x, e, start, headSize)
		if err != nil {
			return err
		}
		if topics == 0 && layout.Message != wire.ShareFetchResponse {
			x.refused = nil // a throttled or failed Fetch has to stay empty for clients to know it as such
		}
		topics = s.out.topics
	}

	head := wire.AppendResponseHeader(e.Draft(), x.Header.CorrelationID, layout.Flexible())
	if x.Fetches() {
		head = append(s.appendThrottleTime(head, x, fields[:4]), fields[4:]...)
	}
	head = x.appendRefusals(wire.AppendLength(head, topics+len(x.refused), layout.Flexible()))
	e.Replace(headSize, wire.SetSize(head, rest))
	s.out, x.moved.answerSize = start, size
	defer x.endJob(e)
	return s.walkResponse(x, e)
}

// readAnswerHead appends the fields that precede an answer's topics, as the client is to get them. Those of a fetch start
// with the broker's throttle time.
func (s *Session) readAnswerHead(x *Exchange, r *wire.Reader, layout wire.Layout, dst []byte) []byte {
	switch layout.Message {
	case wire.FetchResponse:
		return append(dst, r.Take(4+layout.Since(7, 2+4))...) // then an error code and a session id
	case wire.ShareFetchResponse:
		return s.readShareHead(x, r, dst)
	}
	return dst
}

// rehearseResponse measures what follows the head of an answer that is all there.
func (s *Session) rehearseResponse(x *Exchange, e *wire.Editor, start walk, headSize int) (int, error) {
	start.rehearsal = true
	rehearse := func() error {
		s.out = start
		e.Drop(headSize)
		return s.walkResponse(x, e)
	}
	size, err := e.Measure(rehearse)
	if err != nil || !s.out.unconverted {
		return size, err
	}
	start.gathering, x.Busy = true, s.out.plainRecords
	return 0, s.gather(x, e, rehearse)
}

// growth foresees what virtual names add to a Fetch answer with that many topics. Without a fetch session every topic
// that was asked for is answered, but one may be listed more than once.
func (r routes) growth(layout wire.Layout, topics int) (total int, foreseen bool) {
	if layout.Message == wire.ProduceResponse || topics == 0 {
		return 0, false
	}
	if layout.ByID() {
		return 0, true
	}
	var last int
	alike := true
	for i, t := range r {
		growth := wire.StringSize(t.Name, layout.Flexible()) - wire.StringSize(t.Source, layout.Flexible())
		alike = alike && (i == 0 || growth == last)
		total, last = total+growth, growth
	}
	if alike {
		return topics * last, true
	}
	return total, topics == len(r)
}

// walkResponse edits topics until the answer ends or its bytes run out.
func (s *Session) walkResponse(x *Exchange, e *wire.Editor) error {
	w, part := &s.out, new(wire.Part)
	for {
		s.stride(w, e, policy.Consume)
		if err := w.Next(e, part); err != nil {
			return err
		}
		s.count(w, e, part, policy.Consume)
		if part.Kind == wire.Partition && w.Noter != nil {
			w.NoteOffsets(e.Reader(part.Size, w.Flexible()))
		}
		if part.Code != 0 && !w.rehearsal && !w.dropping {
			s.noteFailure(x, e, part)
		}
		if part.Texts && part.Kind == wire.Partition && !w.dropping && !s.Transparent() {
			s.clearSharedPartition(e, part)
		}
		switch {
		case part.Kind == wire.Topic:
			found := x.routes.find(w.ByID(), part.Topic)
			w.dropping = len(found) == 0
			if !w.dropping {
				w.growth -= w.growthFrom(part, found[0].Name)
			}
			if w.streaming && (w.dropping || w.LastTopic() && w.growth != 0) {
				return errSizeMispredicted
			}
			if err := s.showTopic(x, e, part, found); err != nil {
				return err
			}
		case part.Kind == wire.Tail:
			if !w.rehearsal {
				s.chargeMoved(x, w.fetched)
			}
			err := s.endResponse(x, e, part.Size)
			w.streaming = false
			return err
		case part.Texts && !w.dropping && !s.Transparent():
			w.clearErrorTexts(e, part.Size)
		case w.topic != nil:
			s.convert(w, x, e, part)
		default:
			w.plainRecords = w.plainRecords || part.Kind == wire.Records
			w.pass(e, part)
		}
	}
}

// noteFailure counts a Partition part that has an error code, and corrects that of a batch which the gateway has spoiled.
func (s *Session) noteFailure(x *Exchange, e *wire.Editor, part *wire.Part) {
	const codeAt = 4 // after the index
	x.moved.noteFailure(part.Code)
	x.Trace.NoteCode(part.Code)
	x.NoteBrokerCode(exchange.Subject{Topic: s.out.answering.Source}, part.Code)
	if code, spoiled := x.trueCode(s.out.answering, part.Partition, part.Code); spoiled {
		e.Overwrite(codeAt, wire.AppendInt16(e.Draft(), code))
	}
}

// showTopic passes a Topic part on under the name that it was asked for by, with the partitions that the gateway refused.
func (s *Session) showTopic(x *Exchange, e *wire.Editor, part *wire.Part, found routes) error {
	w := &s.out
	w.Noter = nil
	if w.dropping {
		e.Drop(part.Size)
		return s.startTopic(w, x, nil, 0)
	}
	t := found[0]
	w.answering = t
	if !w.rehearsal {
		x.moved.answered += part.Partitions
	}
	if !w.rehearsal && w.Message == wire.FetchResponse {
		w.Noter = s.offsets.noter(t)
	}
	faulty := x.faulty[t.Name]
	w.rename(e, part, t.Name, &t.ID, part.Partitions+len(faulty))
	if len(faulty) > 0 {
		e.Insert(x.appendPartitions(e.Draft(), faulty))
	}
	return s.startTopic(w, x, t, part.Partitions)
}

// clearErrorTexts keeps which records a broker blames and drops its words, which name source topics.
func (w *walk) clearErrorTexts(e *wire.Editor, size int) {
	r, flexible := e.Reader(size, w.Flexible()), w.Flexible()
	count := r
	out := wire.AppendLength(e.Draft(), count.Length(), flexible)
	wire.ReadErrors(&r, func(index int32) {
		out = wire.AppendNoTags(wire.AppendStringLength(wire.AppendInt32(out, index), -1, flexible), flexible)
	})
	e.Replace(size, wire.AppendStringLength(out, -1, flexible))
}

func (s *Session) endResponse(x *Exchange, e *wire.Editor, size int) error {
	w := &s.out
	if w.Message == wire.ShareFetchResponse {
		return s.endShareAnswer(e, size)
	}
	if w.streaming {
		// A new leader's address cannot change length now. Clients that miss it ask Metadata.
		return w.clearLastTags(e, size)
	}
	r, out := e.Reader(size, w.Flexible()), e.Draft()
	switch {
	case w.Message != wire.ProduceResponse:
	case w.rehearsal:
		out = append(out, r.Take(4)...)
	default:
		out = s.appendThrottleTime(out, x, r.Take(4))
	}
	out, err := s.appendEndpointTags(out, &r)
	if err == nil {
		e.Replace(size, out)
	}
	return err
}
