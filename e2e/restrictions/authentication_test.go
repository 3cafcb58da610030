package restrictions

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/internal/testbed"
)

func lockingAfter(retries int, period time.Duration) testbed.Object {
	return testbed.Object{"authentication": testbed.Object{"maxRetries": retries, "lockoutPeriod": period.Seconds()}}
}

func (s *scenario) fail(t *testing.T, from testbed.Host, times int) {
	t.Helper()
	for range times {
		wantError(t, "a wrong password", s.writeOnce(from, guess), kerr.SaslAuthenticationFailed)
	}
}

func TestALockStopsUnknownAddressesAndNotTheUsernamesOwner(t *testing.T) {
	t.Parallel()
	s := startScenario(t, lockingAfter(2, forever))
	open := s.authenticate(t, acme)

	s.fail(t, otherHost, 3)

	wantError(t, "the correct password from the failing address", s.ping(t, otherHost, acme), kerr.SaslAuthenticationFailed)
	wantError(t, "the correct password from a new address", s.ping(t, office, acme), kerr.SaslAuthenticationFailed)
	testbed.Must(t, produce(open))
	s.wantServed(t, home, acme)
	s.wantServed(t, otherHost, globex)
}

func TestOnlyConsecutiveFailuresLockAndTheOperatorCanUnlock(t *testing.T) {
	t.Parallel()
	s := startScenario(t, lockingAfter(2, forever))
	open := s.authenticate(t, acme)
	for range 2 {
		s.fail(t, home, 2)
		testbed.Must(t, s.writeOnce(home, acme))
	}

	s.fail(t, home, 3)

	wantError(t, "the correct password", s.ping(t, home, acme), kerr.SaslAuthenticationFailed)
	testbed.Must(t, produce(open))

	s.runCommand(t, "unlock", acme.Username)
	s.wantServed(t, home, acme)
}

func TestALockEndsWithItsPeriod(t *testing.T) {
	t.Parallel()
	const period = 2 * time.Second
	s := startScenario(t, lockingAfter(0, period))
	start := time.Now()
	s.fail(t, home, 1)

	testbed.Eventually(t, func() error { return s.writeOnce(home, acme) })
	wantAtLeast(t, "the lock", start, period)
}

func TestBackoffGrowsWithEachFailureHoweverManyConnectionsShareThem(t *testing.T) {
	t.Parallel()
	const step, guesses = 200 * time.Millisecond, 5
	s := startScenario(t, testbed.Object{"authentication": testbed.Object{"retryBackoffMs": step.Milliseconds()}})
	for _, username := range []string{acme.Username, "nobody"} {
		start := time.Now()
		answered := concurrently(guesses, func(i int) time.Duration {
			err := s.writeOnce(testbed.Host(fmt.Sprint("127.0.81.", i+1)), testbed.Credential{Mechanism: testbed.Plain, Username: username, Password: "x"})
			if !errors.Is(err, kerr.SaslAuthenticationFailed) {
				t.Errorf("a guess gave %v", err)
			}
			return time.Since(start)
		})

		slices.Sort(answered)
		var due time.Duration
		for i, after := range answered {
			due += time.Duration(i+1) * step
			if after < due {
				t.Errorf("guess %d for %s was answered after %v, want at least %v", i+1, username, after, due)
			}
		}
	}
}

func TestAnAddressThatKeepsFailingIsSlowedByDefault(t *testing.T) {
	t.Parallel()
	s := startScenario(t, testbed.Object{})
	concurrently(20, func(int) error { return s.writeOnce(otherHost, guess) })

	start := time.Now()
	s.fail(t, otherHost, 1)
	wantAtLeast(t, "one more guess", start, time.Second)
	s.wantServed(t, otherHost, globex)
}

func TestTheAuditLogNamesTheClientsOwnAddress(t *testing.T) {
	t.Parallel()
	s := planScenario(t, testbed.Object{})
	file := filepath.Join(t.TempDir(), "audit.jsonl")
	s.config.Group["audit"] = testbed.Object{"file": file}
	s.start(t, testbed.Run).fail(t, otherHost, 1)

	testbed.Eventually(t, func() error {
		log, err := os.ReadFile(file)
		if !strings.Contains(string(log), string(otherHost)) {
			return errors.Join(err, fmt.Errorf("the audit log is %q", log))
		}
		return nil
	})
}

func TestAllowFromAdmitsOnlyItsNetworks(t *testing.T) {
	t.Parallel()
	s := planScenario(t, testbed.Object{}).allowOnly(home).start(t, testbed.Run)

	s.wantServed(t, home, acme)
	wantError(t, "the correct password from elsewhere", s.ping(t, otherHost, acme), kerr.SaslAuthenticationFailed)
	s.wantServed(t, otherHost, globex)
}

// allowOnly keeps acme to one address.
func (s *scenario) allowOnly(from testbed.Host) *scenario {
	grants := s.config.Subscriptions[acme.Username]
	grants.AllowFrom = []string{string(from) + "/32"}
	s.config.Subscriptions[acme.Username] = grants
	return s
}
