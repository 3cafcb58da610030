package apis

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
)

// shareFetcher decodes a ShareFetch, and walks its answer like that of a Fetch.
type shareFetcher struct{ handler }

func (shareFetcher) oldresponse(s *Session, x *Exchange, size int, e *wire.Editor) error {
	return s.relayResponse(x, size, e, wire.Layout{Message: wire.ShareFetchResponse, Version: x.Header.Version})
}

// readShareHead is readAnswerHead for a ShareFetch.
func (s *Session) readShareHead(x *Exchange, r *wire.Reader, dst []byte) []byte {
	throttle, code := r.Take(4), r.Int16()
	text, null := r.NullableString()
	lockTimeout := r.Take(4)
	if code != 0 {
		x.Trace.NoteCode(code)
		x.NoteBrokerCode(exchange.Subject{}, code)
		x.refused = nil // as on a broker, the session's error stands alone
	}
	dst = wire.AppendInt16(append(dst, throttle...), code)
	if null || !s.Transparent() {
		return append(wire.AppendStringLength(dst, -1, true), lockTimeout...)
	}
	return append(wire.AppendString(dst, text, true), lockTimeout...)
}

// clearSharedPartition removes the texts and the unknown tags that precede a partition's records, and leaves the rest of
// the part.
func (s *Session) clearSharedPartition(e *wire.Editor, part *wire.Part) {
	w, r := &s.out, e.Reader(part.Size, true)
	index, p := r.Int32(), wire.ReadSharedPartition(&r)
	out := w.appendNoText(append(wire.AppendInt32(e.Draft(), index), p.Outcome...), p.TextSize)
	out = w.appendNoText(append(out, p.Acknowledged...), p.AcknowledgedTextSize)
	e.Replace(part.Size-part.LengthSize, w.appendNoTags(append(out, p.Leader...), p.LeaderTagsSize))
	part.Size, part.Texts = part.LengthSize, false
}

// appendNoText stands for a text that has size bytes with its length. A streaming frame keeps that size, in spaces.
func (w *walk) appendNoText(dst []byte, size int) []byte {
	if !w.streaming || size == 1 {
		return wire.AppendStringLength(dst, -1, true)
	}
	length := size - 1
	for len(wire.AppendLength(nil, length, true))+length > size {
		length--
	}
	return wire.AppendString(dst, bytes.Repeat([]byte{' '}, length), true)
}

// editAcquired leaves out unknown tags, and the offsets whose records a conversion has left out. A client would
// acknowledge those as gaps, whereas one that it is not told of comes again.
func (w *walk) editAcquired(e *wire.Editor, size int) {
	last := int64(math.MaxInt64)
	if w.part != nil && w.part.Verdict != payload.Converted {
		last = w.part.LeftFrom - 1
	}
	var entries []byte
	count, r := 0, e.Reader(size, true)
	wire.ReadAcquisitions(&r, func(a wire.Acquisition) {
		if a.First <= last {
			entries = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(entries, uint64(a.First)), uint64(min(a.Last, last)))
			entries = w.appendNoTags(wire.AppendInt16(entries, a.Deliveries), a.TagsSize)
			count++
		}
	})
	e.Replace(size, append(wire.AppendLength(e.Draft(), count, true), entries...))
}

// endShareAnswer rewrites the new leaders' addresses. A streaming answer has no room to, so its client asks Metadata.
func (s *Session) endShareAnswer(e *wire.Editor, size int) error {
	w, r := &s.out, e.Reader(size, true)
	out := s.appendEndpoints(e.Draft(), &r)
	r.SkipTags()
	if w.streaming {
		out = wire.AppendLength(e.Draft(), 0, true)
	}
	if err := r.Complete(); err != nil {
		return err
	}
	e.Replace(size, w.appendNoTags(out, size-len(out)))
	return nil
}

func refuseShareFetch(t refusedTopic) kmsg.ShareFetchResponseTopic {
	_, id := t.name()
	return kmsg.ShareFetchResponseTopic{TopicID: id, Partitions: each(t.partitions, func(p int32) kmsg.ShareFetchResponseTopicPartition {
		refused := kmsg.ShareFetchResponseTopicPartition{Partition: p, ErrorCode: t.code, Records: []byte{}}
		refused.CurrentLeader.LeaderID, refused.CurrentLeader.LeaderEpoch = -1, -1
		if t.acknowledged[partitionKey{id, p}] != nil {
			refused.AcknowledgeErrorCode = t.code
		}
		return refused
	})}
}
