package filter

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/policy"
)

const home, office, outsider = "198.51.100.1", "198.51.100.2", "203.0.113.9"

func (w *world) restrict(security *api.Security) *world {
	w.spec.Security = security
	w.publish()
	return w
}

func locking(retries, seconds, backoffMs int64) *api.Security {
	return &api.Security{Authentication: &api.AuthenticationSecurity{MaxRetries: &retries, LockoutPeriod: &seconds, RetryBackoffMs: &backoffMs}}
}

// try sends a password and leaves the answer to come.
func (w *world) try(ip, username, password string) *socket {
	s := w.connectAs(from(ip), firstPort)
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.Plain))
	s.send(plainLogin(username, password))
	return s
}

// await passes time until the client is answered or closed, and returns how much.
func (s *socket) await() time.Duration {
	began := s.now
	for len(s.toClient) == 0 && s.closed == StayOpen && s.now.Sub(began) < time.Hour {
		s.pass(10 * time.Millisecond)
	}
	return s.now.Sub(began)
}

// outcome is "in", "wrong" or "locked".
func (s *socket) outcome() string {
	s.await()
	switch message := receive[*kmsg.SASLAuthenticateResponse](s, plainLogin("", "")).ErrorMessage; {
	case message == nil:
		return "in"
	case strings.Contains(*message, "too many"):
		return "locked"
	}
	return "wrong"
}

func (w *world) expect(want, ip, username, password string) {
	w.t.Helper()
	if got := w.try(ip, username, password).outcome(); got != want {
		w.t.Fatalf("%s from %s: %s, want %s", username, ip, got, want)
	}
}

func (w *world) fail(times int, ip, username string) {
	w.t.Helper()
	for range times {
		w.expect("wrong", ip, username, "guess")
	}
}

func TestOneFailureMoreThanMaxRetriesLocksForThePeriod(t *testing.T) {
	w := newWorld(t).restrict(locking(3, 300, 0))
	for range 2 { // a success ends the run
		w.fail(3, home, "acme")
		w.expect("in", home, "acme", password)
	}
	w.fail(4, home, "acme")
	w.lastEvent(Locked)
	w.pass(295 * time.Second)
	w.expect("locked", home, "acme", password)
	w.pass(5 * time.Second)
	w.expect("in", home, "acme", password)
}

func TestALockDoesNotShutOutTheUsernamesOwner(t *testing.T) {
	for _, guesser := range []string{outsider, office} {
		w := newWorld(t).restrict(locking(2, 300, 0))
		open := w.linked()
		w.expect("in", home, "acme", password)
		w.expect("in", office, "acme", password)
		w.fail(3, guesser, "acme")
		w.expect("in", home, "acme", password)
		w.expect("locked", guesser, "acme", password)
		w.expect("locked", "203.0.113.77", "acme", password)
		open.send(heartbeat())
		open.brokerReads()
	}
}

func TestChangingAddressGivesAGuesserNoMoreTries(t *testing.T) {
	w := newWorld(t).restrict(locking(2, 300, 0))
	for i := range 3 {
		w.fail(1, fmt.Sprint("203.0.113.", i), "acme")
	}
	w.expect("locked", outsider, "acme", password)
}

func TestAnUnknownNameLocksAndWaitsLikeAKnownOne(t *testing.T) {
	history := func(username string) (seen []string) {
		w := newWorld(t).restrict(locking(3, 300, 500))
		for range 8 {
			s := w.try(outsider, username, "guess")
			seen = append(seen, fmt.Sprint(s.await(), " ", s.outcome()))
		}
		return seen
	}
	if known, unknown := history("acme"), history("nobody"); !slices.Equal(known, unknown) || known[3] != "2.1s wrong" || known[4] != "100ms locked" {
		t.Errorf("%q and %q", known, unknown)
	}
}

func TestUnlockEndsALockAtEveryAddress(t *testing.T) {
	w := newWorld(t).restrict(locking(0, 300, 0))
	w.expect("in", home, "acme", password)
	w.fail(1, home, "acme")
	if locks := w.limits.Lockouts.Locks(w.now); len(locks) != 1 || !w.limits.Lockouts.Unlock("acme", w.now) {
		t.Fatalf("locks: %v", locks)
	}
	w.expect("in", home, "acme", password)
	w.expect("in", outsider, "acme", password)
}

