package wire

import "github.com/headgate/headgate/filter/records"

// Batches counts a partition's record batches from their headers, as their bytes go by.
// A Fetch answer may end in part of a batch, which clients drop and fetch again, so only whole ones count.
type Batches struct {
	Messages, Bytes int64
	// ProducerID is that of the last batch, if HasProducer.
	ProducerID  int64
	HasProducer bool

	header [records.HeaderSize]byte
	// seen counts the current batch's bytes so far. Its size is zero until its length has been seen.
	seen, size int
}

// Scan looks at the next n bytes of e, which have arrived, without consuming them.
func (b *Batches) Scan(e *Editor, n int) {
	for at := e.at; n > 0; at = (position{chunk: at.chunk + 1}) {
		chunk := e.input[at.chunk][at.offset:]
		chunk = chunk[:min(n, len(chunk))]
		n -= len(chunk)
		b.scan(chunk)
	}
}

// Add counts all of one partition's records.
func (b *Batches) Add(partition []byte) {
	b.seen, b.size = 0, 0
	b.scan(partition)
}

func (b *Batches) scan(chunk []byte) {
	for len(chunk) > 0 {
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
		b.count()
		b.seen, b.size = 0, 0
	}
}

func (b *Batches) count() {
	b.Bytes += int64(b.size)
	switch header := records.Batch(b.header[:]); {
	case !header.Current():
		b.Messages++
	case !header.Control():
		// A broker refuses a batch whose count is not that of its records.
		b.Messages += int64(max(1, header.Count()))
		b.ProducerID = header.ProducerID()
		b.HasProducer = b.ProducerID >= 0
	}
}
