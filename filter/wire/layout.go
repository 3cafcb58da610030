package wire

// Message is one of the messages of the data path. Each is a head, topics that hold partitions, and a tail.
type Message uint8

// The messages that a Parser reads.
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

const (
	// CodeAt is where a partition of a Produce or Fetch answer has its error code, after its index.
	CodeAt  = 4
	codeEnd = CodeAt + 2
	// firstRecordErrors is the version of Produce from which an answer has error texts.
	firstRecordErrors = 8
)

// FixedSize is the size of the numbers that a partition starts with, its index first.
func (l Layout) FixedSize() int {
	switch l.Message {
	case ProduceResponse, FetchResponse: // an error code, two offsets or an offset and a time, and the log's start
		return 4 + 2 + 8 + 8 + l.Since(5, 8)
	case FetchRequest: // leader epoch, offset, last epoch, log start, max bytes
		return 4 + l.Since(9, 4) + 8 + l.Since(12, 4) + l.Since(5, 8) + 4
	}
	return 4
}

// hasCode reports whether an error code follows the index.
func (l Layout) hasCode() bool { return l.Message == ProduceResponse || l.Message == FetchResponse }

// partitionTagSizes lists, by tag, the tagged fields of a partition that may pass. Those of answers say who leads it, and at
// these sizes hold nothing but numbers. Those of a Fetch request are for replicas.
var partitionTagSizes = [...][]int{ProduceResponse: {9}, FetchResponse: {13, 9, 13}, ShareFetchResponse: nil}
