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

// A casualty is one program that is struck down and brought back.
type casualty struct {
	name           string
	strike, revive func()
}

// A fault is casualties that fall together. They come back in the same order.
type fault struct {
	kind       string
	casualties []casualty
}

// deal returns one fault of each kind, in any order.
func (r *rig) deal(t *testing.T, random *rand.Rand) []fault {
	anyZone := func() int { return random.IntN(len(zones)) }
	mortalZone := func() int { return 1 + random.IntN(len(zones)-1) }
	broker := func(zone int) casualty {
		id := int32(zone + 1)
		return casualty{fmt.Sprint("broker ", id), func() { r.cluster.KillBroker(id) }, func() { r.cluster.StartBroker(id) }}
	}
	gateway := func(zone int) casualty { return mortal(t, r.gateways[zone].ID, r.gateways[zone].Process) }
	controlPlane := mortal(t, "control plane 2", r.fleet.ControlPlanes[1].Process)
	controlPlane.revive = func() {
		r.breaking.Lock()
		defer r.breaking.Unlock()
		r.fleet.ControlPlanes[1].Revive()
	}
	registry, ledger := mortal(t, "the registry", r.registry.Process), mortal(t, "the ledger", r.ledger.Process)
	// To show leaks it must live on, so it is only frozen.
	signal := func(s syscall.Signal) func() {
		return func() { testbed.Must(t, syscall.Kill(r.fleet.ControlPlanes[0].PID(), s)) }
	}
	frozen := casualty{"control plane 1 (frozen)", signal(syscall.SIGSTOP), signal(syscall.SIGCONT)}

	lost := mortalZone()
	faults := []fault{
		{"a broker", []casualty{broker(anyZone())}},
		{"a gateway", []casualty{gateway(mortalZone())}},
		{"a control plane", []casualty{controlPlane}},
		{"the registry", []casualty{registry}},
		{"the ledger", []casualty{ledger}},
		{"a zone", []casualty{gateway(lost), broker(lost)}},
		{"both control planes", []casualty{controlPlane, frozen}},
		{"a gateway and all that it asks", []casualty{gateway(mortalZone()), controlPlane, registry, ledger}},
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func mortal(t *testing.T, name string, p *testbed.Process) casualty {
	kill := func() {
		if !p.Running() {
			t.Errorf("%s had ended before it was killed", name)
		}
		p.Kill()
	}
	return casualty{name, kill, p.Revive}
}

// endure causes one fault after another until the time is up and each kind has had its turn.
func endure(t *testing.T, r *rig, l *load, random *rand.Rand) {
	times := map[string][]time.Duration{}
	end := time.Now().Add(*length)
	for round := 0; round == 0 || time.Now().Before(end); round++ {
		for _, f := range r.deal(t, random) {
			if round > 0 && time.Now().After(end) {
				break
			}
			times[f.kind] = append(times[f.kind], f.suffer(t, l, round%3 == 1, time.Duration(random.Int64N(int64(3*time.Second)))))
			r.awaitWhole(t)
			l.reloads.await(t)
			l.awaitProgress(t)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(times)) {
		t.Logf("%s: killed %d times; every client had gone on after at most %v", kind, len(times[kind]), slices.Max(times[kind]))
	}
}

// suffer returns the time from the kill until every client had gone on. They must do so while the casualties are down,
// unless the fault is brief: then those are started again after a stagger each, before much has noticed.
func (f fault) suffer(t *testing.T, l *load, brief bool, stagger time.Duration) time.Duration {
	var names []string
	for _, c := range f.casualties {
		names = append(names, c.name)
	}
	t.Logf("%s killing %s (briefly: %t)", time.Now().Format(time.TimeOnly), strings.Join(names, ", "), brief)
	revive := func() {
		for _, c := range f.casualties {
			time.Sleep(stagger)
			c.revive()
		}
	}

	start := time.Now()
	for _, c := range f.casualties {
		c.strike()
	}
	if brief {
		revive()
	} else {
		defer revive()
	}
	l.awaitProgress(t)
	return time.Since(start).Round(100 * time.Millisecond)
}
