package restrictions

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

var behindNginx = flag.Bool("nginx", false, "put a real nginx with PROXY protocol in front of each gateway")

const (
	virtualTopic = "orders"
	sourceTopic  = "internal.orders.v3"
	hiddenTopic  = "payroll"
	// version names topics in Metadata, Produce and Fetch, and is the last that does.
	version = 12

	// forever is longer than any test's timeout. If a test passes with this delay set, the delay was not applied.
	forever = 10 * time.Minute
)

// The clients' machines.
const home, office, otherHost testbed.Host = "127.0.80.1", "127.0.80.2", "127.0.80.3"

var (
	acme, globex = testbed.As(testbed.ScramSHA256, "acme"), testbed.As(testbed.ScramSHA256, "globex")
	guess        = testbed.Credential{Mechanism: testbed.Plain, Username: acme.Username, Password: "a guess"}
)

// A scenario is a gateway in front of one broker.
type scenario struct {
	cluster *testbed.Fake
	config  testbed.Config
	gateway *testbed.Gateway
	// socket takes the operator's commands.
	socket string
	// Clients dial front, and the gateway is bound to back. They differ only behind nginx.
	front, back testbed.Ports
}

func startScenario(t *testing.T, security testbed.Object) *scenario {
	t.Helper()
	return planScenario(t, security).start(t, testbed.Run)
}

// planScenario leaves the configuration open to changes until start.
func planScenario(t *testing.T, security testbed.Object) *scenario {
	t.Helper()
	s := &scenario{cluster: testbed.StartFake(t, 1, kfake.SeedTopics(1, sourceTopic, hiddenTopic)), back: testbed.NewPorts(t)}
	s.front = s.back
	s.socket = testbed.SocketPath(t)
	listener := s.back.Listener()
	if *behindNginx {
		s.front = testbed.NewPorts(t)
		listener = testbed.With(s.back.ListenerBehind(s.front), testbed.TrustProxy())
		testbed.StartNginx(t, s.front, s.back, "proxy_protocol on;", "proxy_half_close on;")
	}
	s.config = testbed.Config{
		Cluster:       s.cluster.Settings(),
		Listener:      listener,
		Group:         testbed.Object{"security": security, "admin": testbed.Object{"bind": testbed.Loopback(testbed.FreePorts(t, 1)), "socket": s.socket}},
		VirtualTopics: map[string]string{virtualTopic: sourceTopic},
		Subscriptions: map[string]testbed.Grants{acme.Username: testbed.Both(virtualTopic), globex.Username: testbed.Both(virtualTopic)},
	}
	return s
}

func (s *scenario) start(t *testing.T, run func(testbed.T, testbed.Config) *testbed.Gateway) *scenario {
	t.Helper()
	s.gateway = run(t, s.config)
	return s
}

func (s *scenario) runCommand(t *testing.T, command ...string) {
	t.Helper()
	testbed.Output(t, append([]string{testbed.CLI(t), "--socket", s.socket}, command...)...)
}

func closingAfter(delay time.Duration) testbed.Object {
	return testbed.Object{"connection": testbed.Object{"closeDelayMs": delay.Milliseconds(), "closeJitterMs": 0}}
}

func (s *scenario) connect(t *testing.T, from testbed.Host) *testbed.Conn {
	t.Helper()
	return from.Connect(t, s.front.Broker(0), nil)
}

// authenticate connects from home.
func (s *scenario) authenticate(t *testing.T, as testbed.Credential) *testbed.Conn {
	t.Helper()
	conn := s.connect(t, home)
	testbed.Must(t, conn.Authenticate(as, 1))
	return conn
}

// writeOnce authenticates, writes one record and leaves.
func (s *scenario) writeOnce(from testbed.Host, as testbed.Credential) error {
	conn, err := from.Dial(s.front.Broker(0), nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Authenticate(as, 1); err != nil {
		return err
	}
	return produce(conn)
}

func (s *scenario) client(t *testing.T, from testbed.Host, as testbed.Credential, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return testbed.NewClient(t, s.front.Bootstrap(), append(options, from.Option(), as.Option(), kgo.DefaultProduceTopic(virtualTopic))...)
}

// wantServed has a real client write and read.
func (s *scenario) wantServed(t *testing.T, from testbed.Host, as testbed.Credential) {
	t.Helper()
	testbed.RoundTrip(t, s.client(t, from, as), virtualTopic, 1)
}

// ping returns how a real client's authentication ends.
func (s *scenario) ping(t *testing.T, from testbed.Host, as testbed.Credential) error {
	t.Helper()
	return s.client(t, from, as).Ping(testbed.Context(t))
}

// stored counts the records in the source topic.
func (s *scenario) stored() int { return int(s.cluster.PartitionInfo(sourceTopic, 0).HighWatermark) }

func writeTo(topic string) *kmsg.ProduceRequest {
	return testbed.ProduceRequest(version, testbed.Topic{Name: topic}, 0, testbed.Batch([]byte("a record")))
}

func produce(conn *testbed.Conn) error { return conn.Produce(writeTo(virtualTopic)) }

// concurrently makes n concurrent calls, and returns what each gave.
func concurrently[V any](n int, call func(i int) V) []V {
	results := make([]V, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { results[i] = call(i) })
	}
	calls.Wait()
	return results
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s gave %v, want %v", what, got, want)
	}
}

func wantAtLeast(t *testing.T, what string, since time.Time, least time.Duration) {
	t.Helper()
	if took := time.Since(since); took < least {
		t.Fatalf("%s took %v, want at least %v", what, took, least)
	}
}

// wantOpenAndSilent fails if the gateway sends anything or closes within a second.
func wantOpenAndSilent(t *testing.T, conn *testbed.Conn) {
	t.Helper()
	testbed.Must(t, conn.SetReadDeadline(time.Now().Add(time.Second)))
	_, err := conn.Read(make([]byte, 1))
	wantError(t, "reading", err, os.ErrDeadlineExceeded)
	testbed.Must(t, conn.SetReadDeadline(time.Now().Add(testbed.Timeout)))
}

func (s *scenario) awaitStored(t *testing.T, records int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if stored := s.stored(); stored != records {
			return fmt.Errorf("the broker has %d records, want %d", stored, records)
		}
		return nil
	})
}
