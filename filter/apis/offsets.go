package apis

import (
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// maxNotedOffsets bounds the partitions whose offsets one connection keeps.
const maxNotedOffsets = 1024

var unknownOffsets = wire.Offsets{HighWatermark: -1, LastStable: -1, LogStart: -1}

// notedOffsets are what the broker last said of the partitions that are under a quota. A throttled Fetch repeats them,
// since some clients need its partitions listed, and librdkafka takes whatever stands there for the log's ends.
type notedOffsets struct {
	topics     map[notedTopic]*topicOffsets
	partitions int
}

// notedTopic tells a topic from an earlier one of its name.
type notedTopic struct {
	name string
	id   policy.TopicID
}

type topicOffsets struct {
	all        *notedOffsets
	partitions map[int32]wire.Offsets
}

// find returns nil for a topic of which nothing is noted.
func (n *notedOffsets) find(t *policy.Topic) *topicOffsets {
	return n.topics[notedTopic{t.Source, t.SourceID}]
}

// noter returns nil for a topic that has no quota, or no room.
func (n *notedOffsets) noter(t *policy.Topic) wire.OffsetsNoter {
	if !t.Virtual.Quota(policy.Consume).Limits() {
		return nil
	}
	if found := n.find(t); found != nil {
		return found
	}
	if len(n.topics) == maxNotedOffsets {
		return nil
	}
	if n.topics == nil {
		n.topics = map[notedTopic]*topicOffsets{}
	}
	added := &topicOffsets{all: n, partitions: map[int32]wire.Offsets{}}
	n.topics[notedTopic{t.Source, t.SourceID}] = added
	return added
}

// NoteOffsets implements [wire.OffsetsNoter].
func (t *topicOffsets) NoteOffsets(partition int32, offsets wire.Offsets) {
	before := len(t.partitions)
	t.partitions[partition] = offsets
	if len(t.partitions) == before {
		return
	}
	if t.all.partitions == maxNotedOffsets {
		delete(t.partitions, partition)
		return
	}
	t.all.partitions++
}

// of may be called on nil.
func (t *topicOffsets) of(partition int32) wire.Offsets {
	if t != nil {
		if offsets, noted := t.partitions[partition]; noted {
			return offsets
		}
	}
	return unknownOffsets
}
