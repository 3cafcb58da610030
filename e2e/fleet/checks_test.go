//go:build e2e

package fleet

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// wantSilence fails if the gateway responds or closes within 300 ms.
func (c client) wantSilence() {
	c.t.Helper()
	testbed.Must(c.t, c.SetReadDeadline(time.Now().Add(300*time.Millisecond)))
	if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the gateway has not kept the client waiting: %v", err)
	}
	testbed.Must(c.t, c.SetDeadline(time.Now().Add(testbed.Timeout)))
}

// longPoll leaves a fetch waiting at the broker of an empty topic, for longer than any test waits.
func (c client) longPoll(topic string) *kmsg.FetchRequest {
	c.t.Helper()
	fetch := testbed.FetchRequest(12, testbed.Topic{Name: topic}, 0, 0)
	fetch.MinBytes = 1
	fetch.MaxWaitMillis = int32(2 * testbed.Timeout.Milliseconds())
	testbed.Must(c.t, c.Send(fetch))
	c.wantSilence()
	return fetch
}

func (c client) wantClosed() {
	c.t.Helper()
	if rest := c.AwaitClose(c.t); len(rest) > 0 {
		c.t.Errorf("%d more bytes came before the close", len(rest))
	}
}

// wantRecord checks that a long poll is answered with records.
func (c client) wantRecord(fetch *kmsg.FetchRequest) {
	c.t.Helper()
	response, err := testbed.Receive[*kmsg.FetchResponse](c.Conn, fetch)
	testbed.Must(c.t, err)
	if partition := response.Topics[0].Partitions[0]; len(partition.RecordBatches) == 0 {
		c.t.Errorf("the long poll brought no record, and error code %d", partition.ErrorCode)
	}
}

func (g *gateway) wantRefused(t *testing.T, username string) {
	t.Helper()
	if _, err := g.try(t, g.ports.Bootstrap(), testbed.As(testbed.Plain, username)); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("%s authenticates at %s: got %v", username, g.ID, err)
	}
}
