package wire

import (
	"encoding/binary"
	"math"
)

// Plan says where the topics and partitions lie in one window of a frame, which is the part that one pass covers.
// A [Parser] fills it, and changes no byte.
// All its positions are offsets from the start of the frame. It is valid until the editor consumes anything.
type Plan struct {
	Layout
	// The window runs from Start to End. The frame has Size bytes, of which Arrived are there to be read.
	Start, End, Arrived, Size int
	// Topics may begin with one that started in an earlier window, and end with one that goes on in a later one.
	// So may a topic's partitions.
	Topics []TopicEntry
	// TailAt is where the fields that follow the topics start. It is set in the window that is Complete.
	TailAt   int
	Complete bool
	// Full says that the window ended at its MaxEntries, and so more may be there to parse.
	Full bool

	partitions []PartitionEntry
	extras     []Extra

	editor *Editor
	// front is the offset of the editor's first unconsumed byte.
	front int
	// chunk is the part of the input that was read last, which starts at chunkAt. later follow it.
	chunk   []byte
	chunkAt int
	later   [][]byte
}

// unfinished is the End of a topic or a partition that goes on in a later window.
const unfinished = math.MaxInt

// TopicEntry is one topic. Its name or id starts at At, and is followed by the count of its partitions and then by those.
type TopicEntry struct {
	At, CountAt, PartitionsAt, End int
	// Partitions is that count, whichever windows they are in.
	Partitions int
	// Last says that no topic follows in the frame.
	Last bool

	nameLength                 int
	firstPartition, firstExtra int
}

// PartitionEntry is one partition.
type PartitionEntry struct {
	At, End int
	// Records counts the bytes of its record batches, which start at RecordsAt. Both are zero until their length has been parsed.
	RecordsAt, Records int
	Index              int32
	// Code is the error code in an answer.
	Code int16
	// LengthSize counts the bytes before RecordsAt that give the length.
	LengthSize uint8
}

// RecordsEnd is the offset that follows the records.
func (p *PartitionEntry) RecordsEnd() int { return p.RecordsAt + p.Records }

// Extra is a part of a topic that may need rewriting although it is neither a name nor records. Most frames have none.
type Extra struct {
	Kind     ExtraKind
	At, Size int
	// Partition is a position in [Plan.Partitions], or -1 for the topic's own tagged fields.
	Partition int
}

// ExtraKind is what an Extra holds.
type ExtraKind uint8

// The kinds of Extra.
const (
	// UnknownTags are tagged fields, of which one is not known to be harmless.
	UnknownTags ExtraKind = iota
	// ErrorTexts are the record errors and the error message of a Produce answer's partition.
	ErrorTexts
	// SharedTexts is the start of a ShareFetch answer's partition, up to the length of its records, if it has a text or a tagged field.
	SharedTexts
	// Acquired is the list of offsets that a ShareFetch has acquired in a partition, and AcquiredWithTags one that has tagged fields.
	Acquired
	AcquiredWithTags
)

// maxKeptEntries bounds the memory that a plan or a list of patches keeps for its next use.
const maxKeptEntries = 1 << 14

func emptied[T any](entries []T) []T {
	if cap(entries) > maxKeptEntries {
		return nil
	}
	return entries[:0]
}

func (p *Plan) reset(e *Editor, front int, parser *Parser) {
	p.Layout, p.Start, p.Size = parser.Layout, parser.at, parser.size
	p.Arrived = min(front+e.Len(), parser.size)
	p.Complete, p.Full = false, false
	p.Topics, p.partitions, p.extras = emptied(p.Topics), emptied(p.partitions), emptied(p.extras)
	p.editor, p.front = e, front
	p.rewind()
}

// Partitions lists those that the window has of the topic at position i.
func (p *Plan) Partitions(i int) []PartitionEntry {
	if i+1 < len(p.Topics) {
		return p.partitions[p.Topics[i].firstPartition:p.Topics[i+1].firstPartition]
	}
	return p.partitions[p.Topics[i].firstPartition:]
}

