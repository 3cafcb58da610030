package filter

import (
	"math"
	"math/rand/v2"
)

// sampler chooses each batch independently, with a chance of one in so many. It draws the distance to the next chosen batch
// from the geometric distribution, which needs one random number for each sample rather than one for each batch.
type sampler struct{ oneIn, untilNext int }

func (s *sampler) next(oneIn int) (chosen bool) {
	if s.untilNext == 0 || s.oneIn != oneIn {
		skipped := rand.ExpFloat64() / -math.Log1p(-1/float64(oneIn))
		s.oneIn, s.untilNext = oneIn, 1+int(min(skipped, math.MaxInt32))
	}
	s.untilNext--
	return s.untilNext == 0
}
