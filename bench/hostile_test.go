package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

func TestTheHostileReportChecksEachTarget(t *testing.T) {
	phase := func(cores float64, median time.Duration) sample {
		return sample{cpu: time.Duration(cores * float64(time.Second)), elapsed: time.Second, latencies: []time.Duration{median}}
	}
	good := trialResult{
		trial: trial{name: "metadata", loads: []hostile.Load{{Flood: true}}, subscriptions: 1},
		alone: phase(0.1, time.Millisecond), bursting: phase(0.9, 5*time.Millisecond), steadyState: phase(0.25, 2*time.Millisecond),
		acknowledged: 20, stored: 20, growth: 3 * mebibyte, limits: []string{"throttled:broker_work"},
	}
	for want, change := range map[string]func(*trialResult){
		"| `metadata` | 1 | healthy | 20, 20 | 1000, 5000, 2000 | 2.00 | 3 | 0.80 for 1.0 s | 0.15 | throttled:broker_work | met |": func(*trialResult) {},

		"| MISSED broker |":          func(r *trialResult) { r.brokerErr = errors.New("OutOfMemoryError") },
		"| MISSED neighbour (EOF) |": func(r *trialResult) { r.neighbourErr = errors.New("EOF") },
		"| MISSED records |":         func(r *trialResult) { r.stored = 1 },
		"| MISSED median |":          func(r *trialResult) { r.steadyState.latencies = nil },
		"| MISSED growth |":          func(r *trialResult) { r.growth = 256 * mebibyte },
		"| MISSED cores |":           func(r *trialResult) { r.steadyState.cpu *= 2 },
	} {
		changed := good
		change(&changed)
		var out strings.Builder

		testbed.Must(t, reportHostile(&out, []trialResult{changed}))

		if !strings.Contains(out.String(), want) {
			t.Errorf("got%s\nwant %s", &out, want)
		}
	}
}

func TestHostileLoadsAreChosenByName(t *testing.T) {
	chosen, err := parseOptions([]string{"-cases", "shield", "-loads", "^empty"})
	testbed.Must(t, err)
	var names []string
	for _, each := range hostileTrials(chosen.hostileLoads) {
		names = append(names, each.name)
	}
	if got, want := strings.Join(names, ", "), strings.Repeat(", empty-produces, empty-fetches, all at once", 2)[2:]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
