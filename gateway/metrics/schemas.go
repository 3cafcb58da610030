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

type recordKey struct{ subscription, virtualTopic string }

type recordCounters struct{ droppedFields, unencoded, withheld atomic.Int64 }

// CountRecords may be called from any goroutine, and never waits for a scrape.
func (m *Metrics) CountRecords(subscription, virtualTopic string, counts payload.Counts) {
	key := recordKey{subscription, virtualTopic}
	found, ok := m.recordCounts.Load(key)
	if !ok {
		found, _ = m.recordCounts.LoadOrStore(key, new(recordCounters))
	}
	t := found.(*recordCounters)
	t.droppedFields.Add(int64(counts.DroppedFields))
	t.unencoded.Add(int64(counts.Unencoded))
	t.withheld.Add(int64(counts.Withheld))
}

func (m *Metrics) forgetRecordCounts(keep func(listener, subscription, virtualTopic string) bool) {
	for key := range m.recordCounts.Range {
		if k := key.(recordKey); !keep("", k.subscription, k.virtualTopic) {
			m.recordCounts.Delete(key)
		}
	}
}

func (m *Metrics) collectSchemas(to scrape) {
	for key, value := range m.recordCounts.Range {
		k, t := key.(recordKey), value.(*recordCounters)
		to.add(droppedFields, float64(t.droppedFields.Load()), k.subscription, k.virtualTopic)
		to.add(unencoded, float64(t.unencoded.Load()), k.subscription, k.virtualTopic)
		to.add(withheld, float64(t.withheld.Load()), k.subscription, k.virtualTopic)
	}
	for _, health := range m.sources.Schemas() {
		to.add(schemaUp, oneIf(health.Up), health.Listener, health.VirtualTopic, health.Direction.String())
	}
}
