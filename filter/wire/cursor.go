package wire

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
	// Code is the error code of an answer's Partition.
	Code int16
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
	// Noter, unless nil, is told of the partitions that Stride passes in a Fetch answer.
	Noter OffsetsNoter

	// Withheld counts the bytes at the frame's end that are treated as if they had not arrived.
	Withheld int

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
func (c *Cursor) Next(e *Editor, part *Part) error {
	*part = Part{}
	switch {
	case c.step == inRecords:
		part.Kind, part.Size = Records, min(c.records, e.Len(), c.left-c.Withheld)
		if part.Size == 0 {
			return ErrShort
		}
		c.records -= part.Size
		if c.records == 0 {
			c.endRecords()
		}
	case c.step == atTopic && c.topics == 0:
		if c.left > maxTail {
			return ErrMalformed
		}
		if c.Withheld > 0 {
			return ErrShort
		}
		if err := e.Need(c.left); err != nil {
			return err
		}
		part.Kind, part.Size = Tail, c.left
	default:
		var r Reader
		e.aim(&r, c.left, c.Flexible())
		before := *c
		c.read(&r, part)
		if r.Err() != nil {
			*c = before
			return r.Err()
		}
		if r.Left() < c.Withheld {
			*c = before
			return ErrShort
		}
		part.Size = r.Used()
	}
	c.left -= part.Size
	return nil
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
	if c.hasCode() {
		part.Code = r.Int16()
		r.Skip(c.numbers() - 4 - 2)
	} else {
		r.Skip(c.numbers() - 4)
	}
	switch c.Message {
	case ProduceRequest:
		c.startRecords(r, part)
	case ProduceResponse:
		if c.Version >= 8 {
			c.step = atErrors
		}
	case ShareFetchResponse:
		p := ReadSharedPartition(r)
		outcome := NewReader(p.Outcome, true)
		part.Code = outcome.Int16()
		part.Texts = max(p.TextSize, p.AcknowledgedTextSize, p.LeaderTagsSize) > 1
		c.startRecords(r, part)
	case FetchRequest:
		c.endPartition()
	case FetchResponse:
		c.aborted = r.NullableLength()
		if c.aborted > 0 {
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
	part.LengthSize, part.Records = before-r.Left(), max(0, c.records)
	if c.records > 0 {
		c.step = inRecords
	} else {
		c.endRecords()
	}
}

func (c *Cursor) endRecords() {
	c.endPartition()
	if c.Message == ShareFetchResponse {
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
