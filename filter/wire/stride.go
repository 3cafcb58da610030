package wire

// AtPartition reports whether a Partition comes next.
func (c *Cursor) AtPartition() bool { return c.step == atPartition && c.partitions > 0 }

// Stride passes on the current topic's next partitions in one step, as far as they have arrived whole and hold neither an
// unknown tag nor an error. That is nearly all partitions, and far cheaper than their parts one by one. After the
// last it also passes the topic's Tags, if those are empty.
//
// It adds their batches to counted, unless that is nil, and returns the size of their records.
func (c *Cursor) Stride(e *Editor, counted *Batches) (recordBytes int) {
	var r Reader
	var last shape
	var size int
	e.aim(&r, c.left-c.Withheld, c.Flexible())
	for ; c.AtPartition(); size = r.Used() {
		if c.Noter != nil {
			c.NoteOffsets(r)
		}
		var found span
		if !last.skip(&r, &found) && !c.skipPlain(&r, &found, &last) {
			break
		}
		c.partitions--
		recordBytes += found.size
		if counted != nil && found.size > 0 {
			counted.add(&found)
		}
	}
	if c.step == atPartition && c.partitions == 0 && r.SkipTags() < 0 && r.err == nil {
		c.step, size = atTopic, r.Used()
	}
	c.left -= size
	e.Pass(size)
	return recordBytes
}

// span is size bytes that start in one chunk.
type span struct {
	first []byte
	later [][]byte
	size  int
}

// skipPlain reads a partition part by part, and reports whether it is whole and plain. If it also lies in one chunk, it
// becomes the shape that is expected of the next.
func (c *Cursor) skipPlain(r *Reader, records *span, expected *shape) bool {
	var part Part
	var lengthAt, recordsEnd int
	ahead, chunk, start := *c, r.chunk, r.Used()
	for ahead.readPartition(r, &part); !part.Unknown && !part.Texts && part.Code == 0 && r.err == nil; ahead.read(r, &part) {
		if part.LengthSize > 0 && lengthAt == 0 {
			lengthAt, *records = r.Used()-start-part.LengthSize, span{r.chunk, r.later, part.Records}
			r.Skip(part.Records)
			ahead.endRecords()
			recordsEnd = r.Used() - start
		}
		if ahead.step != atPartition {
			continue
		}
		switch size, numbers := r.Used()-start, c.numbers(); {
		case r.err != nil:
			return false
		case size > len(chunk) || c.partitions == 1:
		case lengthAt == 0:
			*expected = shape{numbers: numbers, after: chunk[numbers:size], hasCode: c.hasCode()}
		default:
			*expected = shape{numbers, chunk[numbers:lengthAt], chunk[recordsEnd:size], true, c.hasCode()}
		}
		return true
	}
	return false
}

// shape is all that a partition holds but for its numbers and its records. Another with the same bytes there is as plain.
type shape struct {
	numbers       int
	before, after []byte
	hasRecords    bool
	// hasCode says that an error code follows the index, among the numbers.
	hasCode bool
}

// skip reads a partition if it has this shape and lies in one chunk, and otherwise nothing.
func (s *shape) skip(r *Reader, records *span) bool {
	if s.numbers == 0 || len(r.chunk) < s.numbers || s.hasCode && r.chunk[4]|r.chunk[5] != 0 {
		return false
	}
	rest, same := cutPrefix(r.chunk[s.numbers:], s.before)
	if same && s.hasRecords {
		var within Reader
		within.Flexible, within.chunk = r.Flexible, rest
		records.first = within.Take(max(0, within.NullableLength()))
		records.size, rest, same = len(records.first), within.chunk, within.err == nil
	}
	if rest, ends := cutPrefix(rest, s.after); same && ends {
		r.chunk = rest
		return true
	}
	return false
}

// cutPrefix is quicker than bytes.CutPrefix for the few bytes of a shape.
func cutPrefix(b, prefix []byte) (rest []byte, found bool) {
	if len(b) < len(prefix) {
		return nil, false
	}
	for i, want := range prefix {
		if b[i] != want {
			return nil, false
		}
	}
	return b[len(prefix):], true
}
