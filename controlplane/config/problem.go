package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/policy"
)

// Problem is one mistake in a file, or one warning about it. It never quotes the file's lines, which may hold a secret.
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

// Problems is every mistake in a file, in the file's order.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// finding is what makes two problems the same. Text that several aliases or listeners reach is still one mistake.
type finding struct {
	position
	message string
}

// findings holds, for each, every place at which it was seen.
type findings map[finding][]*location

func (f findings) add(where position, at *location, message string) {
	key := finding{where, message}
	f[key] = append(f[key], at)
}

func (f findings) sorted(file string) []Problem {
	var problems []Problem
	for _, key := range slices.SortedFunc(maps.Keys(f), compareFindings) {
		problems = append(problems, Problem{file, key.line, key.column, f[key][0].setting(), key.message})
	}
	return problems
}

func compareFindings(a, b finding) int {
	return cmp.Or(a.line-b.line, a.column-b.column, strings.Compare(a.message, b.message))
}

// report gathers all that is wrong with one file.
type report struct {
	mistakes, warnings findings
}

func newReport() *report {
	return &report{mistakes: findings{}, warnings: findings{}}
}

// refuse records a mistake, unless it only follows from a value that is already known to be unusable.
func (r *report) refuse(at *location, format string, args ...any) {
	if at.usable() {
		r.mistakes.add(at.position(), at, fmt.Sprintf(format, args...))
	}
}

// refuseAll records problems whose paths start at a place, and reports whether there were none.
func (r *report) refuseAll(at *location, problems policy.Problems) (sound bool) {
	for _, problem := range problems {
		r.refuse(at.at(problem.Path...), "%s", problem.Message)
	}
	return len(problems) == 0
}

// discard records a mistake that leaves the value at that place unusable.
func (r *report) discard(at *location, format string, args ...any) {
	r.refuse(at, format, args...)
	at.discarded = true
}

func (r *report) warn(at *location, format string, args ...any) {
	r.warnings.add(at.position(), at, "warning: "+fmt.Sprintf(format, args...))
}
