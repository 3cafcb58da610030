package limit_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

const (
	batch = 10 * time.Millisecond
	// settling is long enough for the grants of an empty ledger to apply, and for the shares to adjust.
	settling = ledgerproto.Lease + 2*time.Second
)

// newFleet returns gateways that use their ledger's grants.
func newFleet(gateways int) *limittest.Fleet {
	f := limittest.NewFleet(gateways, &limittest.Model{Ahead: time.Hour})
	f.Run(settling)
	return f
}

// offer starts one client on each of the first gateways.
func offer(f *limittest.Fleet, rates ...float64) (clients []*limittest.Client) {
	for i, rate := range rates {
		clients = append(clients, f.Start(f.Gateways[i], "acme", limittest.Client{Offered: rate, Batch: batch}))
	}
	return clients
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("%s is %.3f, want %.3f ± %.3f", what, got, want, tolerance)
	}
}

func wantRates(t *testing.T, f *limittest.Fleet, over time.Duration, clients []*limittest.Client, want ...float64) {
	t.Helper()
	each, _ := f.Rates(over, clients...)
	for i := range want {
		wantNear(t, fmt.Sprint("the rate of client ", i), each[i], want[i], 0.02+want[i]/12)
	}
}

func TestAQuotaIsSharedByDemandAndNoGatewayStarvesAnother(t *testing.T) {
	for name, c := range map[string]struct{ offered, want []float64 }{
		"one gateway":          {[]float64{3}, []float64{1}},
		"even":                 {[]float64{1, 1, 1}, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3}},
		"90 to 10":             {[]float64{1.8, 0.1, 0.1}, []float64{0.8, 0.1, 0.1}},
		"two light":            {[]float64{2, 0.25, 0.25}, []float64{0.5, 0.25, 0.25}},
		"two heavy":            {[]float64{9, 0.8, 0.1}, []float64{0.45, 0.45, 0.1}},
		"above an equal share": {[]float64{2, 0.4, 0.05}, []float64{0.55, 0.4, 0.05}},
		"under the quota":      {[]float64{0.8, 0.05, 0.05}, []float64{0.8, 0.05, 0.05}},
	} {
		for _, honorsThrottle := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", honors throttle time: ", honorsThrottle), func(t *testing.T) {
				f := newFleet(3)
				clients := offer(f, c.offered...)
				for _, client := range clients {
					client.HonorsThrottle = honorsThrottle
				}
				f.Run(3 * time.Second)
				wantRates(t, f, 10*time.Second, clients, c.want...)
				var want float64
				for _, rate := range c.want {
					want += rate
				}
				_, sum := f.Rates(20*time.Second, clients...)
				wantNear(t, "the sum", sum, want-0.02, 0.05)
			})
		}
	}
}

func TestUnevenLoadGetsItsQuotaWithinATenthWhateverTheSizeOfItsBatches(t *testing.T) {
	for _, size := range []int{50, 100, 200, 500} {
		for _, honorsThrottle := range []bool{false, true} {
			f := newFleet(3)
			var clients []*limittest.Client
			for i, rate := range []float64{1.8, 0.1, 0.1} {
				clients = append(clients, f.Start(f.Gateways[i], "acme", limittest.Client{Offered: rate, Batch: time.Duration(size) * time.Millisecond, HonorsThrottle: honorsThrottle}))
			}
			_, sum := f.Rates(2*time.Minute, clients...)
			wantNear(t, fmt.Sprintf("with batches of %d ms the rate", size), sum, 0.95, 0.05)
		}
	}
}

func TestTrafficWellWithinItsQuotaDoesNotWait(t *testing.T) {
	f := newFleet(20)
	clients := offer(f, 0.3, 0.05, 0.01, 0.01)
	f.Run(3 * time.Second)
	for _, c := range clients {
		c.Waited = 0
	}
	f.Run(time.Minute)
	for i, c := range clients {
		if c.Waited > 0 {
			t.Errorf("client %d waited %v", i, c.Waited)
		}
	}
}

func TestANewClientSoonHasAnEqualShareBesideSaturatedGateways(t *testing.T) {
	for _, before := range []float64{0.0001, 0.01, 0.1} {
		f := newFleet(3)
		clients := offer(f, 2, 2, before)
		f.Run(5 * time.Second)
		clients[2].Stopped = true
		clients[2] = f.Start(f.Gateways[2], "acme", limittest.Client{Offered: 2, Batch: batch})
		f.Run(3 * time.Second)
		wantRates(t, f, 2*time.Second, clients, 1.0/3, 1.0/3, 1.0/3)
	}
}

