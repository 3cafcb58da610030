package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	mebibyte = 1 << 20
	// flood is how many bytes are sent towards a peer that does not read. Envoy may grow by a small part of it.
	flood         = 256 * mebibyte
	allowedGrowth = 32 * mebibyte
	recordSize    = mebibyte / 2
)

// Envoy's default circuit breaker resets the 1,025th.
func TestMoreThan1024ClientsAreServedAtOnce(t *testing.T) {
	t.Parallel()
	_, ports := runGateway(t, startCluster(t, 1).Settings())
	conns := make([]*testbed.Conn, 1100)
	for i := range conns {
		conns[i] = authenticate(t, ports.Broker(0), nil)
		testbed.Must(t, produce(conns[i], 0, []byte("opens the broker connection")))
	}
	for _, conn := range conns {
		testbed.Must(t, produce(conn, 0, []byte("finds it still open")))
	}
}

func TestMemoryStaysFlatWhileABrokerDoesNotRead(t *testing.T) {
	t.Parallel()
	cluster, envoy, conn := startWithMemoryBaseline(t)
	// The broker refuses this partition, and so need not store the flood.
	request := testbed.ProduceRequest(produceVersion, orders, partitions, testbed.Batch(make([]byte, recordSize)))
	resume := cluster.StopReading()

	stream := pipeline(conn, request, flood/recordSize)
	envoy.wantFlatMemoryOnceStalled(t, stream.sent)

	resume()
	drain(t, stream, func(response *kmsg.ProduceResponse) bool {
		return response.Topics[0].Partitions[0].ErrorCode == kerr.UnknownTopicOrPartition.Code
	})
}

func TestMemoryStaysFlatWhileAClientDoesNotRead(t *testing.T) {
	t.Parallel()
	cluster, envoy, conn := startWithMemoryBaseline(t)

	stream := pipeline(conn, testbed.FetchRequest(fetchVersion, orders, 0, 0), flood/recordSize)
	envoy.wantFlatMemoryOnceStalled(t, cluster.Sent)

	drain(t, stream, func(response *kmsg.FetchResponse) bool {
		return len(response.Topics[0].Partitions[0].RecordBatches) > recordSize
	})
}

func TestMemoryStaysFlatWhileAClientPipelinesTheGatewaysOwnAPIWithoutReading(t *testing.T) {
	t.Parallel()
	_, envoy, conn := startWithMemoryBaseline(t)
	// The gateway answers these itself, so no broker slows the client down.
	const nameSize = 2048
	request := &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: strings.Repeat("x", nameSize), ClientSoftwareVersion: "1"}

	stream := pipeline(conn, request, flood/nameSize)
	envoy.wantFlatMemoryOnceStalled(t, stream.sent)

	// A loop is slowed to an answer a second, so only the first are awaited.
	for range 30 {
		_, err := testbed.Receive[*kmsg.ApiVersionsResponse](conn, request)
		testbed.Must(t, err)
	}
}

type watchedEnvoy struct {
	*testbed.Gateway

	baseline int
}

// startWithMemoryBaseline returns a connection that has written one large record to partition 0.
func startWithMemoryBaseline(t *testing.T) (*testbed.Fake, watchedEnvoy, *testbed.Conn) {
	t.Helper()
	cluster := startCluster(t, 1)
	ports := testbed.NewPorts(t)
	gateway := testbed.RunRendered(t, publish(cluster.Settings(), ports.Listener()))
	conn := authenticate(t, ports.Broker(0), nil)
	testbed.Must(t, produce(conn, 0, make([]byte, recordSize)))
	return cluster, watchedEnvoy{gateway, gateway.Memory()}, conn
}

// wantFlatMemoryOnceStalled waits until the bytes have flowed and then stopped, through backpressure or because all were sent.
// It then checks Envoy's memory.
func (e watchedEnvoy) wantFlatMemoryOnceStalled(t *testing.T, moved func() int) {
	t.Helper()
	const still = 2 * time.Second
	last := 0
	since := time.Now()
	testbed.Eventually(t, func() error {
		if now := moved(); now != last || now < mebibyte {
			last = now
			since = time.Now()
		}
		if time.Since(since) < still {
			return fmt.Errorf("the flood is at %d bytes", last)
		}
		return nil
	})
	growth := e.Memory() - e.baseline
	t.Logf("the flood stopped at %d MiB, and Envoy grew by %d MiB", last/mebibyte, growth/mebibyte)
	if growth > allowedGrowth || last >= flood {
		t.Errorf("want it held back, with a growth of at most %d MiB", allowedGrowth/mebibyte)
	}
}

// A stream is one request, written many times without waiting for answers.
type stream struct {
	conn    *testbed.Conn
	request kmsg.Request
	count   int
	bytes   atomic.Int64
	writer  errgroup.Group
}

func pipeline(conn *testbed.Conn, request kmsg.Request, count int) *stream {
	s := &stream{conn: conn, request: request, count: count}
	s.writer.Go(func() error {
		for range count {
			n, err := conn.Write(conn.Frame(request))
			if err != nil {
				return err
			}
			s.bytes.Add(int64(n))
		}
		return nil
	})
	return s
}

func (s *stream) sent() int { return int(s.bytes.Load()) }

// drain checks that the blocked requests flow again, and that nothing was lost or reordered.
func drain[R kmsg.Response](t *testing.T, s *stream, expected func(R) bool) {
	t.Helper()
	for i := range s.count {
		response, err := testbed.Receive[R](s.conn, s.request)
		if err != nil || !expected(response) {
			t.Fatalf("answer %d of %d: %v %.300s", i+1, s.count, err, fmt.Sprint(response))
		}
	}
	testbed.Must(t, s.writer.Wait())
}