func TestWithoutAPeriodNothingLocks(t *testing.T) {
	for _, period := range []int64{-1, 0} {
		w := newWorld(t).restrict(locking(1, period, 0))
		w.fail(5, home, "acme")
		w.expect("in", home, "acme", password)
	}
}

func TestParallelGuessesWaitAsIfTheyCameOneAfterAnother(t *testing.T) {
	w := newWorld(t).restrict(locking(-1, -1, 1000))
	var guesses []*socket
	for i, guess := range []string{"a", "b", "c", password, "d"} {
		guesses = append(guesses, w.try(fmt.Sprint("203.0.113.", i), "acme", guess))
	}
	guesses[1].await()
	if len(guesses[3].toClient) > 0 {
		t.Error("the right password was answered out of order, so silence would mark the wrong ones")
	}
	guesses[2].await()
	if w.now.Sub(epoch) != 6*time.Second+auth.FailureDelay || guesses[3].outcome() != "in" {
		t.Errorf("three failures took %v", w.now.Sub(epoch))
	}
}

func TestGuessesPastTheBackoffsCapGetNoVerdict(t *testing.T) {
	w := newWorld(t).restrict(locking(-1, -1, 600_000))
	first := w.try(outsider, "acme", "a")
	w.try(outsider, "acme", "b")
	last := w.try(outsider, "acme", password)
	last.await()
	if len(last.toClient) > 0 {
		t.Errorf("the last was told %q", last.toClient)
	}
	first.await()
	if w.now.Sub(epoch).Round(time.Second) != lockout.MaxBackoff {
		t.Errorf("the first waited %v", w.now.Sub(epoch))
	}
}

func TestAFailingAddressIsSlowedByDefaultButItsGoodClientsGetIn(t *testing.T) {
	w := newWorld(t)
	w.expect("in", home, "acme", password)
	var waits []time.Duration
	for i := range 30 {
		waits = append(waits, w.try(home, fmt.Sprint("user", i), "guess").await())
	}
	if waits[4] != auth.FailureDelay || waits[29] < 1500*time.Millisecond || !slices.IsSorted(waits[:15]) {
		t.Errorf("waits: %v", waits)
	}
	if returning, elsewhere := w.try(home, "acme", password), w.try(office, "acme", password); returning.await()+elsewhere.await() != 0 {
		t.Error("a good client was slowed")
	}
}

func TestAddressesInOneIPv6NetworkCountAsOne(t *testing.T) {
	w := newWorld(t)
	for i := range 20 {
		w.fail(1, fmt.Sprintf("2001:db8::%x", i+1), "nobody")
	}
	if near, far := w.try("2001:db8::ffff", "x", "y").await(), w.try("2001:db8:0:1::1", "x", "y").await(); near < time.Second || far != auth.FailureDelay {
		t.Errorf("waited %v and %v", near, far)
	}
}

func TestAllowFromRefusesOtherAddressesAsAWrongPassword(t *testing.T) {
	w := newWorld(t)
	w.spec.Subscriptions["acme"].AllowFrom = []string{"198.51.100.0/24"}
	w.publish()
	w.expect("in", home, "acme", password)
	w.expect("wrong", outsider, "acme", password)
	if w.lastEvent(AuthenticationFailed).Reason != "address_not_allowed" {
		t.Errorf("events: %+v", w.events)
	}
}

func TestAProxyHeaderIsBelievedOnlyFromATrustedPeer(t *testing.T) {
	w := newWorld(t)
	w.spec.ProxyProtocol = &api.ProxyProtocol{Trusted: []string{"10.0.0.0/24"}}
	w.publish()
	w.connectAs(Peer{Direct: from("10.0.0.5").Direct, Claimed: from(home).Direct}, firstPort).authenticate()
	if seen := w.lastEvent(Authenticated).Client; seen != from(home).Direct {
		t.Errorf("the client is %v", seen)
	}
	forger := w.connectAs(Peer{Direct: from(outsider).Direct, Claimed: from(home).Direct}, firstPort)
	forger.send(versions())
	if event := w.lastEvent(ClientFault); event.Client != from(outsider).Direct || len(forger.toClient) > 0 {
		t.Errorf("reported %+v, and answered %q", event, forger.toClient)
	}
}

