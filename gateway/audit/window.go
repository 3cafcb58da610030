package audit

import (
	"net/netip"
	"slices"
	"time"
)

// The bounds on one window. Each kind of event has its own, so that a flood of one hides no other.
const (
	windowLength = 10 * time.Second
	// Events with the same subject and address get a line each up to maxLinesPerSource, and those of one kind up to
	// maxLinesPerKind. The rest are only counted.
	maxLinesPerSource = 10
	maxLinesPerKind   = 500
	// Past maxCountersPerKind, the events of further addresses are counted together.
	maxCountersPerKind = 1000
)

// window decides which events get a line of their own, and counts the others.
type window struct {
	began    time.Time
	kinds    map[string]*kindUsage
	counters map[source]*counter
}

type kindUsage struct{ lines, counters int }

type source struct {
	Subject
	address netip.Addr
}

type counter struct {
	lines       int
	suppressed  int64
	first, last time.Time
}

func newWindow(now time.Time) *window {
	return &window{began: now, kinds: map[string]*kindUsage{}, counters: map[source]*counter{}}
}

// admit reports whether the event gets a line. If not, it will be in a summary.
func (w *window) admit(e *Entry, now time.Time) bool {
	kind := w.kinds[e.Event]
	if kind == nil {
		kind = &kindUsage{}
		w.kinds[e.Event] = kind
	}
	from := source{e.Subject, e.From.Addr().Unmap()}
	if w.counters[from] == nil && kind.counters >= maxCountersPerKind {
		from.address = netip.Addr{}
	}
	t := w.counters[from]
	if t == nil {
		t = &counter{}
		w.counters[from] = t
		kind.counters++
	}
	if kind.lines < maxLinesPerKind && (t.lines < maxLinesPerSource || e.Change != nil) {
		kind.lines++
		t.lines++
		return true
	}
	t.suppressed++
	if t.suppressed == 1 {
		t.first = now
	}
	t.last = now
	return false
}

func (w *window) summaries() (lines []line) {
	for from, t := range w.counters {
		if t.suppressed > 0 {
			lines = append(lines, line{Time: timestamp(t.last), Subject: from.Subject, Address: from.address, Count: t.suppressed, Since: timestamp(t.first)})
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return time.Time(a.Time).Compare(time.Time(b.Time)) })
	return lines
}
