package wire

// Message is one of the messages of the data path. Each is a head, topics that hold partitions, and a tail.
type Message uint8

// The messages that a Cursor walks.
const (
	ProduceRequest Message = iota
	ProduceResponse
	FetchRequest
	FetchResponse
	ShareFetchResponse
)

// Layout is one version of a message.
type Layout struct {
	Message Message
	Version int16
}

// Flexible reports whether the version uses compact encodings and tagged fields.
func (l Layout) Flexible() bool {
	if l.Message == ProduceRequest || l.Message == ProduceResponse {
		return l.Version >= 9
	}
	return l.Version >= 12 || l.Message == ShareFetchResponse
}

// ByID reports whether the version names topics by id.
func (l Layout) ByID() bool { return l.Version >= 13 || l.Message == ShareFetchResponse }

// ReadTopic reads a topic's id or name.
func (l Layout) ReadTopic(r *Reader) []byte {
	if l.ByID() {
		return r.Take(16)
	}
	return r.String()
}

// Since is size from that version on, and zero before it.
func (l Layout) Since(version int16, size int) int {
	if l.Version >= version {
		return size
	}
	return 0
}

// partitionTagSizes lists, by tag, the tagged fields of a partition that may pass. Those of answers say who leads it, and at
// these sizes hold nothing but numbers. Those of a Fetch request are for replicas.
var partitionTagSizes = [...][]int{ProduceResponse: {9}, FetchResponse: {13, 9, 13}, ShareFetchResponse: nil}

// Kind is what a Part holds.
type Kind uint8

// The kinds of Part, in the order of their first appearance.
const (
	Topic     Kind = iota // a name or id, and the count of partitions
	Partition             // a partition's fields, up to its aborted transactions, its records or its errors
	Fields                // an aborted transaction, or what follows the last one up to the records
	Records               // as many bytes of record batches as have arrived
	Errors                // the error texts of a Produce answer's partition
	Acquired              // the offsets that a ShareFetch has acquired in a partition
	Tags                  // the tagged fields that end an aborted transaction, a partition or a topic
	Tail                  // all that follows the topics
)

// Part is the next stretch of a message. The caller consumes Size bytes of the editor before it asks for another.
type Part struct {
	Kind Kind
	Size int

	// Topic is the name or the id, which takes the first TopicSize bytes of a Topic.
	Topic      []byte
	TopicSize  int
	Partitions int
	// Partition is the index of the partition that a Partition or Fields belongs to.
	Partition int32
	// The last LengthSize bytes of the part that precedes a partition's records say that they have Records bytes.
	LengthSize, Records int
	// EndsTopic tells the Tags of a topic from those of its last partition.
	EndsTopic bool
	// Unknown says that Tags or Acquired holds a tagged field that the gateway has not vetted.
	Unknown bool
	// Texts says that Errors is not empty, or that the Partition of a ShareFetch answer holds a text or a tagged field.
	Texts bool
}

// maxTail bounds a Tail, which is held until it is whole.
const maxTail = 2 * maxTagBytes

type step uint8

const (
	atTopic step = iota
	atPartition
	atAborted
	atAbortedTags
	inRecords
	atErrors
	atAcquired
	atPartitionTags
)

// Cursor walks the topics of a message without decoding its records. It can stop at any byte and resume in a later turn,
// and a copy of it marks a place to come back to.
type Cursor struct {
	Layout
	step                                 step
	partition                            int32
	left                                 int // bytes of the frame
	topics, partitions, aborted, records int // yet to come
}

// NewCursor starts at the first of a message's topics, with left bytes of the frame to go.
func NewCursor(layout Layout, topics, left int) Cursor {
	return Cursor{Layout: layout, topics: topics, left: left}
}

// Next describes the part at the front of e and moves past it. After ErrShort it can be called again.
func (c *Cursor) Next(e *Editor) (Part, error) {
	next := *c
	r := e.Reader(c.left, c.Flexible())
	var part Part
	switch {
	case c.step == inRecords:
		part = Part{Kind: Records, Size: min(c.records, e.Len())}
		if part.Size == 0 {
			return part, ErrShort
		}
		if next.records -= part.Size; next.records == 0 {
			next.endRecords()
		}
	case c.step == atTopic && c.topics == 0:
		if c.left > maxTail {
			return part, ErrMalformed
		}
		if err := e.Need(c.left); err != nil {
			return part, err
		}
		part = Part{Kind: Tail, Size: c.left}
	default:
		next.read(&r, &part)
		if r.Err() != nil {
			return part, r.Err()
		}
		part.Size = r.Used()
	}
	next.left -= part.Size
	*c = next
	return part, nil
}

