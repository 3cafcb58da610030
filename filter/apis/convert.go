package apis

import (
	"errors"

	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// A frame with records that a schema or a redaction applies to is held whole. One rehearsal copies those records into a
// job, which the connection has run. The walk that follows sends the job's output in their place.

// MaxConvertedFetch caps what a Fetch of such a topic asks for, since its answer is held and may grow.
const MaxConvertedFetch = 2 << 20

var (
	// ErrNeedsConversion asks for the same request or answer again once the exchange's Job has been run.
	ErrNeedsConversion error = waitError{wait.For(wait.Conversion)}

	errUnconverted = errors.New("a topic gained a schema while its records were already on their way")
)

// conversion is the state of a walk that concerns a job.
type conversion struct {
	// gathering says that the walk fills the job, and unconverted that it has met records which the job does not have.
	gathering, unconverted bool
	// plainRecords says that it has met records which need no converting.
	plainRecords bool

	// topic is the current one, if it has rules, and place where it starts in the frame.
	topic *policy.Topic
	rules *payload.Rules
	place int
	// part is the current partition's, and parts are those of the topic's other partitions.
	part  *payload.Part
	parts []payload.Part
	room  []byte // for the records that are being gathered
}

// heedConversion keeps the fetch in hand small if t's records are converted.
func (w *walk) heedConversion(t *policy.Topic) {
	if t.Virtual.Converts(policy.Consume) {
		w.ceiling = MaxConvertedFetch
	}
}

// rulesOf follows the policy of this moment, which may be newer than t.
func (s *Session) rulesOf(t *policy.Topic, direction policy.Access) (rules *payload.Rules, converts bool) {
	if !t.Virtual.Converts(direction) {
		return nil, false
	}
	now := s.Current(t, direction)
	if now == nil {
		return nil, true
	}
	return s.Schemas.Rules(now.Virtual, direction), now.Virtual.Converts(direction)
}

// startTopic follows a Topic part that is passed on as t, or with nil one that is not.
func (s *Session) startTopic(w *walk, x *Exchange, t *policy.Topic, partitions int) error {
	w.startCounting(t)
	w.topic, w.part, w.parts = nil, nil, nil
	if t == nil || partitions == 0 || w.Message == wire.FetchRequest || w.Message == wire.ProduceResponse {
		return nil
	}
	rules, converts := s.rulesOf(t, x.direction())
	switch {
	case !converts:
		return nil
	case w.streaming:
		return errUnconverted
	}
	w.topic, w.rules, w.place = t, rules, -w.Left()
	if w.gathering {
		return nil
	}
	w.parts = x.Job.At(w.place)
	if len(w.parts) == 0 || w.parts[0].Rules != rules {
		w.parts, w.unconverted = nil, true
	}
	return nil
}

// convert handles a part that holds no name, of a topic that has rules.
func (s *Session) convert(w *walk, x *Exchange, e *wire.Editor, part *wire.Part) {
	if part.Kind == wire.Partition && len(w.parts) > 0 {
		w.part, w.parts = &w.parts[0], w.parts[1:]
		if !w.rehearsal {
			s.Schemas.Converted(w.part, x.direction())
		}
		if w.Message == wire.FetchResponse {
			s.waiting.note(w.part, x.Job.Output(w.part))
		}
	}
	switch {
	case w.gathering && part.LengthSize > 0:
		w.room = x.Job.Add(w.place, part.Partition, w.topic, w.rules, part.Records)
		e.Drop(part.Size)
	case w.gathering && part.Kind == wire.Records:
		e.Peek(w.room)
		e.Drop(part.Size)
	case w.part == nil || part.EndsTopic:
		w.pass(e, part)
	case w.Message == wire.ProduceRequest && refuses(w.part):
		e.Drop(part.Size)
	case part.Records > 0:
		w.substitute(x.Job, e, part)
	case part.Kind == wire.Records && w.part.Verdict != payload.Valid:
		e.Drop(part.Size)
	default:
		w.pass(e, part)
	}
}

// substitute handles the part that ends in the length of the records. Quotas count those as the client sees them.
func (w *walk) substitute(job *payload.Job, e *wire.Editor, part *wire.Part) {
	output := job.Output(w.part)
	if w.part.Verdict == payload.Valid {
		e.Pass(part.Size)
	} else {
		e.Pass(part.Size - part.LengthSize)
		e.Replace(part.LengthSize, wire.AppendLength(e.Draft(), len(output), w.Flexible()))
		e.Send(output)
	}
	if seen := output; w.counting != nil {
		if w.Message == wire.ProduceRequest {
			seen = job.Input(w.part)
		}
		w.batches.Add(seen)
		w.recordBytes = int64(len(seen))
	}
}

// gather gives x a new job, which rehearse fills.
func (s *Session) gather(x *Exchange, e *wire.Editor, rehearse func() error) error {
	x.startJob()
	if _, err := e.Measure(rehearse); err != nil {
		return err
	}
	return ErrNeedsConversion
}

func (x *Exchange) startJob() {
	if x.Job != nil {
		x.Job.Free()
	}
	x.Job = payload.NewJob(x.direction())
}

// endJob keeps the job's output for as long as e refers to it.
func (x *Exchange) endJob(e *wire.Editor) {
	if x.Job != nil {
		e.FreeLater(x.Job)
		x.Job = nil
	}
}
