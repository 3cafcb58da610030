package payload

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/policy"
)

const (
	// maxTrackedPartitions applies to one virtual topic. Evicting a partition only makes its consumers wait for another refresh.
	maxTrackedPartitions = 1 << 14
	// Fetches add at most one end offset to a partition in each minEndInterval. Of those older than maxEndAge, one is kept.
	minEndInterval, maxEndAge = 250 * time.Millisecond, policy.MaxReplicationLag + 5*time.Second
)

// Partition identifies a partition of a source topic. It includes the topic ID, because offsets start again when a topic is
// recreated.
type Partition struct {
	Topic   string
	TopicID policy.TopicID
	Index   int32
}

// End is a partition's end offset at a point in time: every batch below Offset had been written by At.
type End struct {
	At     time.Time
	Offset int64
	// LeaderEpoch distinguishes those batches from any that reuse their offsets after a truncation.
	LeaderEpoch int32
}

// EndReader asks a cluster for the end offsets of a topic's partitions, and later calls found for each. It does not block, and
// it may skip the request.
type EndReader func(topic string, found func(Partition, End))

// endOffsets remembers the end offsets of partitions at various times, which tells how old a fetched batch is at least. One
// refresh of the registry then decides all the unknown schema IDs below an end offset. If each fetch needed its own refresh, a
// producer that writes invented IDs could slow down every consumer.
type endOffsets struct {
	mutex sync.Mutex
	known map[Partition][]End // in the order in which they were added
}

func (p *Part) source() Partition { return Partition{p.Topic.Source, p.Topic.SourceID, p.Partition} }

func leaderEpoch(batch records.Batch) int32 {
	return int32(binary.BigEndian.Uint32(batch[records.PrefixSize:]))
}

// writtenBy returns the earliest time by which a batch is known to have been written. That is fetched at the latest.
func (e *endOffsets) writtenBy(partition Partition, batch records.Batch, fetched time.Time) time.Time {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	earliest := fetched
	for _, end := range e.known[partition] {
		if batch.BaseOffset() < end.Offset && leaderEpoch(batch) <= end.LeaderEpoch && end.At.Before(earliest) {
			earliest = end.At
		}
	}
	return earliest
}

// addFetched derives an end offset from a partition's fetched batches, which needs no call to the cluster.
func (e *endOffsets) addFetched(partition Partition, batches []byte, at time.Time) {
	end := End{At: at}
	for batch, rest, whole := records.Cut(batches); whole; batch, rest, whole = records.Cut(rest) {
		if batch.Current() {
			end.Offset, end.LeaderEpoch = batch.BaseOffset()+1, leaderEpoch(batch)
		}
	}
	e.addAfter(minEndInterval, partition, end)
}

func (e *endOffsets) add(partition Partition, end End) { e.addAfter(0, partition, end) }

// addAfter records an end offset, unless it adds no information or follows the previous one by less than gap.
func (e *endOffsets) addAfter(gap time.Duration, partition Partition, end End) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	known := e.known[partition]
	if n := len(known); n > 0 && (end.At.Sub(known[n-1].At) < gap || known[n-1].covers(end)) {
		return
	}
	for len(known) > 1 && end.At.Sub(known[1].At) > maxEndAge {
		known = slices.Delete(known, 0, 1)
	}
	if e.known == nil || len(known) == 0 && len(e.known) == maxTrackedPartitions {
		e.known = map[Partition][]End{}
	}
	e.known[partition] = append(known, end)
}

func (e End) covers(other End) bool {
	return other.Offset <= e.Offset && other.LeaderEpoch <= e.LeaderEpoch
}
