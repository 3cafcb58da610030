// Package garbage makes Go collect sooner while the heap is large. Budgets bound the memory that is in use, and by default
// Go would let garbage double that. A large heap is mostly frames, which hold no pointers and so are quick to collect.
package garbage

import (
	"runtime/debug"
	"runtime/metrics"

	"github.com/headgate/headgate/internal/safe"
)

const (
	// allowed is the most garbage between two collections, unless that is under leastPercent of the heap.
	allowed                      = 32 << 20
	defaultPercent, leastPercent = 100, 25
)

// Limit sets the collector's pace again after each collection, for the life of the process.
func Limit() { follow(defaultPercent) }

func follow(inForce int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := percentFor(live[0].Value.Uint64())
	if wanted != inForce { // each change stops all goroutines for a moment
		debug.SetGCPercent(wanted)
	}
	safe.AfterCollection(func() { follow(wanted) })
}

func percentFor(live uint64) int {
	percent := defaultPercent
	for percent > leastPercent && live*uint64(percent)/100 > allowed {
		percent /= 2
	}
	return percent
}
