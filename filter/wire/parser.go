package wire

import "errors"

// ErrTooManyEntries is for a frame with more topics and partitions than its parser allows.
var ErrTooManyEntries = errors.New("the frame has too many entries")

// maxTail bounds the fields that follow the topics, which are kept until they are whole.
const maxTail = 2 * maxTagBytes

// parseStep is what a parser reads next. The steps from atAborted on are inside a partition.
type parseStep uint8

const (
	atTopic parseStep = iota
	atPartition
	atAborted
	inRecords
	atErrors
	atAcquired
	atPartitionTags
)

// Parser finds the topics and partitions of a message without decoding its records. It can stop anywhere and go on in a
// later call, and a copy of it marks a position to come back to.
type Parser struct {
	Layout
	// MaxEntries, unless zero, limits the topics and partitions of the frame together.
	MaxEntries int

	step     parseStep
	at, size int
	entries  int
	// These count what is yet to come in the frame, the topic and the partition.
	topicsLeft, partitionsLeft, abortedLeft int
	// These are what the last window ended in.
	topic     TopicEntry
	partition PartitionEntry
}

// NewParser starts at the first of so many topics, at an offset in a frame of that size.
func NewParser(layout Layout, topics, at, size int) Parser {
	return Parser{Layout: layout, topicsLeft: topics, at: at, size: size}
}

// At is the offset up to which the frame has been parsed.
func (p *Parser) At() int { return p.at }

// Window says how much of a frame to parse.
type Window struct {
	// Front is the offset in the frame of the editor's first unconsumed byte.
	Front int
	// End is the offset at which to stop, even if more has arrived.
	End int
	// MaxEntries, unless zero, ends the window after so many topics and partitions.
	MaxEntries int
}

// Parse goes on through as much of the window as has arrived, and describes that in plan. It consumes nothing.
func (p *Parser) Parse(e *Editor, w Window, plan *Plan) error {
	plan.reset(e, w.Front, p)
	s := scan{Parser: p, plan: plan, end: min(w.End, plan.Arrived), room: w.MaxEntries}
	if s.room == 0 {
		s.room = unfinished
	}
	e.initReader(&s.r, p.size-w.Front, p.Flexible())
	s.r.Skip(p.at - w.Front)

	s.resume()
	for s.next() {
	}
	s.suspend()
	if s.r.err == nil || errors.Is(s.r.err, ErrShort) {
		return nil
	}
	return s.r.err
}

// scan is one call of Parse. Each of its steps reports false, and changes nothing, if its bytes are not all in the window.
type scan struct {
	*Parser

	plan *Plan
	r    Reader
	end  int
	// room is how many more entries the window may have.
	room int
}

func (s *scan) resume() {
	if s.step >= atPartition {
		s.topic.firstPartition, s.topic.firstExtra = 0, 0
		s.plan.Topics = append(s.plan.Topics, s.topic)
	}
	if s.step >= atAborted {
		s.plan.partitions = append(s.plan.partitions, s.partition)
	}
}

func (s *scan) suspend() {
	s.plan.End = s.at
	if s.step >= atPartition {
		s.topic = *s.currentTopic()
	}
	if s.step >= atAborted {
		s.partition = *s.currentPartition()
	}
}

func (s *scan) currentTopic() *TopicEntry { return &s.plan.Topics[len(s.plan.Topics)-1] }

func (s *scan) currentPartition() *PartitionEntry {
	return &s.plan.partitions[len(s.plan.partitions)-1]
}

// read is the offset that the reader has reached.
func (s *scan) read() int { return s.size - s.r.Left() }

// advance moves the parser up to the reader, unless that has failed or has left the window.
func (s *scan) advance() bool {
	if s.r.err != nil || s.read() > s.end {
		return false
	}
	s.at = s.read()
	return true
}

func (s *scan) next() bool {
	switch s.step {
	case atTopic:
		if s.topicsLeft == 0 {
			s.readTail()
			return false
		}
		return s.hasRoom() && s.readTopic()
	case atPartition:
		s.readPlainPartitions()
		if s.partitionsLeft == 0 {
			return s.readTopicTags()
		}
		return s.hasRoom() && s.readPartition()
	case atAborted:
		return s.readAborted()
	case inRecords:
		return s.skipRecords()
	case atErrors:
		return s.readErrors()
	case atAcquired:
		return s.readAcquired()
	default:
		return s.readPartitionTags()
	}
}

func (s *scan) hasRoom() bool {
	s.plan.Full = s.room == 0
	return s.room > 0
}

func (s *scan) readTail() {
	switch {
	case s.size-s.at > maxTail:
		s.r.fail(ErrMalformed)
	case s.end == s.size:
		s.plan.TailAt, s.plan.Complete = s.at, true
		s.at = s.size
	}
}

func (s *scan) readTopic() bool {
	at := s.at
	name := s.ReadTopic(&s.r)
	countAt := s.read()
	partitions := s.r.Length()
	if !s.advance() {
		return false
	}
	s.entries += 1 + partitions
	if s.MaxEntries > 0 && s.entries > s.MaxEntries {
		s.r.fail(ErrTooManyEntries)
		return false
	}
	s.room--
	s.topicsLeft--
	s.step, s.partitionsLeft = atPartition, partitions

	plan := s.plan
	plan.Topics = append(plan.Topics, TopicEntry{})
	t := s.currentTopic()
	t.At, t.CountAt, t.PartitionsAt, t.End = at, countAt, s.at, unfinished
	t.Partitions, t.Last, t.nameLength = partitions, s.topicsLeft == 0, len(name)
	t.firstPartition, t.firstExtra = len(plan.partitions), len(plan.extras)
	return true
}

