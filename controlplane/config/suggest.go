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
	// maxSuggestions limits the searches for a similar name, since each one reads all the names of its kind.
	maxSuggestions = 100
)

// nearest returns the name that written is most likely a typo for.
func nearest(written string, names []string) (name string, found bool) {
	written = strings.ToLower(written)
	limit := min(max(2, len(written)/3), len(written)-1)
	for _, candidate := range names {
		if len(written) > len(candidate)+limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(written, strings.ToLower(candidate)); distance <= limit {
			name, found = candidate, true
			limit = distance - 1 // Only a closer name replaces this one.
		}
	}
	return name, found
}

// joinWithOr joins names as in "a, b or c".
func joinWithOr(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

func sortedNames[V any](named map[string]V) []string {
	return slices.Sorted(maps.Keys(named))
}

// resolve looks up a name among those that section defines. If it is not there, it discards the reference and suggests a fix.
func resolve[V any](r *report, at *location, kind, name string, defined map[string]V, section *location) (V, bool) {
	value, found := defined[name]
	if found || !section.isUsable() {
		return value, found
	}
	fix := "define it under " + section.settingPath()
	if len(r.errors) < maxSuggestions {
		names := sortedNames(defined)
		if near, ok := nearest(name, names); ok {
			fix = fmt.Sprintf("did you mean %q?", near)
		} else if len(names) > 0 && len(names) <= maxListed {
			for i, name := range names {
				names[i] = fmt.Sprintf("%q", name)
			}
			fix += ", or use " + joinWithOr(names)
		}
	}
	r.discard(at, "there is no %s %q; %s", kind, name, fix)
	return value, false
}
