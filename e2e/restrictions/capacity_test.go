package restrictions

import (
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// openFiles leaves room for about 1,775 connections.
const openFiles = 4096

// metric sums the series of a metric whose labels hold part.
func (s *scenario) metric(t *testing.T, name, part string) (sum int) {
	t.Helper()
	text, err := testbed.Scrape(testbed.Dig[string](t, s.config.Group, "admin", "bind"))
	testbed.Must(t, err)
	series := regexp.MustCompile(`(?m)^headgate_` + name + `\b\S*` + regexp.QuoteMeta(part) + `\S* (\d+)$`)
	for _, match := range series.FindAllStringSubmatch(text, -1) {
		value, _ := strconv.Atoi(match[1])
		sum += value
	}
	return sum
}

func (s *scenario) awaitCloses(t *testing.T, reason string, least int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if got := s.metric(t, "closes_total", strconv.Quote(reason)); got < least {
			return fmt.Errorf("%d were closed for %s, want at least %d", got, reason, least)
		}
		return nil
	})
}

// wantAdmittedSoon retries a new client, as real clients do. It gives up before the flood's own connections would time out.
// Envoy refuses sockets while it has accepted a burst for a worker that is left without a processor.
func wantAdmittedSoon(t *testing.T, visit func() error) {
	t.Helper()
	err := visit()
	for end := time.Now().Add(2 * time.Second); err != nil && time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		err = visit()
	}
	testbed.Must(t, err)
}

func planSmallScenario(t *testing.T) *scenario {
	t.Helper()
	testbed.AllowOpenFiles(t, 4*openFiles)
	s := planScenario(t, closingAfter(forever))
	s.config.OpenFiles = openFiles
	return s
}

func TestSilentSocketsCannotKeepOutANewcomer(t *testing.T) {
	for name, run := range map[string]func(testbed.T, testbed.Config) *testbed.Gateway{"run": testbed.Run, "a rendered file": testbed.RunRendered} {
		t.Run(name, func(t *testing.T) {
			s := planSmallScenario(t).start(t, run)
			steady := s.authenticate(t, acme)
			for range 2040 {
				s.connect(t, otherHost)
			}

			s.awaitCloses(t, "capacity", 1)
			wantAdmittedSoon(t, func() error { return s.writeOnce(home, globex) })
			wantAdmittedSoon(t, func() error { return s.writeOnce(otherHost, globex) })
			testbed.Must(t, produce(steady))
			if capacity := s.metric(t, "connection_capacity", ""); capacity < 1500 || capacity > 1780 {
				t.Errorf("the capacity is %d", capacity)
			}
		})
	}
}

func TestSocketsThatWaitInListenerFiltersCannotKeepOutANewcomer(t *testing.T) {
	authority := testbed.NewAuthority(t)
	for name, c := range map[string]struct {
		listener func(*scenario) testbed.Object
		tls      *tls.Config
		// start is what half of the crowd sends before it stalls.
		start string
	}{
		"for a PROXY header": {listener: func(s *scenario) testbed.Object { return testbed.With(s.back.Listener(), testbed.TrustProxy()) }, start: "PROXY TCP4"},
		"for a server name": {
			listener: func(s *scenario) testbed.Object {
				routing := testbed.Object{"brokers": "broker-{id}.kafka.test:9092"}
				return testbed.Object{"bind": s.back.Bootstrap(), "sni": routing, "tls": authority.Settings("*.kafka.test")}
			},
			tls:   &tls.Config{RootCAs: authority.TLS().RootCAs, ServerName: "broker-0.kafka.test"},
			start: "\x16\x03\x01\x02\x00",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := planSmallScenario(t)
			s.config.Listener = c.listener(s)
			s.start(t, testbed.Run)
			crowd := make([]*testbed.Conn, 2040)
			for i := range crowd {
				crowd[i] = otherHost.Connect(t, s.back.Bootstrap(), nil)
				_, _ = crowd[i].Write([]byte(c.start[:i%2*len(c.start)])) // it may have been evicted already
			}

			s.awaitCloses(t, "capacity", 1)
			wantAdmittedSoon(t, func() error {
				newcomer, err := otherHost.Dial(s.back.Bootstrap(), c.tls)
				if err != nil {
					return err
				}
				defer newcomer.Close()
				return errors.Join(newcomer.Authenticate(acme, 1), produce(newcomer))
			})

			for _, conn := range crowd {
				testbed.Must(t, conn.Close())
			}
			testbed.Eventually(t, func() error {
				if open := s.metric(t, "open_connections", ""); open > 1 {
					return fmt.Errorf("%d connections still count", open)
				}
				return nil
			})
		})
	}
}

// While Envoy is stopped, the burst and then the newcomer wait in the kernel's backlog.
func TestABurstOfConnectionsDoesNotExceedEnvoysConnectionLimit(t *testing.T) {
	s := planSmallScenario(t)
	s.config.Workers = 1 // a second could be left without a processor, and so with its evicted sockets
	s.start(t, testbed.RunRendered)
	steady := s.authenticate(t, acme)
	testbed.Must(t, syscall.Kill(s.gateway.PID(), syscall.SIGSTOP))
	for range 2040 {
		otherHost.Connect(t, s.back.Broker(0), nil)
	}
	newcomer := home.Connect(t, s.back.Broker(0), nil)
	testbed.Must(t, syscall.Kill(s.gateway.PID(), syscall.SIGCONT))

	testbed.Must(t, newcomer.Authenticate(globex, 1))
	testbed.Must(t, produce(steady))
}

func TestAuthenticatedCrowdsCannotKeepOutANewcomer(t *testing.T) {
	const crowd = 1800
	for _, subscriptions := range []int{1, 10} {
		t.Run(fmt.Sprint(subscriptions, " subscriptions"), func(t *testing.T) {
			s := planSmallScenario(t)
			for i := range subscriptions {
				s.config.Subscriptions[fmt.Sprint("crowd", i)] = testbed.Both(virtualTopic)
			}
			s.start(t, testbed.Run)
			for i := range crowd {
				conn := s.connect(t, otherHost)
				// The response is not awaited, since those past the limit get none.
				testbed.MustAsk[*kmsg.SASLHandshakeResponse](t, conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})
				username := fmt.Sprint("crowd", i%subscriptions)
				testbed.Must(t, conn.Send(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00" + username + "\x00" + testbed.Password(username))}))
			}
			s.awaitCloses(t, "total_limit", 1)

			for range 50 {
				testbed.Must(t, produce(s.authenticate(t, globex)))
			}
			s.awaitCloses(t, "fair_share", 50)
			if kept := s.metric(t, "connections", "globex"); kept != 50 {
				t.Errorf("the newcomer has %d connections, want 50", kept)
			}
		})
	}
}