// Extras lists those that the window has of the topic at position i.
func (p *Plan) Extras(i int) []Extra {
	if i+1 < len(p.Topics) {
		return p.extras[p.Topics[i].firstExtra:p.Topics[i+1].firstExtra]
	}
	return p.extras[p.Topics[i].firstExtra:]
}

// Continues reports whether what starts at that offset did so in an earlier window.
func (p *Plan) Continues(at int) bool { return at < p.Start }

// Clip gives the part of a range that lies in the window. Its size is zero if none does.
func (p *Plan) Clip(from, to int) (at, size int) {
	at = max(from, p.Start)
	return at, max(0, min(to, p.End)-at)
}

// Name is the name or the id of a topic that starts in this window.
func (p *Plan) Name(t *TopicEntry) []byte { return p.Bytes(t.CountAt-t.nameLength, t.nameLength) }

// Bytes returns bytes that have arrived. They are a copy if they do not lie together.
func (p *Plan) Bytes(at, size int) []byte {
	if i := at - p.chunkAt; i >= 0 && i+size <= len(p.chunk) {
		return p.chunk[i : i+size]
	}
	return p.gather(at, size)
}

func (p *Plan) gather(at, size int) []byte {
	r := p.Reader(at, size)
	return r.Take(size)
}

// Reader reads size bytes that start at an offset.
func (p *Plan) Reader(at, size int) Reader {
	first := p.seek(at)
	first = first[:min(len(first), size)]
	return Reader{Flexible: p.Flexible(), chunk: first, later: p.later, beyond: size - len(first), limit: size, spill: &p.editor.spill}
}

// Tail reads the fields that follow the topics.
func (p *Plan) Tail() Reader { return p.Reader(p.TailAt, p.Size-p.TailAt) }

// CopyTo fills dst with the bytes that start at an offset.
func (p *Plan) CopyTo(dst []byte, at int) {
	for len(dst) > 0 {
		n := copy(dst, p.seek(at))
		dst, at = dst[n:], at+n
	}
}

// Overwrite changes bytes where they lie. Unlike a patch, the change stays if the frame has to wait.
func (p *Plan) Overwrite(at int, b []byte) {
	for len(b) > 0 {
		n := copy(p.seek(at), b)
		b, at = b[n:], at+n
	}
}

// CountBatches adds size bytes of a partition's records to b.
func (p *Plan) CountBatches(b *Batches, at, size int) {
	for size > 0 {
		piece := p.seek(at)
		piece = piece[:min(len(piece), size)]
		b.Add(piece)
		at, size = at+len(piece), size-len(piece)
	}
}

// seek returns the bytes that lie together from an offset on. It is quickest for offsets that increase.
func (p *Plan) seek(at int) []byte {
	if at < p.chunkAt {
		p.rewind()
	}
	for at >= p.chunkAt+len(p.chunk) && len(p.later) > 0 {
		p.chunkAt += len(p.chunk)
		p.chunk, p.later = p.later[0], p.later[1:]
	}
	return p.chunk[at-p.chunkAt:]
}

func (p *Plan) rewind() {
	e := p.editor
	p.chunk, p.chunkAt, p.later = e.input[e.at.chunk][e.at.offset:], p.front, e.input[e.at.chunk+1:]
}

// Offsets are those of a partition's log, as a Fetch answer gives them.
type Offsets struct{ HighWatermark, LastStable, LogStart int64 }

// Offsets reads those of a Fetch answer's partition that starts in this window.
func (p *Plan) Offsets(partition *PartitionEntry) Offsets {
	b := p.Bytes(partition.At, p.FixedSize())[codeEnd:]
	offsets := Offsets{HighWatermark: int64(binary.BigEndian.Uint64(b)), LastStable: int64(binary.BigEndian.Uint64(b[8:])), LogStart: -1}
	if p.Version >= 5 {
		offsets.LogStart = int64(binary.BigEndian.Uint64(b[16:]))
	}
	return offsets
}
