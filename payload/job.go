package payload

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// MaxExpanded limits the uncompressed size of the records in one request or answer, both before and after conversion.
	MaxExpanded = 64 << 20
	// MaxAnswerSize is the size at which no further batch is added to an answer. Even with its last batch, the answer stays
	// below the 100 MB that clients accept.
	MaxAnswerSize = 24 << 20
	// Encoding may grow a request to maxGrowth times its size plus growthAllowance. The limit exists because the result stays in
	// memory while it waits for the broker.
	maxGrowth, growthAllowance = 4, 2 << 20
)

// Verdict is the outcome for one partition's records.
type Verdict uint8

// The verdicts. For a consumer, a part that is Waiting or TooLarge still has output: the batches before the one that stopped it.
const (
	// Valid records are forwarded unchanged. For Converted records, the part's Output is forwarded.
	Valid Verdict = iota
	Converted
	// Waiting records need a refresh of the registry, or a fix by the operator.
	Waiting
	// TooLarge records exceed MaxExpanded, alone or together with those before them.
	TooLarge
	// An Invalid batch has bad records, which the part lists. Malformed bytes are not a batch. A Corrupt batch fails its
	// checksum.
	Invalid
	Malformed
	Corrupt
	// RejectedWithOthers is for a good batch that is rejected because another batch is. Only callers give this verdict.
	RejectedWithOthers
)

// Part is one partition's records in a job.
type Part struct {
	Topic     *policy.Topic
	Partition int32
	// Rules is nil while the gateway lacks a secret that the rules need.
	Rules *Rules

	Verdict      Verdict
	RecordErrors []RecordError
	Counts       Counts
	// FirstUnsentOffset is the first offset that is not sent to the consumer. It has no meaning if the verdict is Converted.
	FirstUnsentOffset int64

	// withheldFor is the reason for the last record that was withheld.
	withheldFor string
	// neededViewTime is zero, or says that a view from that time or later could change the verdict.
	neededViewTime time.Time
	position       int
	input, output  span
}

type span struct{ start, end int }

// RecordError says what is wrong with the record at Index in its batch.
type RecordError struct {
	Index int
	Err   error
}

// Counts says how many fields were dropped, and how many records were stored unencoded or withheld.
type Counts struct{ DroppedFields, Unencoded, Withheld int }

// Job converts the records of one request or answer. It has its own copy of them, so any one goroutine can run it.
type Job struct {
	// Since is a time by which the records had been written. The caller sets it before running the job.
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

// Free returns the job to a pool. Neither the job nor anything that it has returned may be used afterwards.
func (j *Job) Free() {
	clear(j.parts)
	*j = Job{parts: j.parts[:0], input: j.input[:0], output: j.output[:0]}
	if cap(j.input)+cap(j.output) <= maxPooledBytes {
		jobs.Put(j)
	}
}

// Add adds a part, and returns a buffer of size bytes into which the caller copies its records. The position is the caller's key
// for [Job.At], and must not be less than that of the previous part.
func (j *Job) Add(position int, partition int32, topic *policy.Topic, rules *Rules, size int) []byte {
	start := len(j.input)
	j.input = slices.Grow(j.input, size)[:start+size]
	j.parts = append(j.parts, Part{position: position, Topic: topic, Partition: partition, Rules: rules, input: span{start, start + size}})
	return j.input[start:]
}

// Parts lists the parts in the order in which they were added. A nil job has none.
func (j *Job) Parts() []Part {
	if j == nil {
		return nil
	}
	return j.parts
}

// At lists the parts that were added with the given position.
func (j *Job) At(position int) []Part {
	before := func(position int) int {
		n, _ := slices.BinarySearchFunc(j.Parts(), position, func(p Part, position int) int { return cmp.Compare(p.position, position) })
		return n
	}
	return j.Parts()[before(position):before(position+1)]
}

// OutputSize counts the bytes of all parts' Output.
func (j *Job) OutputSize() int {
	if j == nil {
		return 0
	}
	return len(j.output)
}

// Input returns a part's original records.
func (j *Job) Input(p *Part) []byte { return j.input[p.input.start:p.input.end] }

// Output is a part's converted records. It is never nil.
func (j *Job) Output(p *Part) []byte { return notNull(j.output[p.output.start:p.output.end]) }

// Run gives each part its verdict. It can be called again after a refresh of the registry.
func (j *Job) Run() { j.run(MaxExpanded) }

// RunWithin is Run for a goroutine that must not be busy for long. It stops and reports false if the uncompressed records are
// larger than limit. It also returns how much of the limit it used.
func (j *Job) RunWithin(limit int) (used int, finished bool) {
	if len(j.input) > limit {
		return 0, false
	}
	used = j.run(limit)
	return used, !slices.ContainsFunc(j.parts, func(p Part) bool { return p.Verdict == TooLarge })
}

func (j *Job) run(limit int) (used int) {
	w := workspaces.Get().(*workspace)
	defer w.release()
	w.job = j
	w.limit, w.used = limit, 0
	j.output = j.output[:0]
	for i := range j.parts {
		j.runPart(w, &j.parts[i])
	}
	return w.used
}

func (j *Job) runPart(w *workspace, p *Part) {
	p.clearResult()
	w.view = p.Rules.view()
	w.writtenBy = j.Since
	if w.view != nil {
		j.lag = max(j.lag, w.view.Lag)
	}
	p.output.start = len(j.output)
	if j.direction == policy.Produce {
		w.produce(p, j.Input(p))
	} else {
		w.consume(p, j.Input(p))
	}
	w.finishBatch()
	p.output.end = len(j.output)
}

// clearResult discards the result of an earlier run.
func (p *Part) clearResult() {
	p.Verdict = Valid
	p.RecordErrors = nil
	p.Counts = Counts{}
	p.neededViewTime = time.Time{}
}
