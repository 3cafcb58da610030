package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxListed is the most names that a message offers as choices.
	maxListed = 8
	// maxGuesses bounds the searches for a near name, since each one reads all the names of its kind.
	maxGuesses = 100
)

// nearest returns the name that written is most likely a slip for.
func nearest(written string, names []string) (name string, found bool) {
	written = strings.ToLower(written)
	limit := min(max(2, len(written)/3), len(written)-1)
	for _, candidate := range names {
		if len(written) > len(candidate)+limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(written, strings.ToLower(candidate)); distance <= limit {
			name, found, limit = candidate, true, distance-1
		}
	}
	return name, found
}

// either joins names as in "a, b or c".
func either(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

func sortedNames[V any](named map[string]V) []string {
	return slices.Sorted(maps.Keys(named))
}

// resolve looks up the name written at a place among those that section defines, and refuses it if it dangles.
func resolve[V any](r *report, at *location, kind, name string, defined map[string]V, section *location) (V, bool) {
	value, found := defined[name]
	if found || !section.usable() {
		return value, found
	}
	fix := "define it under " + section.setting()
	if len(r.mistakes) < maxGuesses {
		names := sortedNames(defined)
		if near, ok := nearest(name, names); ok {
			fix = fmt.Sprintf("did you mean %q?", near)
		} else if len(names) > 0 && len(names) <= maxListed {
			for i, name := range names {
				names[i] = fmt.Sprintf("%q", name)
			}
			fix += ", or use " + either(names)
		}
	}
	r.discard(at, "there is no %s %q; %s", kind, name, fix)
	return value, false
}
