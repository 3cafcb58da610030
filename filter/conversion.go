package filter

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/payload"
)

const (
	// RegistryTimeout is how long records wait for a registry that was healthy when last asked, beyond its replicas' lag.
	RegistryTimeout = 3 * time.Second
	// stuckPause keeps a consumer that can be shown nothing from fetching the same records as fast as it can.
	stuckPause = 250 * time.Millisecond
)

// conversion takes an exchange's job through its steps.
type conversion struct {
	step conversionStep
	// deadline ends the wait for registries.
	deadline time.Time
	task     *task[payload.Job]
}

type conversionStep uint8

const (
	converted conversionStep = iota // or there is no job
	toRun
	running
	toRefresh
	refreshing
	toFinish
)

func (e *entry) startConversion(now time.Time) {
	e.conversion = conversion{step: toRun}
	e.Job.Since = now
}

// convert works on e's job until that is done or has to wait.
func (o *offloader) convert(e *entry) (w waiting, err error) {
	for v := &e.conversion; v.step != converted && err == nil && !w.Pending(); {
		switch v.step {
		case toRun:
			w, err = o.runJob(e)
		case running:
			if !v.task.finished.Load() {
				return waiting{}, errNoConverter
			}
			e.endRun()
		case toRefresh:
			v.step = refreshing
			w = o.refreshRegistries(e)
		case refreshing:
			w = o.afterRefresh(e)
		case toFinish:
			w = o.finishJob(e)
		}
	}
	return w, err
}

func (o *offloader) runJob(e *entry) (w waiting, err error) {
	used, finished := e.Job.RunWithin(o.inlineRoom())
	o.countInline(used)
	if finished {
		e.endRun()
		return waiting{}, nil
	}
	e.conversion.step = running
	e.conversion.task, w, err = submit(o, wait.Conversion, e.Job, (*payload.Job).Run)
	return w, err
}

func (e *entry) endRun() {
	e.conversion.step, e.conversion.deadline = toRefresh, e.Job.Since.Add(e.registryTimeout())
}

func (e *entry) showsNothing() bool { return e.Fetches() && !e.HasPlainRecords && e.Job.Stuck() }

// registryTimeout is how long e may wait for registries. A Fetch hardly does, since its consumer asks again for what was left
// out, and has other partitions. A producer's retry would start the wait afresh, and a share group's costs a delivery.
func (e *entry) registryTimeout() time.Duration {
	switch {
	case e.Header.Key != kmsg.Fetch.Int16():
		return RegistryTimeout + e.Job.Lag()
	case e.showsNothing():
		return stuckPause
	}
	return 0
}

// refreshRegistries asks for the refreshes that are due, and returns a wait if any of them may arrive in time.
func (o *offloader) refreshRegistries(e *entry) waiting {
	sources := e.Job.DueForRefresh(o.now)
	if len(sources) == 0 {
		return waiting{}
	}
	w, signal := waitForSignal(wait.Registry, e.conversion.deadline, o.wake)
	var unfinished atomic.Int32
	finishOne := func() {
		if unfinished.Add(-1) == 0 {
			signal()
		}
	}
	unfinished.Add(1) // until all have been asked for
	started := 0
	for _, source := range sources {
		if source.Err() != nil {
			source.Refresh(o.subscription, func() {})
			continue
		}
		unfinished.Add(1)
		accepted := source.Refresh(o.subscription, finishOne)
		if accepted {
			started++
		} else {
			unfinished.Add(-1)
		}
	}
	if started == 0 || !o.now.Before(e.conversion.deadline) {
		return waiting{}
	}
	finishOne()
	return w
}

// afterRefresh runs the job again if a refresh has come, and otherwise waits until it may ask for the next.
func (o *offloader) afterRefresh(e *entry) waiting {
	v := &e.conversion
	next, found := e.Job.NextRefresh()
	if !next.After(o.now) {
		next = o.now.Add(stuckPause) // the refresh was refused
	}
	switch {
	case e.Job.Refreshed():
		v.step = toRun
	case found && next.Before(v.deadline):
		v.step = toRefresh
		return waitUntil(wait.Registry, next)
	default:
		v.step = toFinish
	}
	return waiting{}
}

func (o *offloader) finishJob(e *entry) (w waiting) {
	e.conversion.step = converted
	if until := e.Job.Since.Add(stuckPause); e.showsNothing() && o.now.Before(until) {
		w = waitUntil(wait.Registry, until)
	}
	e.RefuseTogether()
	return w
}

// waitingOutput is the size of the converted records that e keeps while it waits for a registry. A nil entry has none.
func (e *entry) waitingOutput() int {
	if e == nil || e.conversion.step != toRefresh && e.conversion.step != refreshing {
		return 0
	}
	return e.Job.OutputSize()
}
