package filter

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/schema"
)

const (
	// MaxInline is how many bytes of records a turn converts by itself. Below it, another goroutine would cost more than it
	// spares the worker's other connections.
	MaxInline = 32 << 10
	// RegistryPatience is how long records wait for a registry that was well when last asked, beyond its replicas' lag.
	RegistryPatience = 3 * time.Second
	// stuckPause keeps a consumer that can be shown nothing from fetching the same records as fast as it can.
	stuckPause = 250 * time.Millisecond
	// conversionTimeout is the request timeout of Kafka's own client.
	conversionTimeout = 30 * time.Second
)

var errNoConverter = because("conversion", "the gateway has more records to convert than it can")

// conversion takes an exchange's job through its steps.
type conversion struct {
	step conversionStep
	// deadline ends the wait for registries.
	deadline time.Time
	task     *task
}

type conversionStep uint8

const (
	converted conversionStep = iota // or there is no job
	toRun
	running
	ran
	asking
	asked
	pausing
)

// task is a job on its way to another goroutine. It lets go of the job if the connection closes first.
type task struct {
	job      atomic.Pointer[schema.Job]
	finished atomic.Bool
}

func (t *task) cancel() {
	if t != nil {
		t.job.Store(nil)
	}
}

// startConversion follows apis.ErrNeedsConversion.
func (c *Conn) startConversion(e *entry) {
	e.conversion = conversion{step: toRun}
	e.Job.Since = c.now
}

// convert reports whether e's job is done. If not, it has started h, and is called again when that ends.
func (c *Conn) convert(e *entry, h *hold) (done bool, err error) {
	for v := &e.conversion; !h.active(); {
		switch v.step {
		case converted:
			return true, nil
		case toRun:
			err = c.runJob(e, h)
		case running:
			if v.step = ran; !v.task.finished.Load() {
				err = errNoConverter
			}
		case ran:
			v.step, v.deadline = asking, e.Job.Since.Add(e.patience())
		case asking:
			v.step = asked
			c.askRegistries(e, h)
		case asked:
			c.awaitRegistries(e, h)
		case pausing:
			v.step = converted
			if until := e.Job.Since.Add(stuckPause); e.showsNothing() && c.now.Before(until) {
				*h = hold{until: until}
			}
			e.RefuseTogether()
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (c *Conn) runJob(e *entry, h *hold) error {
	used, finished := e.Job.RunWithin(MaxInline - c.inlined)
	if c.inlined = min(c.inlined+used, MaxInline); finished {
		e.conversion.step = ran
		return nil
	}
	t, wake := &task{}, h.start(c.now.Add(conversionTimeout), nil, c.wake)
	t.job.Store(e.Job)
	e.conversion.step, e.conversion.task = running, t
	if !c.gateway.Convert(c.usage.account.Subscription, func() {
		defer wake()
		if job := t.job.Load(); job != nil {
			job.Run()
			t.finished.Store(true)
		}
	}) {
		return errNoConverter
	}
	return nil
}

func (e *entry) showsNothing() bool { return e.Fetches() && !e.Busy && e.Job.Stuck() }

// patience is how long e may wait for registries. A Fetch hardly does, since its consumer asks again for what was left
// out, and has other partitions. A producer's retry would start the wait afresh, and a share group's costs a delivery.
func (e *entry) patience() time.Duration {
	switch {
	case e.Header.Key != kmsg.Fetch.Int16():
		return RegistryPatience + e.Job.Lag()
	case e.showsNothing():
		return stuckPause
	}
	return 0
}

// askRegistries asks for the refreshes that are due, and starts h if one is worth waiting for.
func (c *Conn) askRegistries(e *entry, h *hold) {
	sources := e.Job.Due(c.now)
	if len(sources) == 0 {
		return
	}
	var pending atomic.Int32
	answered, worthIt := h.start(e.conversion.deadline, nil, c.wake), false
	refreshed := func() {
		if pending.Add(-1) == 0 {
			answered()
		}
	}
	pending.Add(1)
	for _, source := range sources {
		if source.Fault() != nil {
			source.Refresh(c.usage.account.Subscription, func() {})
			continue
		}
		pending.Add(1)
		accepted := source.Refresh(c.usage.account.Subscription, refreshed)
		if accepted {
			worthIt = true
		} else {
			pending.Add(-1)
		}
	}
	if worthIt && c.now.Before(e.conversion.deadline) {
		refreshed()
	} else {
		*h = hold{}
	}
}

// awaitRegistries runs the job again if a refresh has come, and otherwise waits until it may ask for the next.
func (c *Conn) awaitRegistries(e *entry, h *hold) {
	v := &e.conversion
	next, found := e.Job.NextDue()
	if !next.After(c.now) {
		next = c.now.Add(stuckPause) // the refresh was refused
	}
	switch {
	case e.Job.Answered():
		v.step = toRun
	case found && next.Before(v.deadline):
		v.step, *h = asking, hold{until: next}
	default:
		v.step = pausing
	}
}

// waitingOutput is the size of the converted records that e keeps while it waits for a registry. A nil entry has none.
func (e *entry) waitingOutput() int {
	if e == nil || e.conversion.step != asking && e.conversion.step != asked {
		return 0
	}
	return e.Job.OutputSize()
}

// cancelConversions spares the converters the work of a connection that no longer needs it.
func (c *Conn) cancelConversions() {
	for _, e := range []*entry{c.intake.current, c.queue.head} {
		if e != nil {
			e.conversion.task.cancel()
		}
	}
}
