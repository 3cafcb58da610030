package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Problem is one mistake in a policy.
type Problem struct {
	// Path locates the wrong setting, by JSON field names, map keys and list indexes.
	Path    []string
	Message string
}

// Problems is every mistake in a policy.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = strings.Join(problem.Path, ".") + ": " + problem.Message
	}
	return strings.Join(lines, "\n")
}

// location is a position in the policy at which problems can be reported.
type location struct {
	problems *Problems
	path     []string
}

func (p location) at(steps ...string) location {
	return location{p.problems, slices.Concat(p.path, steps)}
}

func (p location) index(i int) location {
	return p.at(strconv.Itoa(i))
}

func (p location) report(format string, args ...any) {
	*p.problems = append(*p.problems, Problem{Path: p.path, Message: fmt.Sprintf(format, args...)})
}
