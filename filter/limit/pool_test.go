package limit_test

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/policy"
)

// The simulations have one goroutine. This is what the race detector sees of a pool.
func TestConnectionsComeAndGoWhileThePoolExchangesAndLeaveNothingClaimed(t *testing.T) {
	g, ledger, id := limit.NewGroup(), &limittest.Model{}, limit.GatewayID{1}
	var ticks atomic.Int64
	start := time.Now()
	now := func() time.Time { return start.Add(time.Duration(ticks.Load()) * limit.Interval) }
	exchange := func() {
		ticks.Add(1)
		x := g.Pool.Draft(now())
		if reply, err := ledger.Exchange(id, &x.Request, now()); err != nil || !g.Pool.Settle(x, reply, now()) {
			t.Errorf("an exchange has failed: %v", err)
		}
	}
	g.Pool.Open(id, 1, now())

	var connections sync.WaitGroup
	var open atomic.Int64
	for _, subscription := range []string{"acme", "acme", "globex"} {
		open.Add(1)
		connections.Go(func() {
			defer open.Add(-1)
			for range 2000 {
				account, seat := g.Account(subscription), &limit.Seat{Client: netip.MustParseAddrPort("192.0.2.1:1"), Wake: func() {}}
				g.SignIns.Judge(owner, right, locking, now())
				if account.Sit(seat, &policy.Security{PerSubscription: 1, PerAddress: policy.Unlimited}) {
					lane := account.Meter("orders", policy.Produce).NewLane()
					lane.Wait(limittest.Quota, 1, now())
					lane.Carry(1, 1)
					lane.Settle(now())
					seat.Leave(now())
				}
			}
		})
	}
	for open.Load() > 0 {
		exchange()
	}
	connections.Wait()
	for range time.Minute / limit.Interval {
		exchange()
	}
	if left := ledger.Tallies(); left != 0 {
		t.Errorf("%d tallies are still claimed", left)
	}
}
