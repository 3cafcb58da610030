package apis

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/headgate/headgate/filter/budget"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wire"
)

// A Produce's batches are checked ahead of the walk that edits it. The start of a batch may have gone to the broker by the
// time that it turns out bad. So a bad batch is sent on with random changes to its last bytes, the broker refuses it for
// its checksum without decompressing it, and the client is told the real reason.

// spoiledBytes are enough to give a checksum any value.
const spoiledBytes = 4

type checkStep uint8

const (
	atTopic checkStep = iota
	atPartition
	inBatch
	afterBatch
	atEnd
	checked
)

// batchCheck is how far the check of a Produce has got. Its places are counts of the frame's bytes that follow them.
type batchCheck struct {
	started bool
	step    checkStep
	layout  wire.Layout
	place   int
	// topics and partitions are yet to come, and so are skip bytes that need not be read.
	topics, partitions, skip int

	// These describe the batch in hand. The partition's records may go on after it.
	target               partitionOf
	batchEnd, recordsEnd int
	size, blocks         int
	framing              records.Framing
	code                 int16
	// inspect says that the batch has been chosen for an inspection, which needs all of it.
	inspect bool

	// These count the batches that have been seen, and their bytes. Records are those of the batches that were let through.
	batches, bytes, records int
	// spoiled has the error codes of the others.
	spoiled map[partitionOf]int16
}

// partitionOf is a partition of a topic, by the name or the id that the client wrote.
type partitionOf struct {
	topic     budget.Key
	partition int32
}

func (c *batchCheck) start(head requestHead) {
	if !c.started {
		*c = batchCheck{started: true, layout: head.topics.Layout, place: head.topics.Left(), topics: head.count}
	}
}

// unchecked counts the bytes at the frame's end that may not go to the broker yet.
func (c *batchCheck) unchecked() int {
	switch c.step {
	case checked:
		return 0
	case inBatch:
		return max(c.place, c.batchEnd+spoiledBytes)
	}
	return max(c.place, 1)
}

// checkBatches checks as much as has arrived. The frame has front bytes left at the front of e.
func (s *Session) checkBatches(x *Exchange, e *wire.Editor, front int) error {
	c := &x.check
	if c.step == checked {
		return nil
	}
	r := e.Reader(front, c.layout.Flexible())
	r.Skip(front - c.place)
	for c.step != checked {
		if c.skip > 0 {
			skipped := min(c.skip, e.Len()-r.Used())
			r.Skip(skipped)
			c.place, c.skip = r.Left(), c.skip-skipped
			if c.skip > 0 {
				return wire.ErrShort
			}
		}
		if err := s.checkNext(x, e, &r); err != nil {
			return err
		}
		c.place = r.Left()
	}
	return nil
}

// checkNext takes one step. After an error it can be taken again.
func (s *Session) checkNext(x *Exchange, e *wire.Editor, r *wire.Reader) error {
	c := &x.check
	switch {
	case c.step == atTopic && c.topics == 0:
		c.step = atEnd
	case c.step == atTopic:
		topic, partitions := c.layout.ReadTopic(r), r.Length()
		if r.Err() == nil {
			c.target.topic, c.topics, c.partitions, c.step = budget.KeyOfBytes(topic), c.topics-1, partitions, atPartition
		}
	case c.step == atPartition && c.partitions > 0:
		return s.startBatch(x, e, r)
	case c.step == atPartition:
		c.passTags(r, atTopic)
	case c.step == inBatch && c.framing.Left > 0:
		ahead := *r
		next := ahead.Take(min(records.FramingPeek, c.framing.Left))
		if ahead.Err() == nil {
			c.skip, c.blocks = c.framing.Advance(next), c.blocks+1
		}
		return ahead.Err()
	case c.step == inBatch:
		s.endBatch(x, e, r.Used())
	case c.step == afterBatch:
		c.passTags(r, atPartition)
	case s.in.streaming && !s.Charges.ReserveRecords(c.records): // a whole request has yet to reserve its bytes
		return ErrOverBudget
	default:
		c.step = checked
	}
	return r.Err()
}

func (c *batchCheck) passTags(r *wire.Reader, next checkStep) {
	r.SkipTags()
	if r.Err() == nil {
		c.step = next
	}
}

// startBatch reads a partition up to the end of its batch's header.
func (s *Session) startBatch(x *Exchange, e *wire.Editor, r *wire.Reader) error {
	c := &x.check
	c.target.partition = r.Int32()
	size := max(0, r.NullableLength())
	offset, start := r.Used(), r.Left()
	header := records.Batch(r.Take(min(size, records.HeaderSize)))
	if r.Err() != nil {
		return r.Err()
	}
	c.recordsEnd = start - size
	// A broker refuses anything else, and so it does a second batch.
	if !header.Current() || header.Size() > size {
		c.partitions, c.skip, c.step = c.partitions-1, r.Left()-c.recordsEnd, afterBatch
		return nil
	}
	c.size, c.batchEnd, c.blocks, c.framing = header.Size(), start-header.Size(), 0, records.NewFraming(header)
	if err := s.judgeBatch(x, e, header, offset); err != nil {
		return err
	}
	if c.code != 0 || c.framing.Left == 0 {
		c.framing.Left, c.skip = 0, c.size-records.HeaderSize
	}
	c.partitions, c.batches, c.bytes, c.step = c.partitions-1, c.batches+1, c.bytes+c.size, inBatch
	return nil
}

// endBatch follows a batch that ends at that offset from the front of e.
func (s *Session) endBatch(x *Exchange, e *wire.Editor, offset int) {
	c := &x.check
	if c.code == 0 {
		c.code = s.judgeFraming(x)
	}
	if c.code != 0 {
		var last [spoiledBytes]byte
		e.PeekAt(offset-spoiledBytes, last[:])
		// The sender must not know the change, or it could send the checksum that fits it.
		binary.BigEndian.PutUint32(last[:], binary.BigEndian.Uint32(last[:])^max(1, rand.Uint32()))
		e.Overwrite(offset-spoiledBytes, last[:])
		if c.spoiled == nil {
			c.spoiled = map[partitionOf]int16{}
		}
		c.spoiled[c.target] = c.code
	}
	c.skip, c.step = c.batchEnd-c.recordsEnd, afterBatch
}
