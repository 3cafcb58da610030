package datapath

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// rename patches a topic's name or id, whichever the version uses, and returns how many bytes that adds.
func (s *Scratch) rename(t *wire.TopicEntry, name string, id *policy.TopicID) (growth int) {
	replacement := id[:]
	if !s.plan.ByID() {
		replacement = wire.AppendString(s.patches.Draft(), name, s.plan.Flexible())
	}
	size := t.CountAt - t.At
	if len(replacement) != size || !bytes.Equal(replacement, s.plan.Bytes(t.At, size)) {
		s.patches.Replace(t.At, size, replacement)
	}
	return len(replacement) - size
}

// recount patches a topic's count of partitions, and inserts those that are encoded in added.
func (s *Scratch) recount(t *wire.TopicEntry, partitions int, added []byte) {
	count := wire.AppendLength(s.patches.Draft(), partitions, s.plan.Flexible())
	s.patches.Replace(t.CountAt, t.PartitionsAt-t.CountAt, append(count, added...))
}

// dropTopic leaves out as much of a topic as the window has.
func (s *Scratch) dropTopic(t *wire.TopicEntry) { s.patches.Drop(s.plan.Clip(t.At, t.End)) }

// patchExtras removes the unknown tagged fields of the plan's topic at position i, and the broker's error texts, which
// name source topics. parts is nil unless the topic's records have been converted.
func (x *Transfer) patchExtras(plan *wire.Plan, i int, parts []payload.Part) {
	patches := &x.relay.Scratch.patches
	for _, extra := range plan.Extras(i) {
		var part *payload.Part
		if parts != nil && extra.Partition >= 0 {
			part = &parts[extra.Partition]
		}
		if plan.Message == wire.ProduceRequest && part != nil && isRefused(part) {
			continue // the whole partition is left out
		}
		r := plan.Reader(extra.At, extra.Size)
		switch {
		case extra.Kind == wire.UnknownTags:
			patches.Replace(extra.At, extra.Size, x.appendNoTags(patches.Draft(), extra.Size))
		case extra.Kind == wire.ErrorTexts && !x.Transparent():
			patches.Replace(extra.At, extra.Size, appendErrorsWithoutTexts(patches.Draft(), &r))
		case extra.Kind == wire.SharedTexts && !x.Transparent():
			patches.Replace(extra.At, extra.Size, x.appendSharedWithoutTexts(patches.Draft(), &r))
		case extra.Kind == wire.AcquiredWithTags, extra.Kind == wire.Acquired && part != nil:
			patches.Replace(extra.At, extra.Size, x.appendAcquired(patches.Draft(), &r, part))
		}
	}
}

// appendNoTags appends what replaces tagged fields of size bytes. A streaming frame keeps that size.
func (x *Transfer) appendNoTags(dst []byte, size int) []byte {
	if x.stream.active && size > 1 {
		return wire.AppendBlankTags(dst, size)
	}
	return wire.AppendNoTags(dst, true)
}

// appendNoText appends what replaces a text that has size bytes with its length. A streaming frame keeps that size, in spaces.
func (x *Transfer) appendNoText(dst []byte, size int) []byte {
	if !x.stream.active || size == 1 {
		return wire.AppendStringLength(dst, -1, true)
	}
	length := size - 1
	for len(wire.AppendLength(nil, length, true))+length > size {
		length--
	}
	return wire.AppendString(dst, bytes.Repeat([]byte{' '}, length), true)
}

// appendErrorsWithoutTexts keeps only the indexes of the records that a broker has rejected.
func appendErrorsWithoutTexts(dst []byte, r *wire.Reader) []byte {
	flexible, ahead := r.Flexible, *r
	dst = wire.AppendLength(dst, ahead.Length(), flexible)
	wire.ReadErrors(r, func(index int32) {
		dst = wire.AppendInt32(dst, index)
		dst = wire.AppendStringLength(dst, -1, flexible)
		dst = wire.AppendNoTags(dst, flexible)
	})
	return wire.AppendStringLength(dst, -1, flexible)
}

