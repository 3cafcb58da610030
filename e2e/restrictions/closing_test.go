package restrictions

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestByDefaultAClientErrorClosesTheConnectionAfterEightToTwelveSeconds(t *testing.T) {
	t.Parallel()
	// The tests of filter have the exact end, in simulated time. The lateness is for a machine that stalls.
	const delay, jitter, lateness = 8 * time.Second, 4 * time.Second, 6 * time.Second
	s := startScenario(t, testbed.Object{})

	waits := concurrently(20, func(int) time.Duration {
		conn := s.connect(t, home)
		start := time.Now()
		_ = produce(conn) // before authenticating, so it returns at the close
		return time.Since(start)
	})

	first := slices.Min(waits)
	last := slices.Max(waits)
	if first < delay || last > delay+jitter+lateness || last-first < jitter/4 {
		t.Errorf("the closes came after %v to %v, want them spread from %v to %v", first, last, delay, delay+jitter)
	}
}

func TestTheErrorGoesOutBeforeTheCloseDelay(t *testing.T) {
	t.Parallel()
	s := startScenario(t, closingAfter(forever))
	wantError(t, "a real client's wrong password", s.ping(t, home, guess), kerr.SaslAuthenticationFailed)

	conn := s.connect(t, home)
	wantError(t, "a wrong password", conn.Authenticate(guess, 1), kerr.SaslAuthenticationFailed)
	wantOpenAndSilent(t, conn)
}

func TestTheBrokerConnectionIsReleasedAtTheStartOfTheCloseDelay(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startScenario(t, closingAfter(forever))
			// More than the gateway has of its own.
			conns := make([]*testbed.Conn, 10)
			for i := range conns {
				conns[i] = s.authenticate(t, acme)
				testbed.Must(t, produce(conns[i]))
				testbed.Must(t, end(conns[i]))
			}

			testbed.Eventually(t, func() error {
				if open := s.cluster.Open(); open > s.cluster.Accepted()-len(conns) {
					return fmt.Errorf("the broker has %d connections", open)
				}
				return nil
			})
			wantOpenAndSilent(t, conns[len(conns)-1])
		})
	}
}

func TestAConnectionIsClosedWhenTheCloseDelayEnds(t *testing.T) {
	t.Parallel()
	const delay = time.Second
	s := startScenario(t, closingAfter(delay))
	for name, end := range endings {
		conn := s.authenticate(t, acme)
		testbed.Must(t, produce(conn))
		start := time.Now()
		testbed.Must(t, end(conn))
		conn.AwaitClose(t)
		wantAtLeast(t, "the close after "+name, start, delay)
	}
}

// endings are the two causes of a delayed close.
var endings = map[string]func(*testbed.Conn) error{
	"a malformed frame": func(conn *testbed.Conn) error {
		_, err := conn.Write([]byte{0xff, 0xff, 0xff, 0xff})
		return err
	},
	"a short life": (*testbed.Conn).CloseWrite,
}

func TestACloseThatTheClientMustNoticeIsNotDelayed(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]func(*testing.T, *scenario, *testbed.Conn){
		"a refused write with acks=0": func(t *testing.T, _ *scenario, conn *testbed.Conn) {
			request := writeTo(hiddenTopic)
			request.Acks = 0
			testbed.Must(t, conn.Send(request))
		},
		"a kick": func(t *testing.T, s *scenario, _ *testbed.Conn) { s.runCommand(t, "kick", "--username", acme.Username) },
		"a stop": func(_ *testing.T, s *scenario, _ *testbed.Conn) { s.gateway.Stop() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startScenario(t, closingAfter(forever))
			conn := s.authenticate(t, acme)
			testbed.Must(t, produce(conn))
			cause(t, s, conn)
			if rest := conn.AwaitClose(t); len(rest) > 0 {
				t.Errorf("got %q before the close", rest)
			}
		})
	}
}

func TestALongLivedConnectionThatTheClientEndsHasNoCloseDelay(t *testing.T) {
	t.Parallel()
	const shortLived = 5 * time.Second
	conn := startScenario(t, closingAfter(forever)).authenticate(t, acme)
	testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(version))
	time.Sleep(shortLived)

	testbed.Must(t, conn.CloseWrite())
	conn.AwaitClose(t)
}

func TestAWriteWithNoAcksEndsTheCloseDelay(t *testing.T) {
	t.Parallel()
	conn := startScenario(t, closingAfter(forever)).authenticate(t, acme)
	testbed.Must(t, endings["a malformed frame"](conn))
	wantOpenAndSilent(t, conn)

	request := writeTo(virtualTopic)
	request.Acks = 0
	testbed.Must(t, conn.Send(request))
	conn.AwaitClose(t)
}

func TestAWriterWithNoAcksSeesTheCloseBeforeASlowBrokerHasTakenItsWrites(t *testing.T) {
	t.Parallel()
	const writes = 10
	s := startScenario(t, closingAfter(forever))
	conn := s.authenticate(t, acme)
	testbed.Must(t, produce(conn))
	resume := s.cluster.StopReading()
	request := writeTo(virtualTopic)
	request.Acks = 0
	for range writes {
		testbed.Must(t, conn.Send(request))
	}

	start := time.Now()
	testbed.Must(t, endings["a malformed frame"](conn))
	conn.AwaitClose(t)
	if took := time.Since(start); took > 10*time.Second {
		t.Errorf("the close took %v", took)
	}
	testbed.Must(t, conn.Close())
	resume()
	s.awaitStored(t, 1+writes)
}
