package datapath

import (
	"errors"
	"slices"

	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// A frame with records that a schema or a redaction applies to never streams. The first attempt copies those records into
// a job, and waits while the connection has it run. The next attempt patches the job's output into their place.

var errUnconverted = errors.New("a topic gained a schema while its records were already on their way")

// rulesOf follows the present policy, which may be newer than the route.
func (x *Transfer) rulesOf(r *route) (rules *payload.Rules, converts bool) {
	if !r.converts {
		return nil, false
	}
	current := x.Current(r.Topic, r.Direction)
	if current == nil {
		return nil, true
	}
	return x.Schemas.Rules(current.Virtual, r.Direction), current.Virtual.Converts(r.Direction)
}

// findConverted adds to a topic's decision its rules, and the job's parts if those were made under the same rules.
func (x *Transfer) findConverted(t *wire.TopicEntry, d *decision) error {
	if t.Partitions == 0 {
		return nil
	}
	d.rules, d.converts = x.rulesOf(d.route)
	if !d.converts {
		return nil
	}
	if x.stream.active {
		return errUnconverted
	}
	if parts := x.Job.At(t.At); len(parts) > 0 && parts[0].Rules == d.rules {
		d.parts = parts
	}
	return nil
}

// needsConversion reports whether the frame has records that the job lacks.
func (x *Transfer) needsConversion() bool {
	return x.routes.converts && slices.ContainsFunc(x.relay.Scratch.decisions, func(d decision) bool { return d.converts && d.parts == nil })
}

// startConversion makes a new job of all the records that rules apply to, and returns the wait for it.
func (x *Transfer) startConversion(plan *wire.Plan) wait.Wait {
	if x.Job != nil {
		x.Job.Free()
	}
	x.Job, x.HasPlainRecords = payload.NewJob(x.direction()), false
	for i, d := range x.relay.Scratch.decisions {
		for _, p := range plan.Partitions(i) {
			if d.converts {
				plan.CopyTo(x.Job.Add(plan.Topics[i].At, p.Index, d.route.Topic, d.rules, p.Records), p.RecordsAt)
			} else if p.Records > 0 {
				x.HasPlainRecords = true
			}
		}
	}
	return wait.For(wait.Conversion)
}

// patchConverted puts the job's output in the place of the records of the topic at position i.
func (x *Transfer) patchConverted(plan *wire.Plan, i int, parts []payload.Part) {
	patches := &x.relay.Scratch.patches
	for j := range parts {
		switch p, part := &plan.Partitions(i)[j], &parts[j]; {
		case plan.Message == wire.ProduceRequest && isRefused(part):
			patches.Drop(p.At, p.End-p.At)
		case p.Records > 0 && part.Verdict != payload.Valid:
			output, lengthSize := x.Job.Output(part), int(p.LengthSize)
			patches.Replace(p.RecordsAt-lengthSize, lengthSize, wire.AppendLength(patches.Draft(), len(output), plan.Flexible()))
			patches.Substitute(p.RecordsAt, p.Records, output)
		}
	}
}

// countConverted reports a topic's parts, and adds their records to total as the client sees them.
func (x *Transfer) countConverted(total *traffic, d *decision) {
	direction := d.route.Direction
	for i := range d.parts {
		part := &d.parts[i]
		x.Schemas.Converted(part, direction)
		var seen []byte
		switch {
		case direction == policy.Consume:
			seen = x.Job.Output(part)
			if x.share == nil {
				x.relay.waiting.note(part, seen)
			}
		case !isRefused(part):
			seen = x.Job.Input(part)
		}
		x.stream.batches.Add(seen)
		x.stream.recordBytes = len(seen)
		x.stream.endPartition(total, direction)
	}
}

// endJob keeps the job's output for as long as e refers to it.
func (x *Transfer) endJob(e *wire.Editor) {
	if x.Job != nil {
		e.FreeLater(x.Job)
		x.Job = nil
	}
}
