package placement

import (
	"iter"
	"sync"
	"sync/atomic"
)

// Traffic counts the bytes between one gateway and the brokers of each zone. It is safe for concurrent use.
type Traffic struct {
	flows sync.Map // by zone
}

// Flow is the count for one zone. A connection looks it up once, as it dials.
type Flow struct {
	ToBroker, FromBroker atomic.Int64
}

// Flow returns the count for the brokers of a zone.
func (t *Traffic) Flow(zone string) *Flow {
	flow, found := t.flows.Load(zone)
	if !found {
		flow, _ = t.flows.LoadOrStore(zone, &Flow{})
	}
	return flow.(*Flow)
}

// All yields each zone's count.
func (t *Traffic) All() iter.Seq2[string, *Flow] {
	return func(yield func(string, *Flow) bool) {
		t.flows.Range(func(zone, flow any) bool { return yield(zone.(string), flow.(*Flow)) })
	}
}
