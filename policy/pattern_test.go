package policy

import (
	"slices"
	"strings"
	"testing"
)

func TestLookupAgreesWithTryingEveryPattern(t *testing.T) {
	written := []string{"b", "ab*", "a", "*", "ab", "abb", "a*", "b*", "ba", "aa*"}
	covers := func(pattern, name string) bool {
		stem, prefix := strings.CutSuffix(pattern, "*")
		return name == stem || prefix && strings.HasPrefix(name, stem)
	}
	for subset := range 1 << len(written) {
		var chosen []string
		var entries []patternEntry[string]
		for i, w := range written {
			if subset>>i&1 == 1 {
				chosen = append(chosen, w)
				entries = append(entries, patternEntry[string]{parsePattern(w), w})
			}
		}
		overlapReported, overlap := false, false
		m := newPatternMap(entries, func(_, _ patternEntry[string]) { overlapReported = true })
		for _, name := range []string{"", "a", "aa", "aab", "ab", "aba", "abb", "abbb", "b", "ba", "bb", "c"} {
			matching := slices.DeleteFunc(slices.Clone(chosen), func(w string) bool { return !covers(w, name) })
			overlap = overlap || len(matching) > 1
			if found, ok := lookup(m, []byte(name)); ok != (len(matching) > 0) || ok && !slices.Contains(matching, found) {
				t.Fatalf("among %q, %q finds %q, want one of %q", chosen, name, found, matching)
			}
		}
		if overlapReported != overlap {
			t.Fatalf("among %q, an overlap was reported: %v", chosen, overlapReported)
		}
	}
}
