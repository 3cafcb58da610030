package wire

import "github.com/headgate/headgate/filter/records"

// Batches counts a partition's record batches from their headers, as their bytes go by.
// A Fetch answer may end in part of a batch, which clients drop and fetch again, so only whole ones count.
type Batches struct {
	Messages, Bytes int64

	header [records.HeaderSize]byte
	// seen counts the current batch's bytes so far. Its size is zero until its length has been seen.
	seen, size int
}

// Restart forgets what has been counted.
func (b *Batches) Restart() { b.Messages, b.Bytes, b.seen, b.size = 0, 0, 0, 0 }

// CountUnfinished adds as much of the current batch as has gone by, and that share of its messages.
func (b *Batches) CountUnfinished() {
	b.Bytes += int64(b.seen)
	if b.seen >= records.HeaderSize {
		var whole Batches
		whole.count(b.header[:])
		b.Messages += whole.Messages * int64(b.seen) / whole.Bytes
	}
	b.seen, b.size = 0, 0
}

// Scan looks at the next n bytes of e, which have arrived, without consuming them.
func (b *Batches) Scan(e *Editor, n int) {
	b.scanSpan(&span{e.input[e.at.chunk][e.at.offset:], e.input[e.at.chunk+1:], n})
}

// Add counts all of one partition's records.
func (b *Batches) Add(partition []byte) { b.add(&span{first: partition, size: len(partition)}) }

func (b *Batches) add(partition *span) {
	b.seen, b.size = 0, 0
	b.scanSpan(partition)
}

func (b *Batches) scanSpan(s *span) {
	n, first, later := s.size, s.first, s.later
	for n > len(first) {
		b.scan(first)
		n, first, later = n-len(first), later[0], later[1:]
	}
	b.scan(first[:n])
}

func (b *Batches) scan(chunk []byte) {
	for len(chunk) > 0 {
		if header := records.Batch(chunk); b.seen == 0 && len(chunk) >= records.HeaderSize && header.Size() <= len(chunk) {
			b.count(header)
			chunk = chunk[header.Size():]
			continue
		}
		if b.seen < records.HeaderSize {
			copied := copy(b.header[b.seen:], chunk)
			if b.seen+copied >= records.PrefixSize {
				b.size = records.Batch(b.header[:]).Size()
			}
		}
		if b.size == 0 || b.seen+len(chunk) < b.size {
			b.seen += len(chunk)
			return
		}
		chunk = chunk[b.size-b.seen:]
		b.count(b.header[:])
		b.seen, b.size = 0, 0
	}
}

func (b *Batches) count(header records.Batch) {
	b.Bytes += int64(header.Size())
	switch {
	case !header.Current():
		b.Messages++
	case !header.Control():
		// A broker refuses a batch whose count is not that of its records.
		b.Messages += int64(max(1, header.Count()))
	}
}
