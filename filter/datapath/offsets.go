package datapath

import (
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// maxCachedOffsets bounds the topics, and the partitions, whose offsets one connection keeps.
const maxCachedOffsets = 1024

var unknownOffsets = wire.Offsets{HighWatermark: -1, LastStable: -1, LogStart: -1}

// offsetCache is what the broker last said of the partitions that are under a quota. A throttled Fetch repeats it,
// since some clients need its partitions listed, and librdkafka takes whatever offsets they have for the log's ends.
type offsetCache struct {
	topics     map[sourceTopic]*topicOffsets
	partitions int
}

// sourceTopic tells a topic from an earlier one of its name.
type sourceTopic struct {
	name string
	id   policy.TopicID
}

type topicOffsets struct {
	cache      *offsetCache
	partitions map[int32]wire.Offsets
}

// find returns nil for a topic of which nothing is known.
func (c *offsetCache) find(r *route) *topicOffsets {
	if r.offsets == nil {
		r.offsets = c.topics[sourceTopic{r.Source, r.SourceID}]
	}
	return r.offsets
}

// findOrAdd returns nil if the cache is full.
func (c *offsetCache) findOrAdd(r *route) *topicOffsets {
	if c.find(r) != nil || len(c.topics) == maxCachedOffsets {
		return r.offsets
	}
	if c.topics == nil {
		c.topics = map[sourceTopic]*topicOffsets{}
	}
	r.offsets = &topicOffsets{cache: c, partitions: map[int32]wire.Offsets{}}
	c.topics[sourceTopic{r.Source, r.SourceID}] = r.offsets
	return r.offsets
}

func (t *topicOffsets) note(partition int32, offsets wire.Offsets) {
	before := len(t.partitions)
	t.partitions[partition] = offsets
	switch {
	case len(t.partitions) == before:
	case t.cache.partitions == maxCachedOffsets:
		delete(t.partitions, partition)
	default:
		t.cache.partitions++
	}
}

// of may be called on nil.
func (t *topicOffsets) of(partition int32) wire.Offsets {
	if t != nil {
		if offsets, known := t.partitions[partition]; known {
			return offsets
		}
	}
	return unknownOffsets
}
