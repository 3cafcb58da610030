// Package goruntime tunes Go's runtime for life inside Envoy. The gateway's module and the benchmark's pass-through module
// both use it, so that they differ only in what their hooks do. Importing it raises the timer slack of the process's threads.
package goruntime

import (
	"os"
	"runtime"

	"github.com/headgate/headgate/internal/garbage"
)

// Configure is given the number of Envoy's workers, and of the goroutines that can be busy beside them.
func Configure(workers, background int) {
	// So that no hook ever waits for a processor.
	runtime.GOMAXPROCS(workers + background + 2)
	if os.Getenv("GOGC") == "" {
		garbage.Limit()
	}
}
