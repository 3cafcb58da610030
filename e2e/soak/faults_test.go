//go:build e2e

package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// A victimProcess is one program that a fault kills and later starts again.
type victimProcess struct {
	name          string
	kill, restart func()
}

// A fault kills several programs together. They are started again in the same order.
type fault struct {
	kind      string
	processes []victimProcess
}

// shuffledFaults returns one fault of each kind, in any order.
func (r *rig) shuffledFaults(t *testing.T, random *rand.Rand) []fault {
	anyZone := func() int { return random.IntN(len(zones)) }
	killableZone := func() int { return 1 + random.IntN(len(zones)-1) }
	broker := func(zone int) victimProcess {
		id := int32(zone + 1)
		return victimProcess{fmt.Sprint("broker ", id), func() { r.cluster.KillBroker(id) }, func() { r.cluster.StartBroker(id) }}
	}
	gateway := func(zone int) victimProcess { return killable(t, r.gateways[zone].ID, r.gateways[zone].Process) }
	controlPlane := killable(t, "control plane 2", r.fleet.ControlPlanes[1].Process)
	controlPlane.restart = func() {
		r.breaking.Lock()
		defer r.breaking.Unlock()
		r.fleet.ControlPlanes[1].StartAgain()
	}
	registry := killable(t, "the registry", r.registry.Process)
	ledger := killable(t, "the ledger", r.ledger.Process)
	// This control plane must keep running to show leaks, so it is only frozen.
	signal := func(s syscall.Signal) func() {
		return func() { testbed.Must(t, syscall.Kill(r.fleet.ControlPlanes[0].PID(), s)) }
	}
	frozen := victimProcess{"control plane 1 (frozen)", signal(syscall.SIGSTOP), signal(syscall.SIGCONT)}

	lost := killableZone()
	faults := []fault{
		{"a broker", []victimProcess{broker(anyZone())}},
		{"a gateway", []victimProcess{gateway(killableZone())}},
		{"a control plane", []victimProcess{controlPlane}},
		{"the registry", []victimProcess{registry}},
		{"the ledger", []victimProcess{ledger}},
		{"a zone", []victimProcess{gateway(lost), broker(lost)}},
		{"both control planes", []victimProcess{controlPlane, frozen}},
		{"a gateway and every service that it uses", []victimProcess{gateway(killableZone()), controlPlane, registry, ledger}},
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func killable(t *testing.T, name string, p *testbed.Process) victimProcess {
	kill := func() {
		if !p.Running() {
			t.Errorf("%s had ended before it was killed", name)
		}
		p.Kill()
	}
	return victimProcess{name, kill, p.StartAgain}
}

// injectFaults causes one fault after another until the time is up and each kind has been tried.
func injectFaults(t *testing.T, r *rig, l *load, random *rand.Rand) {
	times := map[string][]time.Duration{}
	end := time.Now().Add(*length)
	for round := 0; round == 0 || time.Now().Before(end); round++ {
		for _, f := range r.shuffledFaults(t, random) {
			if round > 0 && time.Now().After(end) {
				break
			}
			times[f.kind] = append(times[f.kind], f.inject(t, l, round%3 == 1, time.Duration(random.Int64N(int64(3*time.Second)))))
			r.awaitHealthy(t)
			l.reloads.await(t)
			l.awaitProgress(t)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(times)) {
		t.Logf("%s: killed %d times; every client had recovered after at most %v", kind, len(times[kind]), slices.Max(times[kind]))
	}
}

// inject returns the time from the kill until every client had recovered. They must recover while the programs are down,
// unless the fault is brief: then the programs are started again at once, stagger apart.
func (f fault) inject(t *testing.T, l *load, brief bool, stagger time.Duration) time.Duration {
	var names []string
	for _, c := range f.processes {
		names = append(names, c.name)
	}
	t.Logf("%s killing %s (briefly: %t)", time.Now().Format(time.TimeOnly), strings.Join(names, ", "), brief)
	restart := func() {
		for _, c := range f.processes {
			time.Sleep(stagger)
			c.restart()
		}
	}

	start := time.Now()
	for _, c := range f.processes {
		c.kill()
	}
	if brief {
		restart()
	} else {
		defer restart()
	}
	l.awaitProgress(t)
	return time.Since(start).Round(100 * time.Millisecond)
}