func (c *Cursor) read(r *Reader, part *Part) {
	switch {
	case c.step == atTopic:
		c.readTopic(r, part)
	case c.step == atErrors:
		part.Kind, part.Texts = Errors, ReadErrors(r, func(int32) {})
		c.endPartition()
	case c.step == atAcquired:
		ReadAcquisitions(r, func(a Acquisition) { part.Unknown = part.Unknown || a.TagsSize > 1 })
		part.Kind = Acquired
		c.endPartition()
	case c.step == atPartitionTags:
		r.Tags(func(tag int, value []byte) {
			known := partitionTagSizes[c.Message]
			part.Unknown = part.Unknown || tag >= len(known) || len(value) != known[tag]
		})
		part.Kind, c.step = Tags, atPartition
	case c.step == atAborted:
		part.Kind = Fields
		part.Partition = c.partition
		c.readAborted(r, part)
	case c.step == atAbortedTags:
		part.Kind, part.Unknown = Tags, r.SkipTags() >= 0
		c.step = atAborted
	case c.partitions == 0:
		part.Kind, part.Unknown, part.EndsTopic = Tags, r.SkipTags() >= 0, true
		c.step = atTopic
	default:
		c.readPartition(r, part)
	}
}

func (c *Cursor) readTopic(r *Reader, part *Part) {
	part.Topic = c.ReadTopic(r)
	part.Kind, part.TopicSize = Topic, r.Used()
	part.Partitions = r.Length()
	c.topics--
	c.step, c.partitions = atPartition, part.Partitions
}

func (c *Cursor) readPartition(r *Reader, part *Part) {
	part.Kind, part.Partition = Partition, r.Int32()
	c.partition = part.Partition
	c.partitions--
	switch c.Message {
	case ProduceRequest:
		c.startRecords(r, part)
	case ProduceResponse:
		r.Skip(2 + 8 + 8 + c.Since(5, 8)) // error code, base offset, append time, log start
		if c.Version >= 8 {
			c.step = atErrors
		}
	case ShareFetchResponse:
		p := ReadSharedPartition(r)
		part.Texts = max(p.TextSize, p.AcknowledgedTextSize, p.LeaderTagsSize) > 1
		c.startRecords(r, part)
	case FetchRequest:
		r.Skip(c.Since(9, 4) + 8 + c.Since(12, 4) + c.Since(5, 8) + 4) // leader epoch, offset, last epoch, log start, max bytes
		c.endPartition()
	case FetchResponse:
		r.Skip(2 + 8 + 8 + c.Since(5, 8)) // error code, high watermark, last stable offset, log start
		if c.aborted = r.NullableLength(); c.aborted > 0 {
			c.step = atAborted
		} else {
			c.readAborted(r, part)
		}
	}
}

// readAborted reads the next aborted transaction or, when none is left, on to the records.
func (c *Cursor) readAborted(r *Reader, part *Part) {
	if c.aborted > 0 {
		r.Skip(8 + 8) // producer id, first offset
		c.aborted--
		c.step = atAbortedTags
		return
	}
	r.Skip(c.Since(11, 4)) // preferred read replica
	c.startRecords(r, part)
}

func (c *Cursor) startRecords(r *Reader, part *Part) {
	before := r.Left()
	c.records = r.NullableLength()
	if part.LengthSize, part.Records = before-r.Left(), max(0, c.records); c.records > 0 {
		c.step = inRecords
	} else {
		c.endRecords()
	}
}

func (c *Cursor) endRecords() {
	if c.endPartition(); c.Message == ShareFetchResponse {
		c.step = atAcquired
	}
}

func (c *Cursor) endPartition() {
	c.step = atPartition
	if c.Flexible() {
		c.step = atPartitionTags
	}
}

// ReadErrors reads an Errors part, and calls visit with the index of each record that it blames. It reports false if the
// part says nothing.
func ReadErrors(r *Reader, visit func(index int32)) bool {
	blamed := r.Length()
	for n := blamed; n > 0 && r.Err() == nil; n-- {
		visit(r.Int32())
		r.NullableString()
		r.SkipTags()
	}
	_, null := r.NullableString()
	return blamed > 0 || !null
}

// LastTopic reports whether no topic follows the current one.
func (c *Cursor) LastTopic() bool { return c.topics == 0 }

// Left counts the bytes of the frame that follow the last part.
func (c *Cursor) Left() int { return c.left }
