package restrictions

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const sizeLimit = 64 << 10

func TestAnOversizedProduceFailsInTheApplicationAndReachesNoBroker(t *testing.T) {
	t.Parallel()
	s := startScenario(t, testbed.Object{"request": testbed.Object{"maxSizeBytes": sizeLimit}})
	write := s.writerOfSizes(t)

	wantError(t, "an oversized record", write(10*sizeLimit), kerr.MessageTooLarge)
	if received := s.cluster.Received(); received > sizeLimit {
		t.Errorf("the broker was sent %d bytes", received)
	}
	testbed.Must(t, write(sizeLimit-1024))
	s.awaitStored(t, 1)
}

func (s *scenario) writerOfSizes(t *testing.T) func(size int) error {
	t.Helper()
	client := s.client(t, home, acme, kgo.ProducerBatchCompression(kgo.NoCompression()))
	return func(size int) error {
		return client.ProduceSync(testbed.Context(t), kgo.SliceRecord(make([]byte, size))).FirstErr()
	}
}

func TestRepeatedRefusalsAreSlowedStepByStepAndReachNoBroker(t *testing.T) {
	t.Parallel()
	for name, refused := range map[string]struct {
		ask  func(*testing.T, *testbed.Conn) error
		want error
	}{
		"Produce": {func(_ *testing.T, conn *testbed.Conn) error { return conn.Produce(writeTo(hiddenTopic)) }, kerr.TopicAuthorizationFailed},
		"Fetch": {func(t *testing.T, conn *testbed.Conn) error {
			request := testbed.FetchRequest(version, testbed.Topic{Name: hiddenTopic}, 0, 0)
			return kerr.ErrorForCode(testbed.MustAsk[*kmsg.FetchResponse](t, conn, request).Topics[0].Partitions[0].ErrorCode)
		}, kerr.TopicAuthorizationFailed},
		"Metadata": {func(t *testing.T, conn *testbed.Conn) error {
			request := testbed.MetadataRequest(version, hiddenTopic)
			return kerr.ErrorForCode(testbed.MustAsk[*kmsg.MetadataResponse](t, conn, request).Topics[0].ErrorCode)
		}, kerr.TopicAuthorizationFailed},
		"a withheld API": {func(t *testing.T, conn *testbed.Conn) error {
			request := &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{virtualTopic}}
			return kerr.ErrorForCode(testbed.MustAsk[*kmsg.DeleteTopicsResponse](t, conn, request).Topics[0].ErrorCode)
		}, kerr.ClusterAuthorizationFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startScenario(t, testbed.Object{})
			conn := s.authenticate(t, acme)
			relayed := s.countRelayed()

			// Twenty are free, and each one more adds 25 ms.
			var start time.Time
			for range 35 {
				start = time.Now()
				wantError(t, name, refused.ask(t, conn), refused.want)
			}
			wantAtLeast(t, "the last refusal", start, 200*time.Millisecond)

			testbed.Must(t, produce(conn))
			if got := relayed(); got != 1 {
				t.Errorf("the broker got %d requests, want only the permitted write", got)
			}
		})
	}
}

func TestARealClientIsToldThatATopicIsRefused(t *testing.T) {
	t.Parallel()
	client := startScenario(t, testbed.Object{}).client(t, home, acme)
	err := client.ProduceSync(testbed.Context(t), &kgo.Record{Topic: hiddenTopic}).FirstErr()
	wantError(t, "a write", err, kerr.TopicAuthorizationFailed)
}

// countRelayed counts from now on what the broker is asked, except the requests of the gateway's own directory.
func (s *scenario) countRelayed() func() int {
	var relayed atomic.Int64
	s.cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		metadata, _ := request.(*kmsg.MetadataRequest)
		// The gateway's directory asks with the newest version.
		if own := request.Key() == kmsg.ApiVersions.Int16() || metadata != nil && metadata.Version > version; !own {
			relayed.Add(1)
		}
		return nil, nil, false
	})
	return func() int { return int(relayed.Load()) }
}
