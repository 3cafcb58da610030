//go:build e2e

package shield

import (
	"slices"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// A transaction's timeout is longer than a test waits, so only an abort lets the reading end.
func TestCuttingOffASubscriptionAbortsItsOpenTransaction(t *testing.T) {
	t.Parallel()
	for name, cutOff := range map[string]func(t *testing.T, subscriptions testbed.Object, name string){
		"removed": func(_ *testing.T, subscriptions testbed.Object, name string) { delete(subscriptions, name) },
		"suspended": func(t *testing.T, subscriptions testbed.Object, name string) {
			testbed.Dig[testbed.Object](t, subscriptions, name)["suspended"] = true
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPair(t)
			topic := p.newTopic(t)
			mallory := newWriter(t, p.connect(t, 0, p.mallory), topic, new("open"))
			testbed.Must(t, mallory.Write(mallory.conn, topic, "never committed"))
			testbed.Must(t, mallory.conn.Close())
			other := p.newTopic(t)
			neighbour := newWriter(t, p.connect(t, 0, p.neighbour), other, new("open"))
			neighbour.write()

			cutOff(t, testbed.Dig[testbed.Object](t, p.document, "subscriptions"), p.mallory)
			p.Save(p.document)

			if values := cluster.Values(t, sourceOf(topic)); slices.Contains(values, "never committed") {
				t.Errorf("the transaction was committed: %q", values)
			}
			if stored := neighbour.finish(sourceOf(other)); stored != 1 {
				t.Errorf("the neighbour's transaction has %d records, want 1", stored)
			}
		})
	}
}
