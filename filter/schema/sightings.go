package schema

import (
	"sync"
	"time"

	"github.com/headgate/headgate/filter/records"
)

// maxSightings is for one virtual topic. Forgetting one costs its consumers another wait.
const maxSightings = 4096

// sightings remember when the batches that had to wait for the registry were first fetched. Any look since then settles
// them. If each fetch needed a look of its own, a registry slower than one fetch's patience would stop the partition for good.
type sightings struct {
	mutex sync.Mutex
	first map[batchKey]sighting
}

// batchKey has the whole header, since other records may come to stand at an offset.
type batchKey struct {
	source    string
	partition int32
	header    [records.HeaderSize]byte
}

// sighting says that by a time, a batch and those after it, up to an offset, had been written.
type sighting struct {
	at     time.Time
	before int64
}

func keyOf(p *Part, batch records.Batch) batchKey {
	key := batchKey{source: p.Topic.Source, partition: p.Partition}
	copy(key.header[:], batch)
	return key
}

// of is zero unless the batch at the head of input has had to wait.
func (s *sightings) of(p *Part, input []byte) sighting {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.first[keyOf(p, input)]
}

// note is given a partition's batches, from the one that has to wait.
func (s *sightings) note(p *Part, waiting []byte, at time.Time) {
	seen, key := sighting{at: at}, keyOf(p, waiting)
	for batch, rest, whole := records.Cut(waiting); whole; batch, rest, whole = records.Cut(rest) {
		seen.before = batch.BaseOffset() + 1
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, known := s.first[key]; known {
		return
	}
	if s.first == nil || len(s.first) == maxSightings {
		s.first = map[batchKey]sighting{}
	}
	s.first[key] = seen
}
