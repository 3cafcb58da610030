package limit_test

import (
	"net/netip"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/policy"
)

func TestARemovedSubscriptionsAccountIsFreedAndAnothersChurnIsKept(t *testing.T) {
	g, now := limit.NewGroup(), time.Now()
	client, rules := netip.MustParseAddrPort("192.0.2.1:1"), &policy.Security{PerSubscription: 1, PerAddress: 1}
	address := clientip.AddressOf(client.Addr())
	for _, subscription := range []string{"removed", "kept"} {
		connection := &admission.Connection{Client: client, Since: now}
		g.Account(subscription).Admit(connection, rules)
		connection.Release(now)
		for range 10 {
			g.Account(subscription).NoteShortLived(address, rules, now)
		}
	}
	removed := weak.Make(g.Account("removed").ConnectionSet) // which the account and its history both point to

	g.Forget(func(subscription, _ string) bool { return subscription == "kept" }, now)
	runtime.GC()
	if removed.Value() != nil {
		t.Error("the removed subscription's account is still in memory")
	}
	if !g.Account("kept").Churning(address, rules, now) {
		t.Error("the other subscription's churn has been reset")
	}
}

func TestARemovedUsernameIsForgottenUnlessItHasRecentFailures(t *testing.T) {
	s, now := limit.NewGroup().Lockouts, time.Now()
	rules := &policy.Security{MaxRetries: 0, Lockout: time.Minute}
	try := func(username, ip string, verified bool) lockout.Outcome {
		return s.Decide(lockout.Attempt{Username: username, Exists: true, Address: clientip.AddressOf(netip.MustParseAddr(ip))}, verified, rules, now).Outcome
	}
	const owner, unknownAddress = "192.0.2.1", "192.0.2.2"
	// A lock does not apply to a known address.
	want := map[string]lockout.Outcome{"kept": lockout.Accepted, "removed": lockout.Locked, "removed, and guessed at": lockout.Accepted}
	for username := range want {
		try(username, owner, true)
	}
	try("removed, and guessed at", unknownAddress, false)

	s.Forget([]string{"kept"}, now)
	for username, outcome := range want {
		try(username, unknownAddress, false)
		if got := try(username, owner, true); got != outcome {
			t.Errorf("%s: its owner gets outcome %v, want %v", username, got, outcome)
		}
	}
}

func TestABrokersUserIsForgottenOnceIdleAndItsTrafficStillCounts(t *testing.T) {
	g, now := limit.NewGroup(), time.Now()
	keepAll := func(string, string) bool { return true }
	for _, user := range []string{"", "idle", "connected", "returning"} {
		g.UserAccount("staff", user).Bucket("orders", policy.Produce).Bytes.Add(10)
	}
	g.UserAccount("staff", "connected").Admit(&admission.Connection{}, &policy.Security{PerSubscription: 1, PerAddress: 1})
	g.UserAccount("staff", "idle").NoteRefusal(clientip.Address{}, now)
	idle := weak.Make(g.UserAccount("staff", "idle").ConnectionSet)

	g.Forget(keepAll, now)
	g.Forget(keepAll, now.Add(limit.IdleUserTimeout-1))
	if len(g.Accounts()) != 4 {
		t.Fatal("an account was dropped too soon")
	}
	g.UserAccount("staff", "returning")
	g.Forget(keepAll, now.Add(limit.IdleUserTimeout))
	runtime.GC()
	if idle.Value() != nil || len(g.Accounts()) != 3 {
		t.Errorf("%d accounts remain, and the idle one is in memory: %t", len(g.Accounts()), idle.Value() != nil)
	}
	if sum := g.Traffic()[limit.Flow{Subscription: "staff", Topic: "orders", Direction: policy.Produce}]; sum.Bytes != 40 {
		t.Errorf("the subscription has counted %d bytes, want 40", sum.Bytes)
	}
	g.Forget(func(string, string) bool { return false }, now)
	if flows := g.Traffic(); len(flows) > 0 {
		t.Errorf("a removed subscription still has %v", flows)
	}
}
