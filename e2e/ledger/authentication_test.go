//go:build e2e

package ledger

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/internal/testbed"
)

var exchangeCounts = regexp.MustCompile(`(?m)^headgate_ledger_(exchanges|failures)_total (\d+)$`)

// answered counts a gateway's exchanges with the ledger that have succeeded.
func (s *scenario) answered(g *testbed.Member) int {
	s.t.Helper()
	metrics, err := g.Metrics()
	testbed.Must(s.t, err)
	counts := map[string]int{}
	for _, match := range exchangeCounts.FindAllStringSubmatch(metrics, -1) {
		counts[match[1]], err = strconv.Atoi(match[2])
		testbed.Must(s.t, err)
	}
	return counts["exchanges"] - counts["failures"]
}

// awaitLedgerSync returns when every gateway has written its changes to the ledger, and has then read the others'.
// Each of those takes two exchanges, since the first may be under way already.
func (s *scenario) awaitLedgerSync() {
	s.t.Helper()
	for range 2 {
		var before []int
		for _, g := range s.gateways {
			before = append(before, s.answered(g))
		}
		for i, g := range s.gateways {
			testbed.Eventually(s.t, func() error {
				if s.answered(g) < before[i]+2 {
					return errors.New("the ledger has not answered " + g.ID)
				}
				return nil
			})
		}
	}
}

// wantRefusal waits for the gateway to learn that the subscription has no connection slot left, and wants one attempt refused.
func (s *scenario) wantRefusal(gateway int, subscription string) {
	s.t.Helper()
	s.awaitLedgerSync()
	if _, err := s.connect(gateway, as(subscription)); err == nil {
		s.t.Fatalf("gateway %d has served one connection too many", gateway)
	}
}

func (s *scenario) awaitConnectionSlot(gateway int, subscription string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		time.Sleep(ledgerproto.Interval)
		_, err := s.connect(gateway, as(subscription))
		return err
	})
}

// authenticationError authenticates from an unknown address, and returns the error message, or "" on success.
func (s *scenario) authenticationError(gateway int, username, password string) string {
	conn := otherHost.Connect(s.t, s.gateways[gateway].At(s.ports.Broker(0)), nil)
	defer conn.Close()
	testbed.MustAsk[*kmsg.SASLHandshakeResponse](s.t, conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})
	request := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00" + username + "\x00" + password)}
	if response := testbed.MustAsk[*kmsg.SASLAuthenticateResponse](s.t, conn, request); response.ErrorCode != 0 {
		return *response.ErrorMessage
	}
	return ""
}

func TestPerSubLimitAndLocksApplyOnOtherGateways(t *testing.T) {
	t.Parallel()
	valkey := startServer(t, testbed.ValkeyServer)
	s := startScenario(t, 3, valkey, "acme", "globex", "initech")

	var connected []*testbed.Conn
	for range perSubLimit {
		connected = append(connected, s.mustConnect(0, "globex"))
	}
	s.wantRefusal(1, "globex")
	testbed.Must(t, connected[0].Close())
	s.awaitConnectionSlot(2, "globex")
	s.wantLimitAfterConcurrentConnects("initech")

	testbed.Must(t, s.mustConnect(0, "acme").Close())
	for gateway := range maxRetries + 1 { // one failure on each
		if told, nobody := s.authenticationError(gateway, "acme", "a guess"), s.authenticationError(gateway, "hunter2", "a guess"); !strings.Contains(told, "invalid username") || nobody != told {
			t.Fatalf("a real username is told %q, and another %q", told, nobody)
		}
		s.awaitLedgerSync()
	}
	if told, nobody := s.authenticationError(0, "acme", testbed.Password("acme")), s.authenticationError(0, "hunter2", "a guess"); !strings.Contains(told, "too many failed") || nobody != told {
		t.Fatalf("after the lock a real username is told %q, and another %q", told, nobody)
	}
	testbed.Must(t, s.mustConnect(1, "acme").Close()) // from where its owner has authenticated before
	s.awaitOutput(`"until"`, 3, "clients", "--username", "acme", "-o", "json")

	s.awaitOutput(`"until"`, 3, "unlock", "acme", "-o", "json")
	valkey.Kill()
	s.awaitSharing(valkey.StartAgain)
	for gateway := range s.gateways {
		if told, nobody := s.authenticationError(gateway, "acme", testbed.Password("acme")), s.authenticationError(gateway, "hunter2", "a guess"); told != "" || !strings.Contains(nobody, "too many failed") {
			t.Errorf("after the unlock and a restart, gateway %d tells the username %q, and one that is still locked %q", gateway, told, nobody)
		}
	}
	s.wantRefusal(1, "globex")
	for _, g := range s.gateways {
		if log := g.Log(); strings.Contains(log, testbed.Password("headgate")) {
			t.Errorf("the ledger's password is in a log:\n%s", log)
		}
	}
}

// wantLimitAfterConcurrentConnects offers every gateway the whole limit at once.
func (s *scenario) wantLimitAfterConcurrentConnects(subscription string) {
	results := make(chan *testbed.Conn)
	for i := range perSubLimit * len(s.gateways) {
		go func() {
			conn, _ := s.connect(i%len(s.gateways), as(subscription))
			results <- conn
		}()
	}
	var conns []*testbed.Conn
	for range perSubLimit * len(s.gateways) {
		conns = append(conns, <-results)
	}
	s.awaitLedgerSync()
	served := 0
	ends := error(nil)
	for _, conn := range conns {
		if err := produce(conn); err == nil {
			served++
		} else {
			ends = errors.Join(ends, err)
		}
	}
	if served != perSubLimit {
		s.t.Fatalf("%d connections are still served, want %d; the others ended with %v", served, perSubLimit, ends)
	}
}
