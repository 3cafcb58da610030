package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/policy"
)

// Problem is one error in a file, or one warning about it. It never quotes the file's lines, which may contain a secret.
type Problem struct {
	File         string // or the Kubernetes resource
	Line, Column int    // 0 in a resource
	Setting      string // such as groups.external.listeners.public.bind; empty for the file as a whole
	Message      string // what is wrong, and the likely fix
}

func (p Problem) String() string {
	where := fmt.Sprintf("%s:%d:%d: ", p.File, p.Line, p.Column)
	if p.Line == 0 {
		where = p.File + ": "
	}
	if p.Setting != "" {
		where += p.Setting + ": "
	}
	return where + p.Message
}

// Problems is every error in a file, in the file's order.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// finding is the key by which problems are deduplicated. Text that is reached through several aliases or listeners is one error.
type finding struct {
	position
	message string
}

// findings has, for each finding, every location at which it was seen.
type findings map[finding][]*location

func (f findings) add(where position, at *location, message string) {
	key := finding{where, message}
	f[key] = append(f[key], at)
}

func (f findings) sorted(file string) []Problem {
	var problems []Problem
	for _, key := range slices.SortedFunc(maps.Keys(f), compareFindings) {
		problems = append(problems, Problem{file, key.line, key.column, f[key][0].settingPath(), key.message})
	}
	return problems
}

func compareFindings(a, b finding) int {
	return cmp.Or(a.line-b.line, a.column-b.column, strings.Compare(a.message, b.message))
}

// report collects the errors and warnings of one file.
type report struct {
	errors, warnings findings
}

func newReport() *report {
	return &report{errors: findings{}, warnings: findings{}}
}

// errorf records an error, unless it is in a value that has been discarded, where it would only be a consequence of the first.
func (r *report) errorf(at *location, format string, args ...any) {
	if at.isUsable() {
		r.errors.add(at.position(), at, fmt.Sprintf(format, args...))
	}
}

// addErrors records problems whose paths are relative to a location.
func (r *report) addErrors(at *location, problems policy.Problems) {
	for _, problem := range problems {
		r.errorf(at.field(problem.Path...), "%s", problem.Message)
	}
}

// discard records an error, and marks the value as unusable.
func (r *report) discard(at *location, format string, args ...any) {
	r.errorf(at, format, args...)
	at.discarded = true
}

func (r *report) warnf(at *location, format string, args ...any) {
	r.warnings.add(at.position(), at, "warning: "+fmt.Sprintf(format, args...))
}
