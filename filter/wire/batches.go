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

// Add counts the next bytes of the partition's records.
func (b *Batches) Add(chunk []byte) {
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
