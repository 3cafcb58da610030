// Package garbage makes Go's garbage collector run sooner while the heap is large. Call [Limit] once, at startup.
//
// Budgets limit the memory that is in use, and by default Go would let garbage double that. A large heap is mostly frames, which
// hold no pointers and so are quick to collect.
package garbage

import (
	"runtime/debug"
	"runtime/metrics"

	"github.com/headgate/headgate/internal/safe"
)

const (
	// maxGarbage is the most garbage between two collections, unless that is under leastPercent of the heap.
	maxGarbage                 = 32 << 20
	defaultPercent, minPercent = 100, 25
)

// Limit adjusts GOGC after each collection, for the life of the process.
func Limit() { adjustPercent(defaultPercent) }

func adjustPercent(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := percentFor(live[0].Value.Uint64())
	if wanted != current { // each change stops all goroutines for a moment
		debug.SetGCPercent(wanted)
	}
	safe.AfterCollection(func() { adjustPercent(wanted) })
}

func percentFor(live uint64) int {
	percent := defaultPercent
	for percent > minPercent && live*uint64(percent)/100 > maxGarbage {
		percent /= 2
	}
	return percent
}
