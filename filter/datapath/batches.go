package datapath

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// Each batch of a Produce is checked once, however often the request has to wait, since the rules charge for it.
//
// The start of a batch may have gone to the broker by the time that it turns out bad. So a bad batch is sent on with
// random changes to its last bytes, the broker refuses it for its checksum without decompressing it, and the client is
// told the real reason.

const (
	// corruptedBytes are enough to give a checksum any value.
	corruptedBytes = 4
	// corruptedWeight is the memory that a transfer keeps for each such batch.
	corruptedWeight = 48
)

// batchCheck is how far the check of a Produce has got. Its offsets are in the frame.
type batchCheck struct {
	started, finished bool
	// next is the offset before which every topic and partition has been seen.
	next int
	// waitsAt, unless zero, is the offset of a partition whose batch cannot be checked yet.
	waitsAt int

	// These describe the current batch. inBatch says that its header has been checked and its end has not been reached.
	inBatch bool
	target  topicPartition
	// route is that of its topic, if the connection's cache has it. It serves only to remember what has been stored.
	route *route
	// framingAt is the offset of its codec's next block header.
	framingAt, batchEnd int
	size, blocks        int
	framing             records.Framing
	code                int16
	// inspecting says that it has been chosen for an inspection, which needs all of it.
	inspecting bool

	// These count the batches that have been seen, and their bytes. records are those of the batches that were accepted.
	batches, bytes, records int
	// corrupted has the error codes of the others, and refusal describes the first of them.
	corrupted map[topicPartition]int16
	refusal   *batchRefusal
}

// topicPartition is a partition of a topic, by the name or the id that the client wrote.
type topicPartition struct {
	topic     budget.Key
	partition int32
}

// releasedUpTo is the offset up to which a streaming frame of that size may go to the broker.
func (c *batchCheck) releasedUpTo(size int) int {
	switch {
	case c.finished:
		return size
	case c.inBatch:
		return min(c.framingAt, c.batchEnd-corruptedBytes)
	case c.waitsAt > 0:
		return c.waitsAt
	}
	return size - 1
}

// checkWhole checks a request that has all arrived. start stands at its first topic.
func (x *Transfer) checkWhole(plan *wire.Plan, start *wire.Parser) (wait.Wait, error) {
	if x.check.finished {
		return wait.Wait{}, nil
	}
	x.check.started = true
	w, err := x.checkBatches(plan)
	if err != nil || w.Pending() {
		x.stream.parser = *start
		return w, err
	}
	x.check.finished = true
	return wait.Wait{}, nil
}

// resumeCheck goes on with checkWhole after a wait. It takes small windows, so that a request in which every batch waits
// is not parsed whole for each of them.
func (x *Transfer) resumeCheck(e *wire.Editor) (wait.Wait, error) {
	for !x.check.finished {
		start := x.stream.parser
		plan, err := x.parse(e, wire.Window{End: x.Header.Size, MaxEntries: windowEntries})
		if err != nil {
			return wait.Wait{}, err
		}
		w, err := x.checkBatches(plan)
		if err != nil || w.Pending() {
			x.stream.parser = start
			return w, err
		}
		x.check.finished = plan.Complete
	}
	return wait.Wait{}, nil
}

// checkWindow checks a window of a streaming request. The last byte waits until the budget has room for all its records.
func (x *Transfer) checkWindow(plan *wire.Plan) (wait.Wait, error) {
	if x.check.finished {
		return wait.Wait{}, nil
	}
	w, err := x.checkBatches(plan)
	if err != nil || w.Pending() || !plan.Complete {
		return w, err
	}
	if !x.Charges.ReserveRecords(x.check.records) {
		return wait.For(wait.Budget), nil
	}
	x.check.finished = true
	return wait.Wait{}, nil
}

// checkBatches checks those of the plan's batches that have not been checked yet.
func (x *Transfer) checkBatches(plan *wire.Plan) (wait.Wait, error) {
	c, rules := &x.check, x.newBatchRules(plan)
	if c.inBatch && !rules.finishBatch() {
		return wait.For(wait.MoreData), nil
	}
	for i := range plan.Topics {
		if t := &plan.Topics[i]; t.At >= c.next {
			name := plan.Name(t)
			c.target.topic, c.route = budget.KeyOfBytes(name), rules.resolver.cached[string(name)]
			c.next = t.PartitionsAt
		}
		partitions := plan.Partitions(i)
		for j := range partitions {
			p := &partitions[j]
			if p.At < c.next {
				continue
			}
			reason, err := rules.startBatch(p)
			if err != nil || reason != wait.None {
				c.waitsAt = p.At
				return wait.For(reason), err
			}
			c.next, c.waitsAt = p.RecordsAt, 0
			if c.inBatch && !rules.finishBatch() {
				return wait.For(wait.MoreData), nil
			}
		}
	}
	return wait.Wait{}, nil
}

// startBatch checks the header of a partition's batch, or says what that has to wait for.
func (b *batchRules) startBatch(p *wire.PartitionEntry) (wait.Reason, error) {
	c := &b.check
	if p.Records < records.HeaderSize {
		return wait.None, nil // a broker refuses it
	}
	if b.plan.Arrived < p.RecordsAt+records.HeaderSize {
		return wait.MoreData, nil
	}
	header := records.Batch(b.plan.Bytes(p.RecordsAt, records.HeaderSize))
	if !header.Current() || header.Size() > p.Records {
		return wait.None, nil // a broker refuses these too, and so it does a second batch
	}
	c.target.partition, c.size, c.blocks = p.Index, header.Size(), 0
	c.batchEnd = p.RecordsAt + c.size
	c.framing = records.NewFraming(header)
	reason, err := b.checkHeader(header, p.RecordsAt)
	if err != nil || reason != wait.None {
		return reason, err
	}
	c.inBatch, c.framingAt = true, p.RecordsAt+records.HeaderSize
	if c.code != 0 || c.framing.Left == 0 {
		c.framing.Left, c.framingAt = 0, c.batchEnd
	}
	c.batches++
	c.bytes += c.size
	return wait.None, nil
}

// finishBatch follows the current batch's block headers to its end, and corrupts it if it is refused. It reports false
// if more has to arrive first.
func (b *batchRules) finishBatch() bool {
	c := &b.check
	for c.framing.Left > 0 {
		peek := min(records.FramingPeek, c.framing.Left)
		if b.plan.Arrived < c.framingAt+peek {
			return false
		}
		c.framingAt += c.framing.Advance(b.plan.Bytes(c.framingAt, peek))
		c.blocks++
	}
	if b.plan.Arrived < c.batchEnd {
		return false
	}
	if c.code == 0 {
		c.code = b.checkFraming()
	}
	if c.code != 0 {
		b.corruptBatch()
	}
	c.inBatch = false
	return true
}

func (b *batchRules) corruptBatch() {
	c := &b.check
	var last [corruptedBytes]byte
	b.plan.CopyTo(last[:], c.batchEnd-corruptedBytes)
	// The sender must not know the change, or it could send the checksum that fits it.
	binary.BigEndian.PutUint32(last[:], binary.BigEndian.Uint32(last[:])^max(1, rand.Uint32()))
	b.plan.Overwrite(c.batchEnd-corruptedBytes, last[:])
	if c.corrupted == nil {
		c.corrupted = map[topicPartition]int16{}
	}
	c.corrupted[c.target] = c.code
}
