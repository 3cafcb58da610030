package limit_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/policy"
)

const right, wrong = true, false

var (
	locking        = &policy.Security{MaxRetries: 2, Lockout: 10 * time.Minute}
	home, stranger = limit.AddressOf(netip.MustParseAddr("192.0.2.1")), limit.AddressOf(netip.MustParseAddr("2001:db8::1"))
	owner, guesser = limit.Attempt{Username: "acme", Exists: true, Address: home}, limit.Attempt{Username: "acme", Exists: true, Address: stranger}
)

// try makes an attempt, and gives the other gateways time to hear of it.
func try(f *limittest.Fleet, gateway int, a limit.Attempt, proved bool) limit.Verdict {
	defer f.Run(news)
	return f.Gateways[gateway].SignIns.Judge(a, proved, locking, f.Now)
}

func lock(f *limittest.Fleet, gateway int, a limit.Attempt) {
	for range locking.MaxRetries + 1 {
		try(f, gateway, a, wrong)
	}
}

func wantEverywhere(t *testing.T, f *limittest.Fleet, a limit.Attempt, want limit.Outcome) {
	t.Helper()
	for i, g := range f.Gateways {
		if got := g.SignIns.Judge(a, right, locking, f.Now).Outcome; got != want {
			t.Errorf("on gateway %d the outcome is %d, want %d", i, got, want)
		}
	}
}

func TestFailuresAddUpAcrossGatewaysAndTheLockHoldsOnAllUntilItsEnd(t *testing.T) {
	f := newFleet(4)
	for gateway := range 3 {
		if v := try(f, gateway, guesser, wrong); v.Locks != (gateway == 2) {
			t.Fatalf("failure %d gave %+v", gateway+1, v)
		}
	}
	f.Add(0)
	f.Run(locking.Lockout - time.Second)
	wantEverywhere(t, f, guesser, limit.Locked)
	f.Run(time.Second)
	wantEverywhere(t, f, guesser, limit.Accepted)
}

func TestFailuresOnGatewaysThatHadNotHeardOfEachOtherStillLock(t *testing.T) {
	f := newFleet(3)
	for _, g := range f.Gateways {
		g.SignIns.Judge(guesser, wrong, locking, f.Now)
	}
	f.Run(news)
	wantEverywhere(t, f, guesser, limit.Locked)
}

func TestBackoffGrowsAndQueuesAcrossGateways(t *testing.T) {
	f, rules := newFleet(2), &policy.Security{MaxRetries: policy.Unlimited, RetryBackoff: 5 * time.Second}
	f.Gateways[0].SignIns.Judge(guesser, wrong, rules, f.Now)
	f.Run(time.Second)
	if wait := f.Gateways[1].SignIns.Judge(guesser, wrong, rules, f.Now).Wait; wait != 14*time.Second {
		t.Errorf("the second failure waits %v, want the first's 4 s and its own 10 s", wait)
	}
}

func TestASuccessOnOneGatewayEndsTheRunOnAll(t *testing.T) {
	f := newFleet(2)
	try(f, 0, owner, right)
	for range 3 {
		try(f, 0, owner, wrong)
		if try(f, 0, owner, wrong).Locks || try(f, 1, owner, right).Outcome != limit.Accepted {
			t.Fatal("two failures in a row have locked the username")
		}
	}
}

func TestAStrangerCannotLockTheOwnerOutOfAGatewayThatItHasNotUsedYet(t *testing.T) {
	f := newFleet(3)
	try(f, 0, owner, right)
	lock(f, 1, guesser)
	wantEverywhere(t, f, owner, limit.Accepted)
	wantEverywhere(t, f, guesser, limit.Locked)
}

func TestALockOnAKnownAddressHoldsForItAndForStrangers(t *testing.T) {
	f := newFleet(2)
	try(f, 0, owner, right)
	lock(f, 0, owner)
	wantEverywhere(t, f, owner, limit.Locked)
	wantEverywhere(t, f, guesser, limit.Locked)
	f.Gateways[1].SignIns.Unlock("acme", f.Now)
	f.Run(news)
	wantEverywhere(t, f, owner, limit.Accepted)
}

func TestEveryGatewayListsALock(t *testing.T) {
	f := newFleet(2)
	f.Gateways[1].SignIns.Name([]string{"acme", "globex"})
	lock(f, 0, guesser)
	want := f.Now.Add(locking.Lockout - news)
	for i, g := range f.Gateways {
		if locks := g.SignIns.Locks(f.Now); len(locks) != 1 || locks[0].Username != "acme" || !locks[0].Until.Equal(want) {
			t.Errorf("gateway %d lists %v, want acme until %v", i, locks, want)
		}
	}
}

