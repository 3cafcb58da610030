//go:build e2e

// Package soak runs a fleet with every feature on for a long time, under load, bad clients, reloads and kills.
package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

var (
	length        = flag.Duration("length", 20*time.Minute, "how long faults go on")
	maxBadClients = flag.Int("band", 50, "the most bad clients of each kind")
	seed          = flag.Uint64("seed", rand.Uint64(), "the seed of the schedule of faults")
)

func TestMain(m *testing.M) {
	flag.Parse()
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		if *registryAddress != "" {
			serveRegistry(t)
		}
		testbed.Isolate(t)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}

func TestAFleetSurvivesLoadBadClientsReloadsAndKills(t *testing.T) {
	t.Logf("-length %v -seed %d", *length, *seed)
	r := startRig(t)
	records := newHistory()

	// Each load has a test of its own, whose end takes its clients and their connections away.
	warmed := false
	t.Run("warm-up", func(t *testing.T) {
		load := startLoad(t, r, records)
		time.Sleep(*length / 20)
		load.awaitBulk(t)
		load.awaitProgress(t)
		load.finish(t)
		warmed = true
	})
	if !warmed {
		return
	}
	start := r.idleUsage(t)

	t.Run("faults", func(t *testing.T) {
		load := startLoad(t, r, records)
		load.awaitProgress(t)
		r.wantUsageRaised(t, start)
		injectFaults(t, r, load, rand.New(rand.NewPCG(*seed, 0)))
		r.wantEveryFeatureUsed(t)
		load.finish(t)
	})

	t.Run("no honest client met a budget", r.wantNoBudgetMet)
	t.Run("every acknowledged record is stored once", func(t *testing.T) { wantStoredOnce(t, r.cluster, records) })
	t.Run("no client was sent a real name", func(t *testing.T) {
		testbed.Must(t, r.secretScanner.leaks())
		t.Logf("searched %d MiB that were sent to clients", r.secretScanner.searched.Load()/mebibyte)
	})
	t.Run("the survivors return to their starting level", func(t *testing.T) { r.wantUsageBack(t, start) })
	t.Run("nothing crashed", func(t *testing.T) { testbed.Must(t, r.crashes()) })

	t.Run("the search finds each real name when there is no gateway", r.showTheScannerFindsSecrets)
	t.Run("a crash is noticed", r.showACrashIsNoticed)
}
