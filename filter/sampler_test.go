package filter

import (
	"math"
	"testing"
)

func TestBatchesAreSampledAtTheConfiguredRateAndIndependently(t *testing.T) {
	const batches = 4_000_000
	var s sampler
	for _, oneIn := range []int{256, 1, 4} {
		var chosen, inARow float64
		var last bool
		for range batches {
			this := s.next(oneIn)
			if this {
				chosen++
			}
			if this && last {
				inARow++
			}
			last = this
		}
		near := func(got, want float64) bool { return math.Abs(got-want) < 7*math.Sqrt(want) }
		if want := batches / float64(oneIn); !near(chosen, want) || !near(inARow, want/float64(oneIn)) {
			t.Errorf("one in %d: %v of %d were chosen, and %v followed another", oneIn, chosen, batches, inARow)
		}
	}
}