// appendSharedWithoutTexts rewrites what precedes the records in a partition of a ShareFetch answer.
func (x *Transfer) appendSharedWithoutTexts(dst []byte, r *wire.Reader) []byte {
	dst = wire.AppendInt32(dst, r.Int32())
	p := wire.ReadSharedPartition(r)
	dst = x.appendNoText(wire.AppendInt16(dst, p.Code), p.TextSize)
	dst = x.appendNoText(wire.AppendInt16(dst, p.AcknowledgeCode), p.AcknowledgeTextSize)
	return x.appendNoTags(append(dst, p.Leader...), p.LeaderTagsSize)
}

// appendAcquired leaves out unknown tags, and the offsets whose records a conversion has left out. A client would
// acknowledge those as gaps, whereas a record that it is not told of is delivered again.
func (x *Transfer) appendAcquired(dst []byte, r *wire.Reader, part *payload.Part) []byte {
	last := int64(math.MaxInt64)
	if part != nil && part.Verdict != payload.Converted {
		last = part.FirstUnsentOffset - 1
	}
	var entries []byte
	var count int
	wire.ReadAcquisitions(r, func(a wire.Acquisition) {
		if a.First > last {
			return
		}
		entries = binary.BigEndian.AppendUint64(entries, uint64(a.First))
		entries = binary.BigEndian.AppendUint64(entries, uint64(min(a.Last, last)))
		entries = x.appendNoTags(wire.AppendInt16(entries, a.Deliveries), a.TagsSize)
		count++
	})
	return append(wire.AppendLength(dst, count, true), entries...)
}

// blankTail patches a tail that is nothing but tagged fields. In a streaming frame they take up the padding.
func (x *Transfer) blankTail(plan *wire.Plan) error {
	patches, size := &x.relay.Scratch.patches, plan.Size-plan.TailAt
	r := plan.Tail()
	hasTags := r.SkipTags() >= 0
	if err := r.Complete(); err != nil {
		return err
	}
	switch {
	case x.stream.discarding:
		patches.Drop(plan.TailAt, size)
	case hasTags || x.stream.padding > 0:
		patches.Replace(plan.TailAt, size, x.appendNoTags(patches.Draft(), size+x.stream.padding))
	}
	return nil
}

// appendEndpointTags rewrites the tagged fields that end a Produce or Fetch answer. After a leader has moved they hold its address.
func (x *Transfer) appendEndpointTags(dst []byte, r *wire.Reader) ([]byte, error) {
	const endpointsTag = 0
	var value []byte
	var err error
	r.Tags(func(tag int, written []byte) {
		if tag == endpointsTag {
			endpoints := wire.NewReader(written, true)
			value = x.appendEndpoints(nil, &endpoints)
			err = endpoints.Complete()
		}
	})
	err = cmp.Or(r.Complete(), err)
	if err != nil || len(value) < 2 { // at most a count
		return wire.AppendNoTags(dst, r.Flexible), err
	}
	dst = append(dst, 1, endpointsTag)
	return append(wire.AppendUvarint(dst, len(value)), value...), nil
}

// appendEndpoints rewrites a list of brokers' addresses, and leaves out those that the listener cannot reach.
func (x *Transfer) appendEndpoints(dst []byte, r *wire.Reader) []byte {
	var entries []byte
	var count int
	for range r.Length() {
		id, host, port := r.Int32(), string(r.String()), r.Int32()
		rack, noRack := r.NullableString()
		r.SkipTags()
		if r.Err() != nil || !x.Advertise(id, &host, &port) {
			continue
		}
		entries = wire.AppendInt32(entries, id)
		entries = wire.AppendString(entries, host, true)
		entries = wire.AppendInt32(entries, port)
		if noRack {
			entries = wire.AppendStringLength(entries, -1, true)
		} else {
			entries = wire.AppendString(entries, rack, true)
		}
		entries = wire.AppendNoTags(entries, true)
		count++
	}
	return append(wire.AppendLength(dst, count, true), entries...)
}
