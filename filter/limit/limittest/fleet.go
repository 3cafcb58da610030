package limittest

import (
	"container/heap"
	"encoding/binary"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit"
)

// Fleet is a group's gateways, each with the real limits, in simulated time.
type Fleet struct {
	Now      time.Time
	Gateways []*Gateway
	// Ledger is nil while it is down.
	Ledger Ledger
	// Exchanges and Claims count what the ledger has been asked.
	Exchanges, Claims int

	eventQueue eventQueue
}

// Gateway is one of a fleet.
type Gateway struct {
	*limit.Group
	// Dead stops its clients and its exchanges. CutOff fails its exchanges.
	Dead, CutOff bool

	id ledgerproto.GatewayID
}

// NewFleet starts gateways that expect no others, with their exchanges spread evenly in time.
func NewFleet(gateways int, ledger Ledger) *Fleet {
	f := &Fleet{Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Ledger: ledger}
	for i := range gateways {
		f.Add(ledgerproto.Interval * time.Duration(i) / time.Duration(gateways))
	}
	return f
}

// Add starts a gateway, whose first exchange comes after a delay.
func (f *Fleet) Add(delay time.Duration) *Gateway {
	g := &Gateway{Group: limit.NewGroup()}
	f.Gateways = append(f.Gateways, g)
	binary.BigEndian.PutUint64(g.id[:], uint64(len(f.Gateways)))
	g.Ledger.Open(g.id, 1, f.Now)
	f.repeat(delay, func() (time.Duration, bool) {
		if g.Dead {
			return 0, false
		}
		f.exchange(g)
		return ledgerproto.Interval, true
	})
	return g
}

func (f *Fleet) exchange(g *Gateway) {
	if gateways, _ := g.Ledger.Status(); gateways == 0 {
		return
	}
	x := g.Ledger.Prepare(f.Now)
	if f.Ledger != nil && !g.CutOff {
		f.Exchanges++
		f.Claims += len(x.Claims)
		if reply, err := f.Ledger.Exchange(g.id, &x.Request, f.Now); err == nil {
			g.Ledger.Apply(x, reply, f.Now)
			return
		}
	}
	g.Ledger.Fail(x, f.Now)
}

// Run lets time pass.
func (f *Fleet) Run(d time.Duration) {
	end := f.Now.Add(d)
	for len(f.eventQueue) > 0 && f.eventQueue[0].at < end.UnixNano() {
		next := &f.eventQueue[0]
		f.Now = time.Unix(0, next.at)
		if wait, again := next.step(); again {
			next.at += int64(wait)
			heap.Fix(&f.eventQueue, 0)
		} else {
			heap.Pop(&f.eventQueue)
		}
	}
	f.Now = end
}

// repeat takes a step after a delay, and again after each wait that it returns.
func (f *Fleet) repeat(delay time.Duration, step func() (wait time.Duration, again bool)) {
	heap.Push(&f.eventQueue, event{f.Now.Add(delay).UnixNano(), step})
}

type event struct {
	at   int64
	step func() (time.Duration, bool)
}

type eventQueue []event

func (a eventQueue) Len() int           { return len(a) }
func (a eventQueue) Less(i, j int) bool { return a[i].at < a[j].at }
func (a eventQueue) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *eventQueue) Push(e any)        { *a = append(*a, e.(event)) }

func (a *eventQueue) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
