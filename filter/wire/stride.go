package wire

// AtPartition reports whether a Partition comes next.
func (c *Cursor) AtPartition() bool { return c.step == atPartition && c.partitions > 0 }

// Stride passes on the current topic's next partitions in one step, as far as they have arrived whole and hold neither an
// unknown tag nor an error text. That is nearly all partitions, and far cheaper than their parts one by one.
//
// It adds their batches to counted, unless that is nil, and returns the size of their records. In a Produce it stops after
// a partition with another producer than the last that counted has seen.
func (c *Cursor) Stride(e *Editor, counted *Batches) (recordBytes int) {
	if !c.AtPartition() {
		return 0
	}
	r, next, size := e.Reader(c.left, c.Flexible()), *c, 0
	var part Part
	for another := false; next.partitions > 0 && !another; {
		var first []byte
		var later [][]byte
		next.readPartition(&r, &part)
		for next.step != atPartition {
			if next.step == inRecords {
				first, later = r.chunk, r.later
				r.Skip(next.records)
				next.endRecords()
			} else {
				next.read(&r, &part)
			}
			if part.Unknown || part.Texts || r.err != nil {
				break
			}
		}
		if part.Unknown || part.Texts || r.err != nil {
			break
		}
		c.partitions, size, recordBytes = next.partitions, r.Used(), recordBytes+part.Records
		if counted != nil && part.Records > 0 {
			before := counted.producer
			counted.seen, counted.size = 0, 0
			counted.scanChunks(first, later, part.Records)
			another = c.Message == ProduceRequest && counted.producer != before
		}
	}
	c.left -= size
	e.Pass(size)
	return recordBytes
}
