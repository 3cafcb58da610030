package policy

import (
	"cmp"
	"slices"
	"strings"
)

// text lets the data path look up names in Envoy's buffers without allocating strings.
type text interface{ string | []byte }

// pattern is a name or, when written with a trailing star, every name that starts with stem.
type pattern struct {
	stem   string
	prefix bool
}

func parsePattern(written string) pattern {
	stem, prefix := strings.CutSuffix(written, "*")
	return pattern{stem, prefix}
}

func (p pattern) String() string {
	if p.prefix {
		return p.stem + "*"
	}
	return p.stem
}

func matches[S text](p pattern, name S) bool {
	if p.prefix && len(name) > len(p.stem) {
		name = name[:len(p.stem)]
	}
	return string(name) == p.stem
}

// patternMap holds sorted patterns that do not overlap, so only the last one that sorts at or before a name can match it.
type patternMap[V any] []patternEntry[V]

type patternEntry[V any] struct {
	pattern
	value V
}

// newPatternMap sorts entries. For each one that an earlier, wider one covers, it calls onOverlap and drops the entry.
func newPatternMap[V any](entries []patternEntry[V], onOverlap func(wide, narrow patternEntry[V])) patternMap[V] {
	slices.SortStableFunc(entries, func(a, b patternEntry[V]) int {
		// With equal stems the starred form is the longer, and has to come first.
		return cmp.Or(strings.Compare(a.stem, b.stem), len(b.String())-len(a.String()))
	})
	kept := entries[:0]
	for _, entry := range entries {
		if n := len(kept); n > 0 && matches(kept[n-1].pattern, entry.stem) {
			onOverlap(kept[n-1], entry)
			continue
		}
		kept = append(kept, entry)
	}
	return kept
}

func lookup[V any, S text](m patternMap[V], name S) (value V, ok bool) {
	low, high := 0, len(m)
	for low < high {
		if middle := (low + high) / 2; m[middle].stem <= string(name) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low > 0 && matches(m[low-1].pattern, name) {
		return m[low-1].value, true
	}
	return value, false
}
