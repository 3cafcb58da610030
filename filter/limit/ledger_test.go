package limit_test

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/policy"
)

// The simulations have one goroutine, so this is the test in which the race detector checks a ledger session.
func TestConnectionsComeAndGoDuringExchangesAndLeaveNothingClaimed(t *testing.T) {
	g, ledger, id := limit.NewGroup(), &limittest.Model{}, ledgerproto.GatewayID{1}
	var ticks atomic.Int64
	start := time.Now()
	now := func() time.Time { return start.Add(time.Duration(ticks.Load()) * ledgerproto.Interval) }
	exchange := func() {
		ticks.Add(1)
		x := g.Ledger.Prepare(now())
		if reply, err := ledger.Exchange(id, &x.Request, now()); err != nil || !g.Ledger.Apply(x, reply, now()) {
			t.Errorf("an exchange has failed: %v", err)
		}
	}
	g.Ledger.Open(id, 1, now())

	var connections sync.WaitGroup
	var open atomic.Int64
	for _, subscription := range []string{"acme", "acme", "globex"} {
		open.Add(1)
		connections.Go(func() {
			defer open.Add(-1)
			for range 2000 {
				account, connection := g.Account(subscription), &admission.Connection{Client: netip.MustParseAddrPort("192.0.2.1:1"), Wake: func() {}}
				g.Lockouts.Decide(owner, right, locking, now())
				if account.Admit(connection, &policy.Security{PerSubscription: 1, PerAddress: policy.Unlimited}) {
					throttle := account.Bucket("orders", policy.Produce).NewThrottle()
					throttle.Wait(limittest.Quota, 1, now())
					throttle.Count(1, 1)
					throttle.Settle(now())
					connection.Release(now())
				}
			}
		})
	}
	for open.Load() > 0 {
		exchange()
	}
	connections.Wait()
	for range time.Minute / ledgerproto.Interval {
		exchange()
	}
	if left := ledger.Counters(); left != 0 {
		t.Errorf("%d counters are still claimed", left)
	}
}
