//go:build e2e

package ledger

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/internal/testbed"
)

var soak = flag.Bool("soak", false, "simulate 10,000 subscriptions, and not 300")

// subscriber is one simulated subscription, with a client on each of its gateways.
type subscriber struct {
	offered float64
	clients []*limittest.Client
	// carried is the seconds of quota that it has used by the end of each second.
	carried []float64
}

// subscribe gives one subscription in a hundred every gateway, and the others six. One in ten offers twice its quota, and
// the others from 5% to 50% of it. Every other one sends nine tenths through one gateway.
func subscribe(f *limittest.Fleet, n int, random *rand.Rand) *subscriber {
	s := &subscriber{offered: 0.05 + 0.45*random.Float64(), carried: []float64{0}}
	width := 6
	if n%10 == 0 {
		s.offered = 2
	}
	if n%100 == 0 {
		width = len(f.Gateways)
	}
	skewed := random.IntN(2) == 0
	for i, gateway := range random.Perm(len(f.Gateways))[:width] {
		part := 1 / float64(width)
		if skewed && i == 0 {
			part = 0.9
		} else if skewed {
			part = 0.1 / float64(width-1)
		}
		batch := min(time.Duration(s.offered*part*float64(time.Second)/4), 20*time.Millisecond)
		s.clients = append(s.clients, f.Start(f.Gateways[gateway], fmt.Sprint(n), limittest.Client{Offered: s.offered * part, Batch: batch, HonorsThrottle: n%20 < 10}))
	}
	return s
}

func (s *subscriber) rate(from, to int) float64 {
	return (s.carried[to] - s.carried[from]) / float64(to-from)
}

func TestAHundredGatewaysHoldTheirQuotasAndOneValkeyKeepsUp(t *testing.T) {
	const gateways, settled, seconds = 100, 10, 20
	subscriptions := 300
	if *soak {
		subscriptions = 10_000
	}
	valkey := startServer(t, testbed.ValkeyServer)
	f := limittest.NewFleet(gateways, valkey.ledgerConn(group))
	testbed.Eventually(t, func() error {
		f.Run(ledgerproto.Interval)
		if known, sharing := f.Gateways[0].Ledger.Status(); !sharing || known != gateways {
			return fmt.Errorf("the ledger is not in force, and has %d gateways", known)
		}
		return nil
	})

	random := rand.New(rand.NewPCG(1, 2))
	var subscribers []*subscriber
	for n := range subscriptions {
		subscribers = append(subscribers, subscribe(f, n, random))
	}
	cpu := valkey.CPU()
	claims := f.Claims
	exchanges := f.Exchanges
	for range seconds {
		f.Run(time.Second)
		for _, s := range subscribers {
			var carried time.Duration
			for _, c := range s.clients {
				carried += c.Sent
			}
			s.carried = append(s.carried, carried.Seconds())
		}
	}
	cpu = valkey.CPU() - cpu
	claims = f.Claims - claims
	exchanges = f.Exchanges - exchanges
	t.Logf("%d subscriptions: %d exchanges and %d claims a second", subscriptions, exchanges/seconds, claims/seconds)
	t.Logf("Valkey: %.0f%% of a core, %v for each claim, %s", 100*cpu.Seconds()/seconds, cpu/time.Duration(claims), valkey.info("memory", "used_memory_human"))

	var sinceStart, inASecond, overQuota, underQuota []float64
	for _, s := range subscribers {
		for second := 1; second <= seconds; second++ {
			sinceStart = append(sinceStart, s.carried[second]-float64(second))
			inASecond = append(inASecond, s.rate(second-1, second))
		}
		if s.offered > 1 {
			overQuota = append(overQuota, s.rate(settled, seconds))
		} else {
			underQuota = append(underQuota, s.rate(settled, seconds)/s.offered)
		}
	}
	t.Logf("furthest ahead of its quota since the start: %.2f s; most in one second: %.2f of the quota", slices.Max(sinceStart), slices.Max(inASecond))
	t.Logf("those over their quota got %s of it; those under it got %s of what they offered", spread(overQuota), spread(underQuota))
	if claims > seconds*ledgerproto.ClaimsPerSecond || slices.Max(sinceStart) > 1 || slices.Max(overQuota) > 1.1 || median(overQuota) < 0.9 || median(underQuota) < 0.95 {
		t.Error("that is out of bounds")
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func spread(values []float64) string {
	return fmt.Sprintf("%.2f to %.2f (median %.2f)", slices.Min(values), slices.Max(values), median(values))
}
