package gateway

import (
	"log/slog"
	"slices"
	"sync"
)

// maxWaitingConversions is for one subscription. A connection has at most two.
const maxWaitingConversions = 1 << 15

// converters runs the jobs that are too heavy for Envoy's workers. Subscriptions take turns, and one can occupy only half
// of the goroutines, so its heaviest batches keep no other's waiting.
type converters struct {
	log   *slog.Logger
	share int

	mutex   sync.Mutex
	running int
	lines   map[string]*jobLine
	// turns lists the lines that have a job waiting, the longest unserved first.
	turns []*jobLine
}

// jobLine is one subscription's jobs.
type jobLine struct {
	subscription string
	waiting      []func()
	running      int
}

func converterCount(workers int) int { return 2 * max(2, workers) }

func newConverters(log *slog.Logger, workers int) *converters {
	return &converters{log: log, share: converterCount(workers) / 2, lines: map[string]*jobLine{}}
}

func (c *converters) submit(subscription string, job func()) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	line := c.lines[subscription]
	switch {
	case line == nil:
		line = &jobLine{subscription: subscription}
		c.lines[subscription] = line
	case len(line.waiting) >= maxWaitingConversions:
		return false
	}
	if line.waiting = append(line.waiting, job); len(line.waiting) == 1 {
		c.turns = append(c.turns, line)
	}
	if line, job := c.next(); job != nil {
		go c.work(line, job)
	}
	return true
}

// next takes the job whose turn it is, if there is room for one. The caller holds the mutex.
func (c *converters) next() (*jobLine, func()) {
	i := slices.IndexFunc(c.turns, func(line *jobLine) bool { return line.running < c.share })
	if i < 0 || c.running == 2*c.share {
		return nil, nil
	}
	line := c.turns[i]
	job := line.waiting[0]
	line.waiting[0], line.waiting = nil, line.waiting[1:]
	if c.turns = slices.Delete(c.turns, i, i+1); len(line.waiting) > 0 {
		c.turns = append(c.turns, line)
	}
	line.running++
	c.running++
	return line, job
}

func (c *converters) work(line *jobLine, job func()) {
	for job != nil {
		contain(c.log, job)
		c.mutex.Lock()
		c.running--
		if line.running--; line.running == 0 && len(line.waiting) == 0 {
			delete(c.lines, line.subscription)
		}
		line, job = c.next()
		c.mutex.Unlock()
	}
}
