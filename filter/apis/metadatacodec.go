package apis

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A Metadata answer can list every partition of a cluster. Decoding those into structs would cost twenty times what
// passing the bytes does, so its topics are read and written one at a time, and their partitions stay encoded.

// The versions of Metadata that add a field.
const (
	metadataRack, metadataController, metadataInternal = 1, 1, 1
	metadataClusterID                                  = 2
	metadataThrottle                                   = 3
	metadataOfflineReplicas                            = 5
	metadataLeaderEpoch                                = 7
	metadataOperations, metadataNoClusterOperations    = 8, 11
	metadataFlexible                                   = 9
	metadataTopicID                                    = 10
	metadataByID                                       = 12
	metadataErrorCode                                  = 13
)

// metadataTopic is one topic of a Metadata answer. Its partitions are valid until the reader's are emptied.
type metadataTopic struct {
	code int16
	// name is nil if it is null.
	name       []byte
	id         policy.TopicID
	internal   bool
	operations int32
	// partitions is their encoded list. It is nil for an empty one.
	partitions []byte
	// entries counts the topic, its partitions and their replicas.
	entries int
}

// metadataReader reads a Metadata answer: its head, then each topic, then its tail.
type metadataReader struct {
	wire.Reader
	version int16
	// hidden are the brokers that the client cannot reach. A partition that one of them leads is read as having no leader.
	hidden     []int32
	partitions []byte
}

// readHead returns the answer with no topics, and the number of topics that follow.
func (r *metadataReader) readHead() (answer *kmsg.MetadataResponse, topics int) {
	answer = kmsg.NewPtrMetadataResponse()
	if r.version >= metadataThrottle {
		answer.ThrottleMillis = r.Int32()
	}
	for brokers := r.Length(); brokers > 0 && r.Err() == nil; brokers-- {
		var broker kmsg.MetadataResponseBroker
		broker.NodeID = r.Int32()
		broker.Host = string(r.String())
		broker.Port = r.Int32()
		if r.version >= metadataRack {
			broker.Rack = r.nullableText()
		}
		r.SkipTags()
		answer.Brokers = append(answer.Brokers, broker)
	}
	if r.version >= metadataClusterID {
		answer.ClusterID = r.nullableText()
	}
	if r.version >= metadataController {
		answer.ControllerID = r.Int32()
	}
	return answer, r.Length()
}

func (r *metadataReader) nullableText() *string {
	text, null := r.NullableString()
	if null {
		return nil
	}
	return new(string(text))
}

func (r *metadataReader) readTopic(t *metadataTopic) {
	*t = metadataTopic{code: r.Int16(), operations: operationsNotAsked}
	name, null := r.NullableString()
	if !null && name == nil {
		name = []byte{}
	}
	t.name = name
	if r.version >= metadataTopicID {
		copy(t.id[:], r.Take(len(t.id)))
	}
	if r.version >= metadataInternal {
		flag := r.Take(1)
		t.internal = len(flag) == 1 && flag[0] != 0
	}
	count := r.Length()
	t.entries = 1 + count
	start := len(r.partitions)
	r.partitions = wire.AppendLength(r.partitions, count, r.Flexible)
	for ; count > 0 && r.Err() == nil; count-- {
		t.entries += r.copyPartition()
	}
	t.partitions = r.partitions[start:]
	if r.version >= metadataOperations {
		t.operations = r.Int32()
	}
	r.SkipTags()
}

// copyPartition appends the next partition without its tagged fields, and counts its replicas.
func (r *metadataReader) copyPartition() (replicas int) {
	const codeAt, leaderAt, idSize = 0, 2 + 4, 4
	fixed, lists := leaderAt+idSize, 2 // the replicas, and those that are in sync
	if r.version >= metadataLeaderEpoch {
		fixed += 4
	}
	if r.version >= metadataOfflineReplicas {
		lists++
	}
	start := len(r.partitions)
	r.partitions = append(r.partitions, r.Take(fixed)...)
	if partition := r.partitions[start:]; len(r.hidden) > 0 && r.Err() == nil && slices.Contains(r.hidden, int32(binary.BigEndian.Uint32(partition[leaderAt:]))) {
		const noLeader = 1<<32 - 1
		binary.BigEndian.PutUint16(partition[codeAt:], uint16(kerr.LeaderNotAvailable.Code))
		binary.BigEndian.PutUint32(partition[leaderAt:], noLeader)
	}
	for range lists {
		count := r.Length()
		replicas += count
		r.partitions = wire.AppendLength(r.partitions, count, r.Flexible)
		r.partitions = append(r.partitions, r.Take(count*idSize)...)
	}
	r.SkipTags()
	r.partitions = wire.AppendNoTags(r.partitions, r.Flexible)
	return replicas
}

func (r *metadataReader) readTail(answer *kmsg.MetadataResponse) {
	if r.version >= metadataOperations && r.version < metadataNoClusterOperations {
		answer.AuthorizedOperations = r.Int32()
	}
	if r.version >= metadataErrorCode {
		answer.ErrorCode = r.Int16()
	}
	r.SkipTags()
}

// metadataWriter writes a Metadata answer: each topic, and then the head and the tail around them.
// A partition's layout is the same up to version 4, so the topics of such an answer can be written at any of those versions.
type metadataWriter struct {
	version        int16
	topics         []byte
	count, entries int
	// name is working memory for the name of the topic being written.
	name []byte
}

func (w *metadataWriter) writeTopic(t *metadataTopic) {
	flexible := w.version >= metadataFlexible
	out := wire.AppendInt16(w.topics, t.code)
	if t.name == nil && w.version >= metadataByID {
		out = wire.AppendStringLength(out, -1, flexible)
	} else {
		out = wire.AppendString(out, t.name, flexible)
	}
	if w.version >= metadataTopicID {
		out = append(out, t.id[:]...)
	}
	if w.version >= metadataInternal {
		out = append(out, 0)
		if t.internal {
			out[len(out)-1] = 1
		}
	}
	if t.partitions == nil {
		out = wire.AppendLength(out, 0, flexible)
	}
	out = append(out, t.partitions...)
	if w.version >= metadataOperations {
		out = wire.AppendInt32(out, t.operations)
	}
	w.topics = wire.AppendNoTags(out, flexible)
	w.count++
	w.entries += max(1, t.entries)
}

// send sends the frame of an answer that has no topics of its own, with those that have been written.
func (w *metadataWriter) send(e *wire.Editor, correlationID int32, answer *kmsg.MetadataResponse) {
	answer.Version = w.version
	frame := wire.ResponseFrame(correlationID, answer)
	tailAt := len(frame) - w.tailSize()
	noTopics := wire.AppendLength(nil, 0, answer.IsFlexible())
	head := wire.AppendLength(slices.Clone(frame[:tailAt-len(noTopics)]), w.count, answer.IsFlexible())
	e.Send(wire.SetSize(head, len(w.topics)+w.tailSize()))
	e.Insert(w.topics)
	e.Send(frame[tailAt:])
}

func (w *metadataWriter) tailSize() (size int) {
	if w.version >= metadataOperations && w.version < metadataNoClusterOperations {
		size += 4
	}
	if w.version >= metadataErrorCode {
		size += 2
	}
	if w.version >= metadataFlexible {
		size++
	}
	return size
}
