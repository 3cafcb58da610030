package limit_test

import (
	"net/netip"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

func TestARemovedSubscriptionsAccountIsFreedAndAnothersConductIsKept(t *testing.T) {
	g, now := limit.NewGroup(), time.Now()
	client, rules := netip.MustParseAddrPort("192.0.2.1:1"), &policy.Security{PerSubscription: 1, PerAddress: 1}
	address := limit.AddressOf(client.Addr())
	for _, subscription := range []string{"removed", "kept"} {
		seat := &limit.Seat{Client: client, Since: now}
		g.Account(subscription).Sit(seat, rules)
		seat.Leave(now)
		for range 10 {
			g.Account(subscription).NoteShortLived(address, rules, now)
		}
	}
	removed := weak.Make(g.Account("removed"))

	g.Forget(func(subscription, _ string) bool { return subscription == "kept" })
	if runtime.GC(); removed.Value() != nil {
		t.Error("the removed subscription's account is still in memory")
	}
	if !g.Account("kept").Churning(address, rules, now) {
		t.Error("the other subscription's churn has been forgiven")
	}
}
