package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Problem is one mistake in a policy.
type Problem struct {
	// Path leads to the setting at fault, by JSON field names, map keys and list indexes.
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

// place is a position in the policy at which problems can be reported.
type place struct {
	problems *Problems
	path     []string
}

func (p place) at(steps ...string) place {
	return place{p.problems, slices.Concat(p.path, steps)}
}

func (p place) index(i int) place {
	return p.at(strconv.Itoa(i))
}

func (p place) report(format string, args ...any) {
	*p.problems = append(*p.problems, Problem{Path: p.path, Message: fmt.Sprintf(format, args...)})
}
