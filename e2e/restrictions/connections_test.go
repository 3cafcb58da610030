package restrictions

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func TestPerSubLimitIsExactAcrossWorkersAndARefusedClientRetries(t *testing.T) {
	t.Parallel()
	const limit = 7
	s := startScenario(t, testbed.Object{
		"connection": testbed.Object{"perSubLimit": limit, "closeDelayMs": 100, "closeJitterMs": 0},
		// If a refusal counted as a failed authentication, the first would lock the username for the rest of the test.
		"authentication": testbed.Object{"maxRetries": 0, "lockoutPeriod": forever.Seconds()},
	})

	// Envoy spreads connections evenly among its workers.
	connected := slices.DeleteFunc(concurrently(6*limit, func(i int) *testbed.Conn {
		conn := s.connect(t, []testbed.Host{home, office}[i%2])
		if conn.Authenticate(acme, 1) != nil || produce(conn) != nil {
			return nil
		}
		return conn
	}), func(conn *testbed.Conn) bool { return conn == nil })
	if len(connected) != limit {
		t.Fatalf("%d connections were served, want %d", len(connected), limit)
	}
	s.wantServed(t, home, globex)

	outcome := make(chan error, 1)
	s.client(t, otherHost, acme).Produce(testbed.Context(t), &kgo.Record{}, func(_ *kgo.Record, err error) { outcome <- err })
	select {
	case err := <-outcome:
		t.Fatalf("with every connection slot taken, a write ended with %v", err)
	case <-time.After(time.Second):
	}
	for _, conn := range connected {
		testbed.Must(t, conn.Close())
	}
	testbed.Must(t, <-outcome)
}

func TestOnlyAChurningClientsAuthenticationIsDelayed(t *testing.T) {
	t.Parallel()
	const budget, maxVisits = 30, 100
	s := startScenario(t, closingAfter(forever))
	steady := s.authenticate(t, acme)

	// Each visit is a new client that writes one record.
	visits := 0
	for visits < maxVisits && s.writesSoon(t, home) {
		visits++
	}
	t.Logf("the churner was stopped after %d visits", visits)
	// A franz-go client opens up to three connections for one write.
	if visits < budget/3 || visits == maxVisits {
		t.Fatalf("want it stopped once it has made %d connections", budget)
	}

	testbed.Must(t, produce(steady))
	s.wantServed(t, office, acme)
	s.wantServed(t, home, globex)
}

func (s *scenario) writesSoon(t *testing.T, from testbed.Host) bool {
	t.Helper()
	client := s.client(t, from, acme)
	outcome := make(chan error, 1)
	defer client.Close()
	client.Produce(t.Context(), &kgo.Record{}, func(_ *kgo.Record, err error) { outcome <- err })
	select {
	case err := <-outcome:
		testbed.Must(t, err)
		return true
	case <-time.After(5 * time.Second):
		return false
	}
}

func TestAChurningClientIsAdmittedAfterTheCloseDelay(t *testing.T) {
	t.Parallel()
	const delay = time.Second
	s := startScenario(t, closingAfter(delay))
	testbed.Eventually(t, func() error {
		start := time.Now()
		testbed.Must(t, s.writeOnce(home, acme))
		if time.Since(start) < delay {
			return errors.New("no visit has been slowed")
		}
		return nil
	})
}

// A slowed authentication would wait for ever here, and no client gives up on one. The clients share one subscription and one address.
func TestFiveHundredHealthyClientsReconnectUnslowedAfterARestart(t *testing.T) {
	s := startScenario(t, closingAfter(forever))
	clients := make([]*kgo.Client, 500)
	for i := range clients {
		clients[i] = s.client(t, home, acme, kgo.RequestTimeoutOverhead(testbed.Timeout))
	}
	allWrite := func() {
		ctx := testbed.Context(t)
		start := time.Now()
		testbed.Must(t, errors.Join(concurrently(len(clients), func(i int) error { return clients[i].ProduceSync(ctx, &kgo.Record{}).FirstErr() })...))
		t.Logf("all had written after %v", time.Since(start))
	}

	allWrite()
	s.gateway.Restart()
	allWrite()

	s.awaitStored(t, 2*len(clients))
}
