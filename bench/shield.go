package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

const (
	shieldCase = "shield"
	// allLoads names the trial of all the chosen loads at once.
	allLoads = "all at once"
	// shieldWarmUp is for the broker's compiler.
	shieldWarmUp = 5 * time.Second
)

// A trial is some loads at a new gateway.
type trial struct {
	name          string
	loads         []hostile.Load
	subscriptions int
	// The neighbour is measured alone for quiet. The loads then have up to burst to use what their budgets have saved,
	// and are measured for steady.
	quiet, burst, steady time.Duration
}

func (r trial) isFlood() bool { return r.name != allLoads && r.loads[0].Flood }

func shieldTrials(loads []hostile.Load) (trials []trial) {
	for _, subscriptions := range []int{1, 10} {
		for _, load := range loads {
			single := trial{load.Name, []hostile.Load{load}, subscriptions, time.Second / 2, 5 * time.Second, 3 * time.Second / 2}
			if load.Flood {
				single.burst, single.steady = 10*time.Second, 5*time.Second/2
			}
			trials = append(trials, single)
		}
		if len(loads) > 1 {
			trials = append(trials, trial{allLoads, loads, subscriptions, 2 * time.Second, 10 * time.Second, 15 * time.Second})
		}
	}
	return trials
}

type trialResult struct {
	trial

	// Each phase has the neighbour's latencies and the broker's CPU.
	alone, bursting, steadily sample
	// fault is the broker's, and failure the neighbour's.
	fault, failure       error
	restarted            bool
	acknowledged, stored int
	growth               int
	limits               []string
}

// runShield starts another broker after one has been hurt, and reports what it has when it is interrupted.
func runShield(ctx context.Context, loads []hostile.Load) bool {
	trials := shieldTrials(loads)
	var results []trialResult
	ran := testbed.Scope(context.WithoutCancel(ctx), func(t testbed.T) {
		var kafka *hostile.Cluster
		for _, each := range trials {
			if kafka == nil {
				kafka = startWarmCluster(ctx, t)
			}
			passed := testbed.Scope(ctx, func(t testbed.T) {
				r := each.run(t, kafka)
				t.Logf("%s", r.line())
				results = append(results, r)
			})
			if ctx.Err() != nil {
				break
			}
			if !passed {
				t.Logf("%s from %d FAILED", each.name, each.subscriptions)
			}
			if !passed || kafka.Fault() != nil {
				kafka.KillBroker(hostile.BrokerID)
				kafka = nil
			}
		}
		testbed.Must(t, reportShield(os.Stdout, results))
	})
	return ran && len(results) == len(trials)
}

func startWarmCluster(ctx context.Context, t testbed.T) *hostile.Cluster {
	kafka := hostile.StartCluster(t, true)
	testbed.Scope(ctx, func(t testbed.T) {
		kafka.NewScene(t, hostile.Options{})
		time.Sleep(shieldWarmUp)
	})
	return kafka
}

func (r trial) run(t testbed.T, kafka *hostile.Cluster) trialResult {
	scene := kafka.NewScene(t, hostile.Options{Loads: r.loads, Subscriptions: r.subscriptions})
	phase := func(wait func()) (s sample) {
		if kafka.Fault() != nil {
			return s
		}
		scene.Neighbour.TakeLatencies()
		cpu, start := kafka.CPU(hostile.BrokerID), time.Now()
		wait()
		if kafka.Fault() != nil {
			return s
		}
		return sample{cpu: kafka.CPU(hostile.BrokerID) - cpu, elapsed: time.Since(start), latencies: scene.Neighbour.TakeLatencies()}
	}

	result := trialResult{trial: r, alone: phase(func() { time.Sleep(r.quiet) })}
	memory := scene.Gateway.Memory()
	running := scene.Start()
	result.bursting = phase(func() { r.awaitBurst(scene, running) })
	result.steadily = phase(func() { time.Sleep(r.steady) })
	result.growth, result.limits = scene.Gateway.PeakMemory()-memory, scene.Metrics().LimitsMet(scene.Hostile...)
	result.fault = kafka.Fault()
	if result.fault != nil {
		return result
	}

	visited := scene.Neighbour.Visit()
	running.Stop()
	result.failure = errors.Join(visited, scene.Neighbour.Stop())
	result.restarted = r.name == allLoads
	if result.restarted {
		result.fault = kafka.Restart(t)
	} else {
		result.fault = kafka.Fault()
	}
	if result.fault == nil {
		result.acknowledged, result.stored = scene.Neighbour.Acknowledged(), scene.Neighbour.Stored()
		scene.Clear()
	}
	return result
}

// awaitBurst ends early for one load: once it is held to a rate of work, or has nothing more to send.
func (r trial) awaitBurst(scene *hostile.Scene, running *hostile.Run) {
	tally, single := running.Tallies[r.name]
	if !single {
		time.Sleep(r.burst)
		return
	}
	for end := time.Now().Add(r.burst); time.Now().Before(end); {
		before := tally.Progress()
		time.Sleep(time.Second / 2)
		met := scene.Metrics().LimitsMet(scene.Hostile...)
		if before > 0 && tally.Progress() == before || slices.Contains(met, "throttled:broker_work") || slices.Contains(met, "throttled:gateway_work") {
			return
		}
	}
}
