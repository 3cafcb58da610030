package wire

// Offsets are those of a partition's log, as a Fetch answer gives them.
type Offsets struct{ HighWatermark, LastStable, LogStart int64 }

// OffsetsNoter is told the offsets of a Fetch answer's partitions.
type OffsetsNoter interface {
	NoteOffsets(partition int32, offsets Offsets)
}

// NoteOffsets tells the cursor's Noter of the Partition at which r stands, unless that has an error or is cut short.
func (c *Cursor) NoteOffsets(r Reader) {
	partition, code := r.Int32(), r.Int16()
	offsets := Offsets{HighWatermark: r.Int64(), LastStable: r.Int64(), LogStart: -1}
	if c.Version >= 5 {
		offsets.LogStart = r.Int64()
	}
	if code == 0 && r.Err() == nil {
		c.Noter.NoteOffsets(partition, offsets)
	}
}
