package limit_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/policy"
)

const right, wrong = true, false

var (
	locking              = &policy.Security{MaxRetries: 2, Lockout: 10 * time.Minute}
	home, unknownAddress = clientip.AddressOf(netip.MustParseAddr("192.0.2.1")), clientip.AddressOf(netip.MustParseAddr("2001:db8::1"))
	owner, guesser       = lockout.Attempt{Username: "acme", Exists: true, Address: home}, lockout.Attempt{Username: "acme", Exists: true, Address: unknownAddress}
)

// try makes an attempt, and gives the other gateways time to learn of it.
func try(f *limittest.Fleet, gateway int, a lockout.Attempt, verified bool) lockout.Verdict {
	defer f.Run(propagation)
	return f.Gateways[gateway].Lockouts.Decide(a, verified, locking, f.Now)
}

func lock(f *limittest.Fleet, gateway int, a lockout.Attempt) {
	for range locking.MaxRetries + 1 {
		try(f, gateway, a, wrong)
	}
}

func wantEverywhere(t *testing.T, f *limittest.Fleet, a lockout.Attempt, want lockout.Outcome) {
	t.Helper()
	for i, g := range f.Gateways {
		if got := g.Lockouts.Decide(a, right, locking, f.Now).Outcome; got != want {
			t.Errorf("on gateway %d the outcome is %d, want %d", i, got, want)
		}
	}
}

func TestFailuresAddUpAcrossGatewaysAndTheLockAppliesOnAllUntilItsEnd(t *testing.T) {
	f := newFleet(4)
	for gateway := range 3 {
		if v := try(f, gateway, guesser, wrong); v.Locks != (gateway == 2) {
			t.Fatalf("failure %d gave %+v", gateway+1, v)
		}
	}
	f.Add(0)
	f.Run(locking.Lockout - time.Second)
	wantEverywhere(t, f, guesser, lockout.Locked)
	f.Run(time.Second)
	wantEverywhere(t, f, guesser, lockout.Accepted)
}

func TestFailuresOnGatewaysThatHadNotSyncedYetStillLock(t *testing.T) {
	f := newFleet(3)
	for _, g := range f.Gateways {
		g.Lockouts.Decide(guesser, wrong, locking, f.Now)
	}
	f.Run(propagation)
	wantEverywhere(t, f, guesser, lockout.Locked)
}

func TestBackoffGrowsAndQueuesAcrossGateways(t *testing.T) {
	f, rules := newFleet(2), &policy.Security{MaxRetries: policy.Unlimited, RetryBackoff: 5 * time.Second}
	f.Gateways[0].Lockouts.Decide(guesser, wrong, rules, f.Now)
	f.Run(time.Second)
	if wait := f.Gateways[1].Lockouts.Decide(guesser, wrong, rules, f.Now).Wait; wait != 14*time.Second {
		t.Errorf("the second failure waits %v, want the first's 4 s and its own 10 s", wait)
	}
}

func TestASuccessOnOneGatewayEndsTheStreakOnAll(t *testing.T) {
	f := newFleet(2)
	try(f, 0, owner, right)
	for range 3 {
		try(f, 0, owner, wrong)
		if try(f, 0, owner, wrong).Locks || try(f, 1, owner, right).Outcome != lockout.Accepted {
			t.Fatal("two failures in a row have locked the username")
		}
	}
}

func TestAnUnknownAddressCannotLockTheOwnerOutOfAGatewayThatItHasNotUsedYet(t *testing.T) {
	f := newFleet(3)
	try(f, 0, owner, right)
	lock(f, 1, guesser)
	wantEverywhere(t, f, owner, lockout.Accepted)
	wantEverywhere(t, f, guesser, lockout.Locked)
}

func TestALockOnAKnownAddressAlsoAppliesToUnknownAddresses(t *testing.T) {
	f := newFleet(2)
	try(f, 0, owner, right)
	lock(f, 0, owner)
	wantEverywhere(t, f, owner, lockout.Locked)
	wantEverywhere(t, f, guesser, lockout.Locked)
	f.Gateways[1].Lockouts.Unlock("acme", f.Now)
	f.Run(propagation)
	wantEverywhere(t, f, owner, lockout.Accepted)
}

func TestEveryGatewayListsALock(t *testing.T) {
	f := newFleet(2)
	f.Gateways[1].Lockouts.SetUsernames([]string{"acme", "globex"})
	lock(f, 0, guesser)
	want := f.Now.Add(locking.Lockout - propagation)
	for i, g := range f.Gateways {
		if locks := g.Lockouts.Locks(f.Now); len(locks) != 1 || locks[0].Username != "acme" || !locks[0].Until.Equal(want) {
			t.Errorf("gateway %d lists %v, want acme until %v", i, locks, want)
		}
	}
}

