package wire

// SharedPartition is the start of a partition in a ShareFetch answer.
type SharedPartition struct {
	// Code and AcknowledgeCode are the error codes of the fetch and of its acknowledgements.
	Code, AcknowledgeCode int16
	// Leader is an id and an epoch.
	Leader []byte
	// The sizes of the two error texts and of the leader's tagged fields, as they stand on the wire.
	TextSize, AcknowledgeTextSize, LeaderTagsSize int
}

// ReadSharedPartition reads from after the index up to the length of the records.
func ReadSharedPartition(r *Reader) (p SharedPartition) {
	p.Code, p.TextSize = r.Int16(), skipText(r)
	p.AcknowledgeCode, p.AcknowledgeTextSize = r.Int16(), skipText(r)
	p.Leader = r.Take(4 + 4)
	before := r.Left()
	r.SkipTags()
	p.LeaderTagsSize = before - r.Left()
	return p
}

func skipText(r *Reader) (size int) {
	before := r.Left()
	r.NullableString()
	return before - r.Left()
}

// Acquisition is a range of offsets that a share group's member now holds.
type Acquisition struct {
	First, Last int64
	Deliveries  int16
	// TagsSize is that of its tagged fields on the wire.
	TagsSize int
}

// ReadAcquisitions reads an [Acquired] list.
func ReadAcquisitions(r *Reader, visit func(Acquisition)) {
	for n := r.Length(); n > 0 && r.Err() == nil; n-- {
		a := Acquisition{First: r.Int64(), Last: r.Int64(), Deliveries: r.Int16(), TagsSize: r.Left()}
		r.SkipTags()
		a.TagsSize -= r.Left()
		visit(a)
	}
}
