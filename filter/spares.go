package filter

import "slices"

// maxSpares is enough for the requests that one worker's busy connections have in flight.
const maxSpares = 1024

// spares are kept for reuse by all the connections of one worker, so that an idle connection holds none.
type spares[T any] []*T

func (s *spares[T]) take() (spare *T) {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	spare = (*s)[last]
	*s = slices.Delete(*s, last, last+1)
	return spare
}

func (s *spares[T]) give(spare *T) {
	if len(*s) < maxSpares {
		*s = append(*s, spare)
	}
}
