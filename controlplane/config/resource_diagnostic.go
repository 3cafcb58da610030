package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// diagnostic is an error or a warning at a location in a resource.
type diagnostic struct {
	at      *location
	message string
}

var lineNumber = regexp.MustCompile(` \(line \d+\)`)

func (d diagnostic) String() string {
	return specPath(d.at) + ": " + lineNumber.ReplaceAllString(strings.TrimPrefix(d.message, "warning: "), "")
}

// specPath formats a location, as in spec.credentials[0].password. Indexes are the resource's own, even after entries were
// dropped.
func specPath(at *location) string {
	switch {
	case at.parent == nil || at.parent.parent == nil || at.parent.parent.parent == nil:
		return "spec"
	case at.isSet() && at.key == nil:
		return fmt.Sprintf("%s[%d]", specPath(at.parent), slices.Index(at.parent.value.Content, at.value))
	}
	return specPath(at.parent) + "." + at.step
}

func formatAll(diagnostics []diagnostic) (lines []string) {
	for _, d := range diagnostics {
		lines = append(lines, d.String())
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