func TestALockOutlivesAnEmptiedLedgerAndTheGatewayThatSetIt(t *testing.T) {
	f := newFleet(2)
	lock(f, 0, guesser)
	f.Gateways[0].Dead, f.Ledger = true, &limittest.Model{Ahead: time.Hour}
	f.Add(0)
	f.Run(2 * news)
	wantEverywhere(t, f, guesser, limit.Locked)
}

func TestAnUnlockHoldsEverywhereAndNothingBringsTheLockBack(t *testing.T) {
	for name, meanwhile := range map[string]func(*limittest.Fleet){
		"nothing":               func(*limittest.Fleet) {},
		"the ledger is emptied": func(f *limittest.Fleet) { f.Ledger = &limittest.Model{Ahead: time.Hour} },
		"the unlocker dies":     func(f *limittest.Fleet) { f.Gateways[1].Dead = true },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(3)
			f.Gateways[0].CutOff = true // so its lock reaches the ledger after the unlock
			lock(f, 0, guesser)
			lock(f, 2, guesser)
			f.Gateways[1].SignIns.Unlock("acme", f.Now)
			f.Run(news)
			meanwhile(f)
			f.Gateways[0].CutOff = false
			f.Add(0)
			f.Run(settling)
			if try(f, 0, guesser, wrong).Outcome != limit.Failed || try(f, 3, guesser, wrong).Locks {
				t.Error("failures from before the unlock still count")
			}
			wantEverywhere(t, f, guesser, limit.Accepted)
		})
	}
}

func TestAnUnlockDoesNotPreventTheNextLock(t *testing.T) {
	f := newFleet(2)
	lock(f, 0, guesser)
	f.Gateways[1].SignIns.Unlock("acme", f.Now)
	lock(f, 1, guesser)
	wantEverywhere(t, f, guesser, limit.Locked)
}

func TestAUsernameThatDoesNotExistFaresLikeOneThatDoes(t *testing.T) {
	verdicts := func(a limit.Attempt) (all []limit.Verdict) {
		f := newFleet(3)
		for i := range 6 {
			all = append(all, try(f, i%3, a, wrong))
		}
		return all
	}
	if got, want := verdicts(limit.Attempt{Username: "nobody", Address: stranger}), verdicts(guesser); !slices.Equal(got, want) {
		t.Errorf("it gets %v, and a real one %v", got, want)
	}
}

func TestAFloodOfNamesDelaysNoRealLockAndNoNameReachesTheLedger(t *testing.T) {
	f := newFleet(2)
	for i := range 50 * limit.Page {
		f.Gateways[0].SignIns.Judge(limit.Attempt{Username: fmt.Sprint("acme", i), Address: stranger}, wrong, locking, f.Now)
	}
	lock(f, 0, guesser)
	wantEverywhere(t, f, guesser, limit.Locked)
	ledger := f.Ledger.(*limittest.Model)
	if users := len(ledger.Notices(limit.UserBoard)); users != 1 {
		t.Errorf("the board of real usernames has %d notices", users)
	}
	for _, notice := range append(ledger.Notices(limit.UserBoard), ledger.Notices(limit.NobodyBoard)...) {
		if bytes.Contains(notice.Body, []byte("acme")) {
			t.Fatalf("a notice has a name: %q", notice.Body)
		}
	}
}

func TestWithNoLocksOrBackoffTheLedgerHearsOfNoSignIn(t *testing.T) {
	f := newFleet(1)
	for _, proved := range []bool{wrong, right} {
		f.Gateways[0].SignIns.Judge(owner, proved, &policy.Security{MaxRetries: policy.Unlimited}, f.Now)
	}
	f.Run(news)
	for board := range limit.Board(limit.Boards) {
		if notices := f.Ledger.(*limittest.Model).Notices(board); len(notices) > 0 {
			t.Errorf("board %d has %v", board, notices)
		}
	}
}

func TestALockKeepsItsLengthWhenTheLedgersClockJumps(t *testing.T) {
	for _, jump := range []time.Duration{-time.Hour, time.Hour} {
		f := newFleet(2)
		lock(f, 0, guesser)
		f.Ledger = &limittest.Model{Ahead: time.Hour + jump}
		f.Run(locking.Lockout - time.Second)
		wantEverywhere(t, f, guesser, limit.Locked)
		f.Run(time.Second)
		wantEverywhere(t, f, guesser, limit.Accepted)
	}
}

func TestAFailureFromBeforeALedgerWhoseClockIsBehindShutsNobodyOut(t *testing.T) {
	f := limittest.NewFleet(1, nil)
	try(f, 0, guesser, wrong)
	f.Ledger = &limittest.Model{Ahead: -time.Hour}
	f.Run(news)
	wantEverywhere(t, f, guesser, limit.Accepted)
}