func (s *scan) readTopicTags() bool {
	at := s.at
	unknown := s.r.SkipTags() >= 0
	if !s.advance() {
		return false
	}
	if unknown {
		s.plan.extras = append(s.plan.extras, Extra{Kind: UnknownTags, At: at, Size: s.at - at, Partition: -1})
	}
	s.step, s.currentTopic().End = atTopic, s.at
	return true
}

// addExtra adds one for the current partition.
func (s *scan) addExtra(kind ExtraKind, at, end int) {
	position := len(s.plan.partitions) - 1 - s.currentTopic().firstPartition
	s.plan.extras = append(s.plan.extras, Extra{Kind: kind, At: at, Size: end - at, Partition: position})
}

// readPartition reads a partition up to its aborted transactions, its records, its errors or its tagged fields.
func (s *scan) readPartition() bool {
	r := &s.r
	p := PartitionEntry{At: s.at, End: unfinished, Index: r.Int32()}
	if s.hasCode() {
		p.Code = r.Int16()
	}
	r.Skip(p.At + s.FixedSize() - s.read())

	var texts bool
	next := atPartitionTags
	switch s.Message {
	case ProduceRequest:
		next = s.readRecordsLength(&p)
	case ProduceResponse:
		if s.Version >= firstRecordErrors {
			next = atErrors
		}
	case FetchResponse:
		next, s.abortedLeft = atAborted, r.NullableLength()
	case ShareFetchResponse:
		shared := ReadSharedPartition(r)
		p.Code, texts = shared.Code, max(shared.TextSize, shared.AcknowledgeTextSize, shared.LeaderTagsSize) > 1
		next = s.readRecordsLength(&p)
	}
	if !s.advance() {
		return false
	}
	s.room--
	s.partitionsLeft--
	s.step = next
	s.plan.partitions = append(s.plan.partitions, p)
	if texts {
		s.addExtra(SharedTexts, p.At, p.RecordsAt-int(p.LengthSize))
	}
	return true
}

func (s *scan) readRecordsLength(p *PartitionEntry) parseStep {
	lengthAt := s.read()
	p.Records = max(0, s.r.NullableLength())
	p.RecordsAt = s.read()
	p.LengthSize = uint8(p.RecordsAt - lengthAt)
	return inRecords
}

// readAborted reads the next aborted transaction or, when none is left, on to the records.
func (s *scan) readAborted() bool {
	if s.abortedLeft <= 0 {
		p := *s.currentPartition()
		s.r.Skip(s.Since(11, 4)) // preferred read replica
		next := s.readRecordsLength(&p)
		if !s.advance() {
			return false
		}
		s.step, *s.currentPartition() = next, p
		return true
	}
	s.r.Skip(8 + 8) // producer id, first offset
	tagsAt := s.read()
	unknown := s.r.SkipTags() >= 0
	if !s.advance() {
		return false
	}
	s.abortedLeft--
	if unknown {
		s.addExtra(UnknownTags, tagsAt, s.at)
	}
	return true
}

// skipRecords differs from the other steps in that it takes as much as is there.
func (s *scan) skipRecords() bool {
	end := s.currentPartition().RecordsEnd()
	s.r.Skip(max(0, min(end, s.end)-s.at))
	if !s.advance() || s.at < end {
		return false
	}
	s.step = atPartitionTags
	if s.Message == ShareFetchResponse {
		s.step = atAcquired
	}
	return true
}

func (s *scan) readErrors() bool {
	at := s.at
	texts := ReadErrors(&s.r, func(int32) {})
	if !s.advance() {
		return false
	}
	if texts {
		s.addExtra(ErrorTexts, at, s.at)
	}
	s.step = atPartitionTags
	return true
}

func (s *scan) readAcquired() bool {
	at, kind := s.at, Acquired
	ReadAcquisitions(&s.r, func(a Acquisition) {
		if a.TagsSize > 1 {
			kind = AcquiredWithTags
		}
	})
	if !s.advance() {
		return false
	}
	s.addExtra(kind, at, s.at)
	s.step = atPartitionTags
	return true
}

func (s *scan) readPartitionTags() bool {
	at, known, unknown := s.at, partitionTagSizes[s.Message], false
	s.r.Tags(func(tag int, value []byte) {
		unknown = unknown || tag >= len(known) || len(value) != known[tag]
	})
	if !s.advance() {
		return false
	}
	if unknown {
		s.addExtra(UnknownTags, at, s.at)
	}
	s.step, s.currentPartition().End = atPartition, s.at
	return true
}

// ReadErrors reads [ErrorTexts], and calls visit with the index of each record that they name. It reports false if they are empty.
func ReadErrors(r *Reader, visit func(index int32)) bool {
	count := r.Length()
	for n := count; n > 0 && r.Err() == nil; n-- {
		visit(r.Int32())
		r.NullableString()
		r.SkipTags()
	}
	_, null := r.NullableString()
	return count > 0 || !null
}