func TestALockOutlivesAnEmptiedLedgerAndTheGatewayThatSetIt(t *testing.T) {
	f := newFleet(2)
	lock(f, 0, guesser)
	f.Gateways[0].Dead, f.Ledger = true, &limittest.Model{Ahead: time.Hour}
	f.Add(0)
	f.Run(2 * propagation)
	wantEverywhere(t, f, guesser, lockout.Locked)
}

func TestAnUnlockAppliesEverywhereAndNothingBringsTheLockBack(t *testing.T) {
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
			f.Gateways[1].Lockouts.Unlock("acme", f.Now)
			f.Run(propagation)
			meanwhile(f)
			f.Gateways[0].CutOff = false
			f.Add(0)
			f.Run(settling)
			if try(f, 0, guesser, wrong).Outcome != lockout.Failed || try(f, 3, guesser, wrong).Locks {
				t.Error("failures from before the unlock still count")
			}
			wantEverywhere(t, f, guesser, lockout.Accepted)
		})
	}
}

func TestAnUnlockDoesNotPreventTheNextLock(t *testing.T) {
	f := newFleet(2)
	lock(f, 0, guesser)
	f.Gateways[1].Lockouts.Unlock("acme", f.Now)
	lock(f, 1, guesser)
	wantEverywhere(t, f, guesser, lockout.Locked)
}

func TestAUsernameThatDoesNotExistIsTreatedLikeOneThatDoes(t *testing.T) {
	verdicts := func(a lockout.Attempt) (all []lockout.Verdict) {
		f := newFleet(3)
		for i := range 6 {
			all = append(all, try(f, i%3, a, wrong))
		}
		return all
	}
	if got, want := verdicts(lockout.Attempt{Username: "nobody", Address: unknownAddress}), verdicts(guesser); !slices.Equal(got, want) {
		t.Errorf("it gets %v, and a real one %v", got, want)
	}
}

func TestAFloodOfNamesDelaysNoRealLockAndNoNameReachesTheLedger(t *testing.T) {
	f := newFleet(2)
	for i := range 50 * ledgerproto.PageSize {
		f.Gateways[0].Lockouts.Decide(lockout.Attempt{Username: fmt.Sprint("acme", i), Address: unknownAddress}, wrong, locking, f.Now)
	}
	lock(f, 0, guesser)
	wantEverywhere(t, f, guesser, lockout.Locked)
	ledger := f.Ledger.(*limittest.Model)
	if users := len(ledger.Entries(ledgerproto.UserTable)); users != 1 {
		t.Errorf("the table of existing usernames has %d entries", users)
	}
	for _, entry := range append(ledger.Entries(ledgerproto.UserTable), ledger.Entries(ledgerproto.UnknownUserTable)...) {
		if bytes.Contains(entry.Body, []byte("acme")) {
			t.Fatalf("an entry has a name: %q", entry.Body)
		}
	}
}

func TestWithNoLocksOrBackoffNoAttemptReachesTheLedger(t *testing.T) {
	f := newFleet(1)
	for _, verified := range []bool{wrong, right} {
		f.Gateways[0].Lockouts.Decide(owner, verified, &policy.Security{MaxRetries: policy.Unlimited}, f.Now)
	}
	f.Run(propagation)
	for table := range ledgerproto.Table(ledgerproto.Tables) {
		if entries := f.Ledger.(*limittest.Model).Entries(table); len(entries) > 0 {
			t.Errorf("table %d has %v", table, entries)
		}
	}
}

func TestALockKeepsItsLengthWhenTheLedgersClockJumps(t *testing.T) {
	for _, jump := range []time.Duration{-time.Hour, time.Hour} {
		f := newFleet(2)
		lock(f, 0, guesser)
		f.Ledger = &limittest.Model{Ahead: time.Hour + jump}
		f.Run(locking.Lockout - time.Second)
		wantEverywhere(t, f, guesser, lockout.Locked)
		f.Run(time.Second)
		wantEverywhere(t, f, guesser, lockout.Accepted)
	}
}

func TestAFailureFromBeforeALedgerWhoseClockIsBehindLocksNobodyOut(t *testing.T) {
	f := limittest.NewFleet(1, nil)
	try(f, 0, guesser, wrong)
	f.Ledger = &limittest.Model{Ahead: -time.Hour}
	f.Run(propagation)
	wantEverywhere(t, f, guesser, lockout.Accepted)
}
