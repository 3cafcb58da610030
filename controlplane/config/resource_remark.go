package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// remark is a mistake or a warning at a place in a resource.
type remark struct {
	at      *location
	message string
}

var lineNumber = regexp.MustCompile(` \(line \d+\)`)

func (r remark) String() string {
	return specPath(r.at) + ": " + lineNumber.ReplaceAllString(strings.TrimPrefix(r.message, "warning: "), "")
}

// specPath spells a place as in spec.credentials[0].password, with each index as the resource has it.
func specPath(at *location) string {
	switch {
	case at.parent == nil || at.parent.parent == nil || at.parent.parent.parent == nil:
		return "spec"
	case at.written() && at.key == nil:
		return fmt.Sprintf("%s[%d]", specPath(at.parent), slices.Index(at.parent.value.Content, at.value))
	}
	return specPath(at.parent) + "." + at.step
}

func spelled(remarks []remark) (lines []string) {
	for _, r := range remarks {
		lines = append(lines, r.String())
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
