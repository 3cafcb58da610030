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

// fairQueue runs the jobs that are too heavy for Envoy's workers. It serves their owners round robin. When it is full it
// rejects only the owners that already have their equal share of it, so one owner cannot starve another.
type fairQueue[Owner comparable] struct {
	goroutines, perOwner, maxWaiting int

	mutex            sync.Mutex
	running, waiting int
	queues           map[Owner]*ownerQueue[Owner]
	// ready lists the queues that have a job waiting, in round-robin order.
	ready []*ownerQueue[Owner]
}

// ownerQueue is one owner's jobs.
type ownerQueue[Owner comparable] struct {
	owner   Owner
	waiting []func()
	running int
}

func converterCount(workers int) int { return 2 * max(2, workers) }

// newConverters lets one subscription use only half of the goroutines, so that its batches do not delay the others.
func newConverters(workers int) *fairQueue[string] {
	return newFairQueue[string](converterCount(workers), converterCount(workers)/2, maxWaitingConversions)
}

func hasherCount(workers int) int { return max(1, workers/2) }

// newHashers checks passwords and tokens. The owner is the address, because the client has not authenticated yet.
func newHashers(workers int) *fairQueue[clientip.Address] {
	return newFairQueue[clientip.Address](hasherCount(workers), hasherCount(workers), maxWaitingHashes)
}

func newFairQueue[Owner comparable](goroutines, perOwner, maxWaiting int) *fairQueue[Owner] {
	return &fairQueue[Owner]{goroutines: goroutines, perOwner: perOwner, maxWaiting: maxWaiting, queues: map[Owner]*ownerQueue[Owner]{}}
}

func (q *fairQueue[Owner]) submit(owner Owner, job func()) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	queue := q.queues[owner]
	switch {
	case queue == nil:
		queue = &ownerQueue[Owner]{owner: owner}
		q.queues[owner] = queue
	case q.waiting >= q.maxWaiting && len(queue.waiting)*len(q.queues) >= q.maxWaiting:
		return false
	}
	queue.waiting = append(queue.waiting, job)
	q.waiting++
	if len(queue.waiting) == 1 {
		q.ready = append(q.ready, queue)
	}
	nextQueue, nextJob := q.next()
	if nextJob != nil {
		safe.Go(func() { q.work(nextQueue, nextJob) })
	}
	return true
}

// next takes the next job in round-robin order, if a goroutine is free for it. The caller holds the mutex.
func (q *fairQueue[Owner]) next() (*ownerQueue[Owner], func()) {
	if q.running == q.goroutines {
		return nil, nil
	}
	i := slices.IndexFunc(q.ready, func(queue *ownerQueue[Owner]) bool { return queue.running < q.perOwner })
	if i < 0 {
		return nil, nil
	}
	queue := q.ready[i]
	job := queue.waiting[0]
	queue.waiting[0] = nil
	queue.waiting = queue.waiting[1:]
	q.ready = slices.Delete(q.ready, i, i+1)
	if len(queue.waiting) > 0 {
		q.ready = append(q.ready, queue)
	}
	queue.running++
	q.running++
	q.waiting--
	return queue, job
}

func (q *fairQueue[Owner]) work(queue *ownerQueue[Owner], job func()) {
	for job != nil {
		safe.Do(job)
		queue, job = q.finish(queue)
	}
}

// finish ends one of a queue's jobs, and takes the next job from any queue.
func (q *fairQueue[Owner]) finish(queue *ownerQueue[Owner]) (*ownerQueue[Owner], func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.running--
	queue.running--
	if queue.running == 0 && len(queue.waiting) == 0 {
		delete(q.queues, queue.owner)
	}
	return q.next()
}