func TestAClientGainsNothingByMovingBetweenGateways(t *testing.T) {
	for _, stay := range []time.Duration{100 * time.Millisecond, 300 * time.Millisecond, time.Second, 3 * time.Second, 15 * time.Second} {
		for _, gateways := range []int{2, 3, 30} {
			f := newFleet(gateways)
			var sent time.Duration
			const total = time.Minute
			var clients []*limittest.Client
			for i := range int(total / stay) {
				clients = append(clients, f.Start(f.Gateways[i%gateways], "acme", limittest.Client{Offered: 5, Batch: batch}))
				f.Run(stay)
				clients[i].Stopped = true
			}
			for _, c := range clients {
				sent += c.Sent
			}
			if allowed := total + quota.Burst + time.Duration(gateways)*batch; sent > allowed {
				t.Errorf("moving among %d gateways every %v, it used %v of the quota in %v", gateways, stay, sent, total)
			}
		}
	}
}

func TestStartingOnEveryGatewayAtOnceGainsNoBurst(t *testing.T) {
	const gateways = 50
	f := newFleet(gateways)
	var clients []*limittest.Client
	for _, g := range f.Gateways {
		clients = append(clients, f.Start(g, "acme", limittest.Client{Offered: 5, Batch: time.Millisecond}))
	}
	_, sum := f.Rates(5*time.Second, clients...)
	wantNear(t, "the rate of the first 5 s", sum, 0.97, 0.05)
}

func TestALargeBatchIsChargedToTheWholeGroup(t *testing.T) {
	f := newFleet(2)
	large := f.Start(f.Gateways[0], "acme", limittest.Client{Offered: 1, Batch: 10 * time.Second})
	f.Run(time.Millisecond)
	large.Stopped = true
	moved := f.Start(f.Gateways[1], "acme", limittest.Client{Offered: 5, Batch: batch})
	f.Run(30 * time.Second)
	wantNear(t, "the seconds of quota used in 30 s", (large.Sent + moved.Sent).Seconds(), 29, 1.25)
}

func TestADeadGatewaysShareExpires(t *testing.T) {
	f := newFleet(3)
	clients := offer(f, 2, 2, 2)
	f.Run(3 * time.Second)
	f.Gateways[2].Dead = true
	f.Run(ledgerproto.Lease + time.Second)
	wantRates(t, f, 5*time.Second, clients, 0.5, 0.5, 0)
}

func TestAnIdleBucketLeavesTheLedgerAndComesBack(t *testing.T) {
	f := newFleet(2)
	client := offer(f, 2)[0]
	f.Run(time.Second)
	client.Stopped = true
	f.Run(15 * time.Second)
	if f.Ledger.(*limittest.Model).Counters() != 0 {
		t.Error("the ledger still has the claim")
	}
	clients := offer(f, 2)
	f.Run(time.Second)
	wantRates(t, f, 5*time.Second, clients, 1)
}

// ledgerFunc tampers with a model's replies.
type ledgerFunc struct {
	limittest.Ledger
	tamper func(*ledgerproto.Reply)
}

func (l ledgerFunc) Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, now time.Time) (*ledgerproto.Reply, error) {
	reply, err := l.Ledger.Exchange(id, request, now)
	l.tamper(reply)
	return reply, err
}

func granting(grant ledgerproto.Grant) func(*ledgerproto.Reply) {
	return func(r *ledgerproto.Reply) {
		for i := range r.Grants {
			r.Grants[i] = grant
		}
	}
}

func TestALedgerThatIsGoneOrRepliesWronglyMeansTheFairShare(t *testing.T) {
	for name, tamper := range map[string]func(*ledgerproto.Reply){
		"gone":                    nil,
		"grants too much":         granting(ledgerproto.Grant{Granted: math.MaxUint32}),
		"grants nothing":          granting(ledgerproto.Grant{Others: ledgerproto.Sums{Held: ledgerproto.WholeQuota, Saturated: 1, Holders: 1}}),
		"drops grants":            func(r *ledgerproto.Reply) { r.Grants = append(r.Grants, ledgerproto.Grant{}) },
		"counts no gateways":      func(r *ledgerproto.Reply) { r.Gateways = 0 },
		"counts too many":         func(r *ledgerproto.Reply) { r.Gateways = math.MaxInt32 },
		"has too many saturated":  granting(ledgerproto.Grant{Others: ledgerproto.Sums{Saturated: math.MaxUint32, Holders: math.MaxUint32}}),
		"has an impossible clock": func(r *ledgerproto.Reply) { r.Now = time.UnixMicro(math.MaxInt64) },
		"is always new":           func(r *ledgerproto.Reply) { r.Created, r.Gateways = r.Now, 1 },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(4)
			clients, working := offer(f, 3, 0.05), f.Ledger
			f.Run(3 * time.Second)
			f.Ledger = nil
			if tamper != nil {
				f.Ledger = ledgerFunc{working, tamper}
			}
			f.Run(ledgerproto.GrantTimeout + ledgerproto.Interval)
			clients[1].Offered = 3
			clients = append(clients, f.Start(f.Gateways[2], "acme", limittest.Client{Offered: 3, Batch: batch}))
			f.Run(time.Second)
			wantRates(t, f, 20*time.Second, clients, 0.25, 0.25, 0.25)

			f.Ledger = working
			f.Run(settling + 4*ledgerproto.Lease)
			wantRates(t, f, 5*time.Second, clients, 1.0/3, 1.0/3, 1.0/3)
		})
	}
}

