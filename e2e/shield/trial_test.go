//go:build e2e

package shield

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// A trial is a scenario whose hostile loads are running.
type trial struct {
	*hostile.Scenario
	*hostile.Run

	t *testing.T
	// load is the name of the first load.
	load         string
	memoryBefore int
}

func startTrial(t *testing.T, options hostile.Options) *trial {
	scenario := cluster.NewScenario(t, options)
	return &trial{Scenario: scenario, t: t, load: options.Loads[0].Name, memoryBefore: scenario.Gateway.Memory(), Run: scenario.Start()}
}

func (r *trial) loadStats() *hostile.Stats { return r.Stats[r.load] }

// await gives up as soon as the broker or the neighbour is hurt.
func (r *trial) await(check func() error) {
	r.t.Helper()
	testbed.Eventually(r.t, func() error {
		r.wantBrokerHealthy()
		if err := r.Neighbour.Failure(); err != nil {
			r.t.Fatalf("the neighbour's producer: %v", err)
		}
		return check()
	})
}

func (r *trial) wantBrokerHealthy() {
	r.t.Helper()
	if failure := cluster.Failure(); failure != nil {
		r.t.Fatalf("the broker: %v", failure)
	}
}

// awaitLimit waits until the metrics show that the hostile subscriptions have met one of the limits.
func (r *trial) awaitLimit(limits ...string) {
	r.t.Helper()
	r.await(func() error {
		met := r.Metrics().LimitsMet(r.Hostile...)
		if !slices.ContainsFunc(limits, func(limit string) bool { return slices.Contains(met, limit) }) {
			return fmt.Errorf("after %v the limits met are %v, want one of %v", r.loadStats(), met, limits)
		}
		return nil
	})
}

// awaitCount waits until a count of what the first load has done reaches least.
func (r *trial) awaitCount(what string, least int, count func(*hostile.Stats) int) {
	r.t.Helper()
	r.await(func() error {
		if got := count(r.loadStats()); got < least {
			return fmt.Errorf("after %v there are %d %s, want %d", r.loadStats(), got, what, least)
		}
		return nil
	})
}

func (r *trial) awaitSent(requests int) {
	r.t.Helper()
	r.awaitCount("requests", requests, func(t *hostile.Stats) int { return int(t.Sent.Load()) })
}

func (r *trial) awaitAnswered(requests int) {
	r.t.Helper()
	r.awaitCount("answers", requests, func(t *hostile.Stats) int { return int(t.Answered.Load()) })
}

func (r *trial) awaitNeighbour(records int) {
	r.t.Helper()
	r.awaitCount("records of the neighbour", records, func(*hostile.Stats) int { return r.Neighbour.Acknowledged() })
}

// awaitOutcome waits for an answer with that error.
func (r *trial) awaitOutcome(outcome error) {
	r.t.Helper()
	r.awaitCount(fmt.Sprint("answers with ", outcome), 1, func(t *hostile.Stats) int { return t.Outcomes(outcome) })
}

func (r *trial) wantAtMost(what string, got, most int) {
	r.t.Helper()
	if got > most {
		r.t.Errorf("%s: %d, want at most %d", what, got, most)
	}
}

// growth is how far Envoy's resident memory has risen, in MiB.
func (r *trial) growth() int { return (r.Gateway.PeakMemory() - r.memoryBefore) / mebibyte }

// wantNoHarm stops the loads, and checks what must be true after any load.
func (r *trial) wantNoHarm() {
	r.t.Helper()
	if err := r.Neighbour.TryNewClient(); err != nil {
		r.t.Errorf("a new client of the neighbour: %v", err)
	}
	r.Stop()
	if err := r.Neighbour.Stop(); err != nil {
		r.t.Errorf("the neighbour's producer: %v", err)
	}
	r.wantBrokerHealthy()
	if acknowledged, stored := r.Neighbour.Acknowledged(), r.Neighbour.Stored(); stored != acknowledged {
		r.t.Errorf("of the neighbour's records %d were acknowledged and %d stored", acknowledged, stored)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Stats)) {
		r.t.Logf("%s: %v", name, r.Stats[name])
	}
	r.t.Logf("Envoy grew by %d MiB; limits met: %v", r.growth(), r.Metrics().LimitsMet(r.Hostile...))
}
