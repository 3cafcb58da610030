package gateway

import (
	"slices"
	"sync"

	"github.com/headgate/headgate/filter/clientip"

	"github.com/headgate/headgate/internal/safe"
)

const (
	// maxWaitingConversions leaves room for many connections, each of which has at most two.
	maxWaitingConversions = 1 << 15
	// maxWaitingHashes is about what one goroutine hashes in a few seconds.
	maxWaitingHashes = 4096
)

// fairQueue runs the jobs that are too heavy for Envoy's workers. Their owners take turns, and a full queue refuses only
// those that have an equal share of it, so no owner's jobs keep another's out.
type fairQueue[Owner comparable] struct {
	goroutines, perOwner, maxWaiting int

	mutex            sync.Mutex
	running, waiting int
	lines            map[Owner]*jobLine[Owner]
	// turns lists the lines that have a job waiting, the longest unserved first.
	turns []*jobLine[Owner]
}

// jobLine is one owner's jobs.
type jobLine[Owner comparable] struct {
	owner   Owner
	waiting []func()
	running int
}

func converterCount(workers int) int { return 2 * max(2, workers) }

// newConverters lets one subscription occupy only half of the goroutines, so its heaviest batches keep no other's waiting.
func newConverters(workers int) *fairQueue[string] {
	return newFairQueue[string](converterCount(workers), converterCount(workers)/2, maxWaitingConversions)
}

func hasherCount(workers int) int { return max(1, workers/2) }

// newHashers checks passwords and tokens, whose addresses are all that is known of their owners.
func newHashers(workers int) *fairQueue[clientip.Address] {
	return newFairQueue[clientip.Address](hasherCount(workers), hasherCount(workers), maxWaitingHashes)
}

func newFairQueue[Owner comparable](goroutines, perOwner, maxWaiting int) *fairQueue[Owner] {
	return &fairQueue[Owner]{goroutines: goroutines, perOwner: perOwner, maxWaiting: maxWaiting, lines: map[Owner]*jobLine[Owner]{}}
}

func (q *fairQueue[Owner]) submit(owner Owner, job func()) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	line := q.lines[owner]
	switch {
	case line == nil:
		line = &jobLine[Owner]{owner: owner}
		q.lines[owner] = line
	case q.waiting >= q.maxWaiting && len(line.waiting)*len(q.lines) >= q.maxWaiting:
		return false
	}
	line.waiting = append(line.waiting, job)
	q.waiting++
	if len(line.waiting) == 1 {
		q.turns = append(q.turns, line)
	}
	nextLine, nextJob := q.next()
	if nextJob != nil {
		safe.Go(func() { q.work(nextLine, nextJob) })
	}
	return true
}

// next takes the job whose turn it is, if there is room for one. The caller holds the mutex.
func (q *fairQueue[Owner]) next() (*jobLine[Owner], func()) {
	if q.running == q.goroutines {
		return nil, nil
	}
	i := slices.IndexFunc(q.turns, func(line *jobLine[Owner]) bool { return line.running < q.perOwner })
	if i < 0 {
		return nil, nil
	}
	line := q.turns[i]
	job := line.waiting[0]
	line.waiting[0], line.waiting = nil, line.waiting[1:]
	q.turns = slices.Delete(q.turns, i, i+1)
	if len(line.waiting) > 0 {
		q.turns = append(q.turns, line)
	}
	line.running++
	q.running++
	q.waiting--
	return line, job
}

func (q *fairQueue[Owner]) work(line *jobLine[Owner], job func()) {
	for job != nil {
		safe.Do(job)
		line, job = q.finish(line)
	}
}

// finish ends one of a line's jobs, and takes the next of any.
func (q *fairQueue[Owner]) finish(line *jobLine[Owner]) (*jobLine[Owner], func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.running--
	line.running--
	if line.running == 0 && len(line.waiting) == 0 {
		delete(q.lines, line.owner)
	}
	return q.next()
}
