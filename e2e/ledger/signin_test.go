//go:build e2e

package ledger

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

var exchangeCounts = regexp.MustCompile(`(?m)^headgate_ledger_(exchanges|failures)_total (\d+)$`)

// answered counts a gateway's exchanges with the ledger that have succeeded.
func (s *scene) answered(g *testbed.Member) int {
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

// awaitNews returns when every gateway has told the ledger what it has done, and then heard what the others have.
// Each of those takes two exchanges, since the first may be under way already.
func (s *scene) awaitNews() {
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

// wantRefusal lets the gateway hear that the subscription has no seat left, and tries it once.
func (s *scene) wantRefusal(gateway int, subscription string) {
	s.t.Helper()
	s.awaitNews()
	if _, err := s.connect(gateway, as(subscription)); err == nil {
		s.t.Fatalf("gateway %d has served one connection too many", gateway)
	}
}

func (s *scene) awaitSeat(gateway int, subscription string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		time.Sleep(ledgerproto.Interval)
		_, err := s.connect(gateway, as(subscription))
		return err
	})
}

// tell returns what a stranger is told who signs in, or nothing if it succeeds.
func (s *scene) tell(gateway int, username, password string) string {
	conn := stranger.Connect(s.t, s.gateways[gateway].At(s.ports.Broker(0)), nil)
	defer conn.Close()
	testbed.MustAsk[*kmsg.SASLHandshakeResponse](s.t, conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})
	request := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00" + username + "\x00" + password)}
	if response := testbed.MustAsk[*kmsg.SASLAuthenticateResponse](s.t, conn, request); response.ErrorCode != 0 {
		return *response.ErrorMessage
	}
	return ""
}

func TestPerSubLimitAndLocksHoldOnOtherGateways(t *testing.T) {
	t.Parallel()
	valkey := startServer(t, testbed.ValkeyServer)
	s := startScene(t, 3, valkey, "acme", "globex", "initech")

	var seated []*testbed.Conn
	for range perSubLimit {
		seated = append(seated, s.mustConnect(0, "globex"))
	}
	s.wantRefusal(1, "globex")
	testbed.Must(t, seated[0].Close())
	s.awaitSeat(2, "globex")
	s.wantARaceForSeatsSettled("initech")

	testbed.Must(t, s.mustConnect(0, "acme").Close())
	for gateway := range maxRetries + 1 { // one failure on each
		if told, nobody := s.tell(gateway, "acme", "a guess"), s.tell(gateway, "hunter2", "a guess"); !strings.Contains(told, "invalid username") || nobody != told {
			t.Fatalf("a real username is told %q, and another %q", told, nobody)
		}
		s.awaitNews()
	}
	if told, nobody := s.tell(0, "acme", testbed.Password("acme")), s.tell(0, "hunter2", "a guess"); !strings.Contains(told, "too many failed") || nobody != told {
		t.Fatalf("after the lock a real username is told %q, and another %q", told, nobody)
	}
	testbed.Must(t, s.mustConnect(1, "acme").Close()) // from where its owner has signed in before
	s.awaitOutput(`"until"`, 3, "clients", "--username", "acme", "-o", "json")

	s.awaitOutput(`"until"`, 3, "unlock", "acme", "-o", "json")
	valkey.Kill()
	s.awaitSharing(valkey.Revive)
	for gateway := range s.gateways {
		if told, nobody := s.tell(gateway, "acme", testbed.Password("acme")), s.tell(gateway, "hunter2", "a guess"); told != "" || !strings.Contains(nobody, "too many failed") {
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

// wantARaceForSeatsSettled offers every gateway the whole limit at once.
func (s *scene) wantARaceForSeatsSettled(subscription string) {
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
	s.awaitNews()
	served, ends := 0, error(nil)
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
