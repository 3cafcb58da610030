//go:build e2e

package soak

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// A resourceUsage is the resources that one process uses. A gateway's figures cover all of Envoy, except the heap, which is Go's.
type resourceUsage struct{ liveHeap, resident, goroutines, descriptors int }

// allowance is how far above its start a process may end. Allocators keep pages for as long as they like, so resident
// memory has the most room. The gateway's own Kafka client holds connections to more brokers or fewer.
var allowance = resourceUsage{liveHeap: mebibyte, resident: 32 * mebibyte, goroutines: 4, descriptors: 4}

// heapPerTemporary is the heap for one temporary subscription's events, which a gateway keeps for an hour to show in the console.
const heapPerTemporary = 1 << 10

func (l resourceUsage) String() string {
	return fmt.Sprintf("%.2f MiB of live heap, %d MiB resident, %d goroutines, %d descriptors",
		float64(l.liveHeap)/mebibyte, l.resident/mebibyte, l.goroutines, l.descriptors)
}

func (l resourceUsage) backAt(start resourceUsage) error {
	if l.liveHeap > start.liveHeap+allowance.liveHeap || l.resident > start.resident+allowance.resident ||
		l.goroutines > start.goroutines+allowance.goroutines || l.descriptors > start.descriptors+allowance.descriptors {
		return fmt.Errorf("it holds %v, and should be back at %v", l, start)
	}
	return nil
}

const survivingGateway = "the surviving gateway"

// survivors returns the admin addresses of the programs that are never killed.
func (r *rig) survivors() map[string]string {
	return map[string]string{survivingGateway: r.gateways[0].Admin(), "the surviving control plane": r.fleet.ControlPlanes[0].Admin}
}

// idleUsage waits for the last client's connection to be gone.
func (r *rig) idleUsage(t *testing.T) map[string]resourceUsage {
	t.Helper()
	r.awaitIdle(t)
	usages := map[string]resourceUsage{}
	for name, admin := range r.survivors() {
		usages[name] = measure(t, admin)
	}
	return usages
}

func (r *rig) awaitIdle(t *testing.T) {
	t.Helper()
	testbed.Eventually(t, func() error {
		m, err := testbed.ReadMetrics(r.gateways[0].Admin())
		for _, gauge := range []string{"headgate_connections", "headgate_handshaking_connections", "headgate_held_connections", "headgate_frame_memory_bytes"} {
			if left := m.Sum(gauge, ""); left != 0 {
				return fmt.Errorf("with no client left, %s is %v", gauge, left)
			}
		}
		return err
	})
}

// wantUsageRaised shows that the check can fail: it must, while the gateway has the load's connections.
func (r *rig) wantUsageRaised(t *testing.T, start map[string]resourceUsage) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if now := measure(t, r.gateways[0].Admin()); now.backAt(start[survivingGateway]) == nil {
			return fmt.Errorf("under load the gateway holds only %v", now)
		}
		return nil
	})
}

func (r *rig) wantUsageBack(t *testing.T, start map[string]resourceUsage) {
	r.awaitIdle(t)
	testbed.Eventually(t, func() error {
		time.Sleep(time.Second)
		m, err := testbed.ReadMetrics(r.gateways[0].Admin())
		return errors.Join(err, outlived(m, r.config.at("subscriptions")))
	})
	for name, admin := range r.survivors() {
		t.Run(name, func(t *testing.T) {
			var end resourceUsage
			defer func() { t.Logf("%s\n  began with %v\n  ended with %v", name, start[name], end) }()
			due := start[name]
			if name == survivingGateway {
				due.liveHeap += r.config.generation * heapPerTemporary
			}
			testbed.Eventually(t, func() error {
				time.Sleep(time.Second)
				end = measure(t, admin)
				return end.backAt(due)
			})
		})
	}
}

// outlived fails if a metric still has a series of a temporary subscription that was removed.
func outlived(m testbed.Metrics, subscriptions object) error {
	for series := range m {
		if name := temporaryNamePattern.FindString(series); name != "" && subscriptions[name] == nil {
			return fmt.Errorf("%s has outlived its subscription", series)
		}
	}
	return nil
}

// measure scrapes until the garbage of that has caused two whole collections, which is what it takes to empty a sync.Pool.
// Each figure is the lowest that it saw.
func measure(t *testing.T, admin string) resourceUsage {
	t.Helper()
	const collections = "go_gc_duration_seconds_count"
	first, err := testbed.ReadMetrics(admin)
	testbed.Must(t, err)
	lowest := usageOf(first)
	testbed.Eventually(t, func() error {
		m, err := testbed.ReadMetrics(admin)
		if err != nil {
			return err
		}
		now := usageOf(m)
		lowest = resourceUsage{min(lowest.liveHeap, now.liveHeap), min(lowest.resident, now.resident), min(lowest.goroutines, now.goroutines), min(lowest.descriptors, now.descriptors)}
		// The first to end may have begun earlier.
		if m.Sum(collections, "") < first.Sum(collections, "")+3 {
			return errors.New("the process has not collected its garbage")
		}
		return nil
	})
	if min(lowest.liveHeap, lowest.resident, lowest.goroutines, lowest.descriptors) == 0 {
		t.Fatalf("a metric is missing: %v", lowest)
	}
	return lowest
}

func usageOf(m testbed.Metrics) resourceUsage {
	return resourceUsage{int(m["go_gc_heap_live_bytes"]), int(m["process_resident_memory_bytes"]), int(m["go_goroutines"]), int(m["process_open_fds"])}
}
