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
	// maxEndedPartitions is for one virtual topic. Forgetting one costs its consumers another wait.
	maxEndedPartitions = 1 << 14
	// Fetches add at most one end to a partition in each endGap, and of those older than oldEnd one is kept.
	endGap, oldEnd = 250 * time.Millisecond, policy.MaxReplicationLag + 5*time.Second
)

// Partition is one of a source topic. It has the topic's id, since a topic that is made again starts its offsets afresh.
type Partition struct {
	Topic   string
	TopicID policy.TopicID
	Index   int32
}

// End says that by a time, a partition had been written up to an offset.
type End struct {
	At     time.Time
	Offset int64
	// LeaderEpoch tells those batches from any that take their offsets after a truncation.
	LeaderEpoch int32
}

// EndReader asks a cluster where a topic's partitions end, and later calls found for each. It does not block, and may do nothing.
type EndReader func(topic string, found func(Partition, End))

// ends remember how far partitions had been written at various times. One refresh of the registry then decides all the
// unknown ids below an end. If each fetch needed its own, whoever writes made-up ids would set every consumer's pace.
type ends struct {
	mutex sync.Mutex
	known map[Partition][]End // in the order in which they were added
}

func (p *Part) source() Partition { return Partition{p.Topic.Source, p.Topic.SourceID, p.Partition} }

func leaderEpoch(batch records.Batch) int32 {
	return int32(binary.BigEndian.Uint32(batch[records.PrefixSize:]))
}

// writtenBy is the earliest time by which a batch is known to have been written, given that it was there at fetched.
func (e *ends) writtenBy(partition Partition, batch records.Batch, fetched time.Time) time.Time {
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

// addFetched takes the end of a partition's fetched batches, which needs no call to the cluster.
func (e *ends) addFetched(partition Partition, batches []byte, at time.Time) {
	end := End{At: at}
	for batch, rest, whole := records.Cut(batches); whole; batch, rest, whole = records.Cut(rest) {
		if batch.Current() {
			end.Offset, end.LeaderEpoch = batch.BaseOffset()+1, leaderEpoch(batch)
		}
	}
	e.addAfter(endGap, partition, end)
}

func (e *ends) add(partition Partition, end End) { e.addAfter(0, partition, end) }

// addAfter leaves out an end that says nothing new, or follows the last by less than gap.
func (e *ends) addAfter(gap time.Duration, partition Partition, end End) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	known := e.known[partition]
	if n := len(known); n > 0 && (end.At.Sub(known[n-1].At) < gap || known[n-1].covers(end)) {
		return
	}
	for len(known) > 1 && end.At.Sub(known[1].At) > oldEnd {
		known = slices.Delete(known, 0, 1)
	}
	if e.known == nil || len(known) == 0 && len(e.known) == maxEndedPartitions {
		e.known = map[Partition][]End{}
	}
	e.known[partition] = append(known, end)
}

func (e End) covers(other End) bool {
	return other.Offset <= e.Offset && other.LeaderEpoch <= e.LeaderEpoch
}