func TestALedgerThatRestartsEmptyLetsNoMoreThrough(t *testing.T) {
	for _, down := range []time.Duration{0, time.Second, 10 * time.Second} {
		f := newFleet(3)
		clients := offer(f, 2, 2, 2)
		f.Run(3 * time.Second)
		f.Ledger = nil
		f.Run(down)
		f.Ledger = &limittest.Model{}
		for second := range 10 {
			_, sum := f.Rates(time.Second, clients...)
			wantNear(t, fmt.Sprintf("%d s after an outage of %v the rate", second, down), sum, 1, 0.1)
		}
	}
}

func TestAGatewayThatHasNeverReachedItsLedgerTakesTheExpectedShare(t *testing.T) {
	f := limittest.NewFleet(1, nil)
	f.Gateways[0].Ledger.Open(ledgerproto.GatewayID{1}, 5, f.Now)
	wantRates(t, f, 10*time.Second, offer(f, 3), 0.2)
}

func TestWithoutItsLedgerAGatewayUsesTheHighestGatewayCount(t *testing.T) {
	f := limittest.NewFleet(1, nil)
	session, clients := f.Gateways[0].Ledger, offer(f, 3)
	for _, step := range []struct {
		counted int
		want    float64
	}{{2, 0.5}, {5, 0.2}, {1, 0.2}} {
		session.SetGatewayCount(step.counted)
		f.Run(time.Second)
		wantRates(t, f, 10*time.Second, clients, step.want)
	}
	session.SetGatewayCount(5)
	f.Ledger = &limittest.Model{}
	f.Run(settling)
	if gateways, sharing := session.Status(); gateways != 1 || !sharing {
		t.Errorf("with a working ledger it counts %d gateways, and shares: %v", gateways, sharing)
	}
}

func TestALedgerCanBeAddedAndRemovedUnderTraffic(t *testing.T) {
	f := newFleet(2)
	clients := offer(f, 3, 3)
	for range 2 {
		f.Run(settling)
		wantRates(t, f, 5*time.Second, clients, 0.5, 0.5)
		for _, g := range f.Gateways {
			g.Ledger.Close(f.Now)
		}
		wantRates(t, f, 10*time.Second, clients, 1, 1)
		for i, g := range f.Gateways {
			g.Ledger.Open(ledgerproto.GatewayID{byte(i + 1)}, 1, f.Now)
		}
	}
}

func TestAGroupsClaimsStayWithinTheirBudget(t *testing.T) {
	const gateways, subscriptions = 20, 1500
	f := newFleet(gateways)
	for i := range gateways * subscriptions {
		f.Start(f.Gateways[i%gateways], fmt.Sprint(i/gateways), limittest.Client{Offered: 1, Batch: time.Second})
	}
	f.Run(2 * time.Second)
	if f.Claims > 2*ledgerproto.ClaimsPerSecond || f.Claims < ledgerproto.ClaimsPerSecond {
		t.Errorf("there were %d claims in 2 s, want up to %d a second", f.Claims, ledgerproto.ClaimsPerSecond)
	}
}

func TestARequestAllocatesNothingUnderALedger(t *testing.T) {
	f := newFleet(2)
	throttle := f.Gateways[0].Account("acme").Bucket("orders", policy.Produce).NewThrottle()
	if allocations := testing.AllocsPerRun(100, func() {
		f.Now = f.Now.Add(time.Second)
		throttle.Wait(limittest.Quota, 1, f.Now)
		throttle.Count(1, 1)
		throttle.Settle(f.Now)
	}); allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}

func TestABucketThatWasIdleWhenItsLedgerWasRemovedHasTheWholeRate(t *testing.T) {
	f := newFleet(2)
	clients := offer(f, 2, 2)
	f.Run(time.Second)
	clients[0].Stopped = true
	f.Run(15 * time.Second)
	f.Gateways[0].Ledger.Close(f.Now)
	wantRates(t, f, 5*time.Second, offer(f, 2), 1)
}
