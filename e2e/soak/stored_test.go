//go:build e2e

package soak

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// wantStoredOnce reads each source topic to its end, with no gateway between.
func wantStoredOnce(t *testing.T, cluster *testbed.Kafka, h *history) {
	t.Logf("%d records were acknowledged, %d aborted and %d not answered", h.count(acknowledged), h.count(aborted), h.count(unanswered))
	for topic, f := range storedForm {
		ends, err := cluster.Admin.ListEndOffsets(testbed.Context(t), source(topic))
		testbed.Must(t, errors.Join(err, ends.Error()))
		// A transaction's marker is often the last record of a partition.
		client := cluster.Client(t, kgo.ConsumeTopics(source(topic)), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
		stored := h.newReaderState("the direct reader", topic, f)
		stored.strict = true
		for unread := ends[source(topic)]; len(unread) > 0; {
			fetches := client.PollFetches(testbed.Context(t))
			testbed.Must(t, fetches.Err())
			for _, record := range fetches.Records() {
				if !record.Attrs.IsControl() {
					testbed.Must(t, stored.verify(fmt.Sprintf("%d:%s", record.Partition, record.Value)))
				}
				if record.Offset+1 >= unread[record.Partition].Offset {
					delete(unread, record.Partition)
				}
			}
		}
		testbed.Must(t, stored.readUpTo(h.checkpoint()))

		neverWritten := "liar-" + topic
		h.nextRound(neverWritten, topic, acknowledged)
		if stored.readUpTo(h.checkpoint()) == nil {
			t.Errorf("a round that was acknowledged and never written to %s is not missed", topic)
		}
	}
}
