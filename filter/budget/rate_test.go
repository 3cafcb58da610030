package budget

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/headgate/headgate/policy"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// offer has each account spend at its demand per second whenever it has no debt, and returns the rates of the second minute.
func offer(budget policy.Budget, demands ...float64) []float64 {
	const step = 10 * time.Millisecond
	r, repaidAt, rates := newRateLimit(), make([]time.Time, len(demands)), make([]float64, len(demands))
	for now := start; now.Sub(start) < 2*time.Minute; now = now.Add(step) {
		for i, demand := range demands {
			if repaidAt[i].After(now) {
				continue
			}
			amount := demand * step.Seconds()
			repaidAt[i], _ = r.Spend(fmt.Sprint(i), int(amount), budget, now)
			if now.Sub(start) >= time.Minute {
				rates[i] += amount / 60
			}
		}
	}
	return rates
}

func TestAccountsGetTheirMaxMinSharesOfTheTotal(t *testing.T) {
	const flood, floor = 1e6, 100_000 / guaranteedDivisor
	for name, c := range map[string]struct{ demands, want []float64 }{
		"one is limited to its own budget": {[]float64{flood}, []float64{100_000}},
		"three split the total":            {[]float64{flood, flood, flood}, []float64{40_000 + floor, 40_000 + floor, 40_000 + floor}},
		"a small one gets all it asks":     {[]float64{22_000, flood, flood}, []float64{22_000, 50_000 + floor, 50_000 + floor}},
	} {
		for i, got := range offer(policy.Budget{Own: 100_000, Total: 120_000}, c.demands...) {
			if math.Abs(got/c.want[i]-1) > 0.02 {
				t.Errorf("%s: account %d got %.0f, not %.0f", name, i, got, c.want[i])
			}
		}
	}
}

func TestAnyNumberOfSmallAccountsTakeNothingFromALargeOne(t *testing.T) {
	demands := []float64{1e6}
	for range 200 {
		demands = append(demands, 1500)
	}
	if rates := offer(policy.Budget{Own: 100_000, Total: 120_000}, demands...); rates[0] < 99_000 || rates[200] < 1499 {
		t.Errorf("the large one got %.0f, and a small one %.0f", rates[0], rates[200])
	}
}

func TestABurstIsFreeAndLaterChargesWaitInTurn(t *testing.T) {
	r, budget := newRateLimit(), policy.Budget{Own: 100, Total: 100}
	var waits []time.Duration
	var cost time.Duration
	for _, amount := range []int{3000, 100, 200} {
		var repaidAt time.Time
		repaidAt, cost = r.Spend("acme", amount, budget, start)
		waits = append(waits, repaidAt.Sub(start))
	}
	r.Refund("acme", cost)
	repaidAt, _ := r.Spend("acme", 100, budget, start)
	if got := fmt.Sprint(waits, repaidAt.Sub(start)); got != "[0s 1s 3s] 2s" {
		t.Error(got)
	}
}
