package metrics

import (
	"sync/atomic"

	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// SchemaHealth says whether one side of a virtual topic can follow its schema and redactions.
type SchemaHealth struct {
	Listener, VirtualTopic string
	Direction              policy.Access
	Up                     bool
}

type tallyKey struct{ subscription, virtualTopic string }

type tally struct{ droppedFields, unencoded, withheld atomic.Int64 }

// CountRecords may be called from any goroutine, and never waits for a scrape.
func (m *Metrics) CountRecords(subscription, virtualTopic string, counts payload.Counts) {
	key := tallyKey{subscription, virtualTopic}
	found, ok := m.tallies.Load(key)
	if !ok {
		found, _ = m.tallies.LoadOrStore(key, new(tally))
	}
	t := found.(*tally)
	t.droppedFields.Add(int64(counts.DroppedFields))
	t.unencoded.Add(int64(counts.Unencoded))
	t.withheld.Add(int64(counts.Withheld))
}

func (m *Metrics) forgetTallies(keep func(listener, subscription, virtualTopic string) bool) {
	for key := range m.tallies.Range {
		if k := key.(tallyKey); !keep("", k.subscription, k.virtualTopic) {
			m.tallies.Delete(key)
		}
	}
}

func (m *Metrics) collectSchemas(to scrape) {
	for key, value := range m.tallies.Range {
		k, t := key.(tallyKey), value.(*tally)
		to.add(droppedFields, float64(t.droppedFields.Load()), k.subscription, k.virtualTopic)
		to.add(unencoded, float64(t.unencoded.Load()), k.subscription, k.virtualTopic)
		to.add(withheld, float64(t.withheld.Load()), k.subscription, k.virtualTopic)
	}
	for _, health := range m.sources.Schemas() {
		to.add(schemaUp, oneIf(health.Up), health.Listener, health.VirtualTopic, health.Direction.String())
	}
}
