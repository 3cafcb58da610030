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
	hostileCase = "shield"
	// allLoads names the trial that runs all the chosen loads together.
	allLoads = "all at once"
	// hostileWarmUp gives the broker's JIT compiler time to warm up.
	hostileWarmUp = 5 * time.Second
)

// A trial runs one or more hostile loads against a new gateway.
type trial struct {
	name          string
	loads         []hostile.Load
	subscriptions int
	// The three phases: the neighbour runs alone, then the loads use up their budgets' burst allowance, and then they
	// run at the steady rate that the budgets allow.
	quiet, burst, steady time.Duration
}

func (r trial) isFlood() bool { return r.name != allLoads && r.loads[0].Flood }

func hostileTrials(loads []hostile.Load) (trials []trial) {
	for _, subscriptions := range []int{1, 10} {
		for _, load := range loads {
			single := trial{
				name: load.Name, loads: []hostile.Load{load}, subscriptions: subscriptions,
				quiet: 500 * time.Millisecond, burst: 5 * time.Second, steady: 1500 * time.Millisecond,
			}
			if load.Flood {
				single.burst = 10 * time.Second
				single.steady = 2500 * time.Millisecond
			}
			trials = append(trials, single)
		}
		if len(loads) > 1 {
			trials = append(trials, trial{
				name: allLoads, loads: loads, subscriptions: subscriptions,
				quiet: 2 * time.Second, burst: 10 * time.Second, steady: 15 * time.Second,
			})
		}
	}
	return trials
}

type trialResult struct {
	trial

	// Each phase has the neighbour's latencies and the broker's CPU.
	alone, bursting, steadyState sample
	brokerErr, neighbourErr      error
	restarted                    bool
	acknowledged, stored         int
	growth                       int
	limits                       []string
}

// runHostileCase replaces the broker after it has failed. If it is interrupted, it reports the results so far.
func runHostileCase(ctx context.Context, loads []hostile.Load) bool {
	trials := hostileTrials(loads)
	var results []trialResult
	ran := testbed.Scope(context.WithoutCancel(ctx), func(t testbed.T) {
		var kafka *hostile.Cluster
		for _, each := range trials {
			if kafka == nil {
				kafka = startWarmCluster(ctx, t)
			}
			passed := testbed.Scope(ctx, func(t testbed.T) {
				r := each.run(t, kafka)
				t.Logf("%s", r.tableRow())
				results = append(results, r)
			})
			if ctx.Err() != nil {
				break
			}
			if !passed {
				t.Logf("%s from %d FAILED", each.name, each.subscriptions)
			}
			if !passed || kafka.Failure() != nil {
				kafka.KillBroker(hostile.BrokerID)
				kafka = nil
			}
		}
		testbed.Must(t, reportHostile(os.Stdout, results))
	})
	return ran && len(results) == len(trials)
}

func startWarmCluster(ctx context.Context, t testbed.T) *hostile.Cluster {
	kafka := hostile.StartCluster(t, true)
	testbed.Scope(ctx, func(t testbed.T) {
		kafka.NewScenario(t, hostile.Options{})
		time.Sleep(hostileWarmUp)
	})
	return kafka
}

func (r trial) run(t testbed.T, kafka *hostile.Cluster) trialResult {
	scenario := kafka.NewScenario(t, hostile.Options{Loads: r.loads, Subscriptions: r.subscriptions})
	phase := func(wait func()) sample { return measurePhase(kafka, scenario.Neighbour, wait) }

	result := trialResult{trial: r, alone: phase(func() { time.Sleep(r.quiet) })}
	memory := scenario.Gateway.Memory()
	running := scenario.Start()
	result.bursting = phase(func() { r.awaitBurst(scenario, running) })
	result.steadyState = phase(func() { time.Sleep(r.steady) })
	result.growth = scenario.Gateway.PeakMemory() - memory
	result.limits = scenario.Metrics().LimitsMet(scenario.Hostile...)
	result.brokerErr = kafka.Failure()
	if result.brokerErr != nil {
		return result
	}

	newClientErr := scenario.Neighbour.TryNewClient()
	running.Stop()
	result.neighbourErr = errors.Join(newClientErr, scenario.Neighbour.Stop())
	result.restarted = r.name == allLoads
	if result.restarted {
		result.brokerErr = kafka.Restart(t)
	} else {
		result.brokerErr = kafka.Failure()
	}
	if result.brokerErr == nil {
		result.acknowledged = scenario.Neighbour.Acknowledged()
		result.stored = scenario.Neighbour.Stored()
		scenario.Clear()
	}
	return result
}

// measurePhase samples the broker's CPU and the neighbour's latencies while wait runs. The sample is empty if the broker fails.
func measurePhase(kafka *hostile.Cluster, neighbour *hostile.Neighbour, wait func()) sample {
	if kafka.Failure() != nil {
		return sample{}
	}
	neighbour.TakeLatencies()
	cpu := kafka.CPU(hostile.BrokerID)
	start := time.Now()
	wait()
	if kafka.Failure() != nil {
		return sample{}
	}
	return sample{cpu: kafka.CPU(hostile.BrokerID) - cpu, elapsed: time.Since(start), latencies: neighbour.TakeLatencies()}
}

// awaitBurst waits for the burst phase. A single load's ends early, once it is throttled for work or has nothing more to send.
func (r trial) awaitBurst(scenario *hostile.Scenario, running *hostile.Run) {
	stats, single := running.Stats[r.name]
	if !single {
		time.Sleep(r.burst)
		return
	}
	for end := time.Now().Add(r.burst); time.Now().Before(end); {
		before := stats.Progress()
		time.Sleep(time.Second / 2)
		met := scenario.Metrics().LimitsMet(scenario.Hostile...)
		finished := before > 0 && stats.Progress() == before
		throttled := slices.Contains(met, "throttled:broker_work") || slices.Contains(met, "throttled:gateway_work")
		if finished || throttled {
			return
		}
	}
}