func TestOneConnectionTooManyGetsNoVerdictAndIsClosedAfterTheDelay(t *testing.T) {
	for name, limits := range map[string]*api.ConnectionSecurity{"perSubLimit": {PerSubLimit: new(int64(2))}, "perAddressLimit": {PerAddressLimit: new(int64(2))}} {
		w := newWorld(t).restrict(policy.MergeSecurity(locking(0, 300, 0), &api.Security{Connection: limits}))
		first, _, extra := w.linked(), w.linked(), w.try("198.51.100.7", "acme", password)
		if wait := extra.await(); w.lastEvent(ClientFault).Reason != "connection_limit" || len(extra.toClient) > 0 || wait < 8*time.Second {
			t.Errorf("%s: told %q after %v; events %+v", name, extra.toClient, wait, w.events)
		}
		first.call(input{ClientEnded: true})
		w.linked()
	}
}

func TestIdleSocketsCannotKeepOutAClientThatSharesTheirAddress(t *testing.T) {
	w := newWorld(t)
	w.limits.Handshakes = admission.NewQueue(100, 10)
	elsewhere := w.connectAs(from(home), firstPort)
	for range 50 {
		w.connect(firstPort)
	}
	w.linked()
	elsewhere.authenticate()
	w.sockets[1].expectOpen(false)
	if w.limits.Handshakes.Len() != 9 {
		t.Errorf("%d handshakes remain", w.limits.Handshakes.Len())
	}
}

func TestAChurnerWaitsForTheCloseDelayAndNobodyElseDoes(t *testing.T) {
	for name, leave := range map[string]func(*socket){
		"closing":   func(s *socket) { s.call(input{ClientEnded: true}) },
		"resetting": func(s *socket) { s.conn.Closed("", s.now); s.wakeAt = time.Time{} },
	} {
		w := newWorld(t)
		quick, s := 0, w.try(home, "acme", password)
		for ; len(s.toClient) > 0 && quick < 1000; quick++ {
			leave(s)
			s = w.try(home, "acme", password)
		}
		other := w.try(office, "acme", password).await()
		if wait := s.await(); quick != 33 || wait < 8*time.Second || wait > 12*time.Second || s.outcome() != "in" || other != 0 {
			t.Errorf("%s: %d quick connections, then a wait of %v, and %v for another address", name, quick, wait, other)
		}
	}
}

func TestFiveHundredHealthyClientsThatStartTogetherAreNotSlowed(t *testing.T) {
	w := newWorld(t)
	for range 2 { // each drops a bootstrap connection, and all do so before any has a lasting one
		var bootstraps []*socket
		for range 500 {
			bootstraps = append(bootstraps, w.connect(bootstrapPort).authenticate())
		}
		for _, s := range bootstraps {
			s.call(input{ClientEnded: true})
		}
	}
	w.connect(firstPort).authenticate()
	if w.now != epoch {
		t.Errorf("it took %v", w.now.Sub(epoch))
	}
}

func TestAFloodCannotEvictAClientThatTheGatewayItselfIsKeepingWaiting(t *testing.T) {
	w := newWorld(t)
	w.limits.Handshakes = admission.NewQueue(100, 10)
	w.fail(20, home, "nobody")
	good := w.try(home, "acme", password)
	for range 50 {
		w.connectAs(from(home), firstPort)
		w.pass(time.Millisecond)
	}
	if got := good.outcome(); got != "in" {
		t.Error(got)
	}
}

func TestMakingTheBrokerCloseIsChurnToo(t *testing.T) {
	w := newWorld(t)
	for range 33 {
		s := w.linked()
		s.send(produce(0, 100, "orders"))
		s.call(input{BrokerEnded: true})
	}
	if wait := w.try("198.51.100.7", "acme", password).await(); wait < 8*time.Second {
		t.Errorf("it waited %v", wait)
	}
}

func TestABackoffIsReportedUnderTheUsernameThatWasNamed(t *testing.T) {
	w := newWorld(t)
	for !slices.ContainsFunc(w.events, func(e Event) bool { return e.Kind == Slowed }) {
		w.try(home, "acme", "guess")
	}
	slowed := w.events[slices.IndexFunc(w.events, func(e Event) bool { return e.Kind == Slowed })]
	if slowed.Credential == nil || slowed.Credential.Username != "acme" {
		t.Errorf("got %+v", slowed)
	}
}
