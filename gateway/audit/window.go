package audit

import (
	"net/netip"
	"slices"
	"time"
)

// The bounds on one window. Each kind of event has its own, so that a flood of one hides no other.
const (
	windowLength = 10 * time.Second
	// linesAlike events with one subject and address get a line each, up to linesOfAKind in all. The rest are counted.
	linesAlike   = 10
	linesOfAKind = 500
	// Past talliesOfAKind, the events of further addresses are counted together.
	talliesOfAKind = 1000
)

// window decides which events get a line of their own, and counts the others.
type window struct {
	began   time.Time
	kinds   map[string]*spent
	tallies map[source]*tally
}

type spent struct{ lines, tallies int }

type source struct {
	Subject
	address netip.Addr
}

type tally struct {
	lines       int
	counted     int64
	first, last time.Time
}

func newWindow(now time.Time) *window {
	return &window{began: now, kinds: map[string]*spent{}, tallies: map[source]*tally{}}
}

// admit reports whether the event gets a line. If not, it will be in a summary.
func (w *window) admit(e *Entry, now time.Time) bool {
	kind := w.kinds[e.Event]
	if kind == nil {
		kind = &spent{}
		w.kinds[e.Event] = kind
	}
	from := source{e.Subject, e.From.Addr().Unmap()}
	if w.tallies[from] == nil && kind.tallies >= talliesOfAKind {
		from.address = netip.Addr{}
	}
	t := w.tallies[from]
	if t == nil {
		t = &tally{}
		w.tallies[from] = t
		kind.tallies++
	}
	if kind.lines < linesOfAKind && (t.lines < linesAlike || e.Change != nil) {
		kind.lines++
		t.lines++
		return true
	}
	t.counted++
	if t.counted == 1 {
		t.first = now
	}
	t.last = now
	return false
}

func (w *window) summaries() (lines []line) {
	for from, t := range w.tallies {
		if t.counted > 0 {
			lines = append(lines, line{Time: moment(t.last), Subject: from.Subject, Address: from.address, Count: t.counted, Since: moment(t.first)})
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return time.Time(a.Time).Compare(time.Time(b.Time)) })
	return lines
}
