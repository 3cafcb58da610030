package payload

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// MaxExpanded bounds the uncompressed records of one request or answer, both as they come and as they go on.
	MaxExpanded = 64 << 20
	// MaxAnswerSize is the size at which an answer takes no further batch. With one more it is still below the 100 MB that
	// clients read.
	MaxAnswerSize = 24 << 20
	// A request may grow to maxGrowth times its size and growthAllowance more, since it then waits for the broker.
	maxGrowth, growthAllowance = 4, 2 << 20
)

// Verdict is what became of a partition's records.
type Verdict uint8

// The verdicts. On the consuming side, Waiting and TooLarge come with the batches that went before.
const (
	// Valid records go on as they are, and Converted ones as the part's Output.
	Valid Verdict = iota
	Converted
	// Waiting records need the registry, or the operator.
	Waiting
	// TooLarge records are past MaxExpanded, alone or with those before them.
	TooLarge
	// An Invalid batch has Blamed records. A Malformed one is not a batch, and a Corrupt one fails its checksum.
	Invalid
	Malformed
	Corrupt
	// A Bystander is refused with another batch. No job gives this verdict itself.
	Bystander
)

// Part is one partition's records in a job.
type Part struct {
	Topic     *policy.Topic
	Partition int32
	// Rules are nil while the gateway lacks a secret that they need.
	Rules *Rules

	Verdict Verdict
	Blamed  []Blame
	Counts  Counts
	// LeftFrom is the first offset that a consumer is not sent, unless the verdict is Converted.
	LeftFrom int64

	// withheldFor is the reason for the last record that was withheld.
	withheldFor string
	// awaited is the time from which a view could change the verdict, or is zero.
	awaited       time.Time
	place         int
	input, output span
}

type span struct{ start, end int }

// Blame is a bad record, by its index in its batch.
type Blame struct {
	Index int
	Err   error
}

// Counts are what was done to records that still went on.
type Counts struct{ DroppedFields, Unencoded, Withheld int }

// Job converts the records of one request or answer. It has its own copy of them, so any one goroutine can run it.
type Job struct {
	// Since is a time by which the records had been written. It is set before the job is run.
	Since time.Time

	direction     policy.Access
	lag           time.Duration
	parts         []Part
	input, output []byte
}

var jobs = sync.Pool{New: func() any { return new(Job) }}

// NewJob returns a job with no parts.
func NewJob(direction policy.Access) *Job {
	j := jobs.Get().(*Job)
	j.direction = direction
	return j
}

// Free ends the use of the job and of all that it has returned.
func (j *Job) Free() {
	clear(j.parts)
	*j = (Job{parts: j.parts[:0], input: j.input[:0], output: j.output[:0]})
	if cap(j.input)+cap(j.output) <= largestKept {
		jobs.Put(j)
	}
}

// Add adds a part, and returns the size bytes into which the caller copies its records. Places never fall.
func (j *Job) Add(place int, partition int32, topic *policy.Topic, rules *Rules, size int) []byte {
	start := len(j.input)
	j.input = slices.Grow(j.input, size)[:start+size]
	j.parts = append(j.parts, Part{place: place, Topic: topic, Partition: partition, Rules: rules, input: span{start, start + size}})
	return j.input[start:]
}

// Parts lists the parts in the order in which they were added. A nil job has none.
func (j *Job) Parts() []Part {
	if j == nil {
		return nil
	}
	return j.parts
}

// At lists the parts that were added at one place.
func (j *Job) At(place int) []Part {
	before := func(place int) int {
		n, _ := slices.BinarySearchFunc(j.Parts(), place, func(p Part, place int) int { return cmp.Compare(p.place, place) })
		return n
	}
	return j.Parts()[before(place):before(place+1)]
}

// OutputSize counts the bytes of all parts' Output.
func (j *Job) OutputSize() int {
	if j == nil {
		return 0
	}
	return len(j.output)
}

// Input is a part's records as they came.
func (j *Job) Input(p *Part) []byte { return j.input[p.input.start:p.input.end] }

// Output is a part's converted records. It is never nil.
func (j *Job) Output(p *Part) []byte { return notNull(j.output[p.output.start:p.output.end]) }

// Run gives each part its verdict. It can be called again when the registry has been asked.
func (j *Job) Run() { j.run(MaxExpanded) }

// RunWithin is Run for a goroutine that has others waiting. It stops and reports false if the records, uncompressed, are
// larger than limit, and says how much of that it has used.
func (j *Job) RunWithin(limit int) (used int, finished bool) {
	if len(j.input) > limit {
		return 0, false
	}
	return j.run(limit), !slices.ContainsFunc(j.parts, func(p Part) bool { return p.Verdict == TooLarge })
}

func (j *Job) run(limit int) (used int) {
	w := workspaces.Get().(*workspace)
	defer w.release()
	w.job, w.limit, w.used, j.output = j, limit, 0, j.output[:0]
	for i := range j.parts {
		p := &j.parts[i]
		p.Verdict, p.Blamed, p.awaited, p.Counts, p.output.start = Valid, nil, time.Time{}, Counts{}, len(j.output)
		w.view, w.since = p.Rules.view(), j.Since
		if w.view != nil {
			j.lag = max(j.lag, w.view.Lag)
		}
		if j.direction == policy.Produce {
			w.produce(p, j.Input(p))
		} else {
			w.consume(p, j.Input(p))
		}
		w.finishBatch()
		p.output.end = len(j.output)
	}
	return w.used
}
