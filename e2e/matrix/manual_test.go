//go:build e2e

package matrix

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/internal/testbed"
)

const manual = "../../docs/guides/clients.md"

var (
	update      = flag.Bool("update", false, "rewrite the generated parts of the manual")
	manualMutex sync.Mutex
)

// wantPart fails if revise would change the lines of a generated part of the manual. With -update, it makes the change.
func wantPart(t *testing.T, name string, revise func(lines []string) []string) {
	t.Helper()
	manualMutex.Lock()
	defer manualMutex.Unlock()
	page, err := os.ReadFile(manual)
	testbed.Must(t, err)
	begin, end := "<!-- generated: "+name+" -->\n", "\n<!-- end -->"
	before, rest, _ := strings.Cut(string(page), begin)
	part, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s has no generated part %q", manual, name)
	}
	revised := strings.Join(revise(strings.Split(part, "\n")), "\n")
	if *update {
		testbed.Must(t, os.WriteFile(manual, []byte(before+begin+revised+end+after), 0o644))
	} else if diff := cmp.Diff(part, revised); diff != "" {
		t.Errorf("%s differs from the results; make matrix TESTFLAGS=-update rewrites it (-page +results):\n%s", manual, diff)
	}
}

const headingLines = 2

// wantFrame checks a table's headings, and that it has a row for each client and no other.
func wantFrame(t *testing.T, table table) {
	t.Helper()
	headings := []string{"Client"}
	for _, check := range table.checks {
		headings = append(headings, check.heading)
	}
	wantPart(t, table.name, func(lines []string) []string {
		framed := []string{joinRow(headings), strings.Repeat("|---", len(headings)) + "|"}
		for row := range clients {
			cells := make([]string, len(headings))
			if headingLines+row < len(lines) {
				copy(cells, splitRow(lines[headingLines+row]))
			}
			framed = append(framed, joinRow(cells))
		}
		return framed
	})
}

// wantCell checks one cell, so that a run of some clients or checks is checked against the manual too.
func wantCell(t *testing.T, table table, row, column int, cell string) {
	t.Helper()
	wantPart(t, table.name, func(lines []string) []string {
		if len(lines) <= headingLines+row || len(splitRow(lines[headingLines+row])) <= column {
			t.Fatalf("the table %q has no cell for %q", table.name, cell)
		}
		cells := splitRow(lines[headingLines+row])
		cells[column] = cell
		lines[headingLines+row] = joinRow(cells)
		return lines
	})
}

func joinRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

func splitRow(line string) []string {
	return strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "| "), " |"), " | ")
}

func TestTheManualQuotesHowEachProgramConnects(t *testing.T) {
	quoted := regexp.MustCompile(`(?s)\n([ \t]*)\S+ manual: begin(\n.*)\n[ \t]*\S+ manual: end`)
	languages := map[string]string{".java": "java", ".py": "python", ".sh": "sh", ".go": "go", ".ts": "ts"}
	var sections []string
	for _, c := range clients {
		source, err := os.ReadFile(sources + c.file)
		testbed.Must(t, err)
		match := quoted.FindStringSubmatch(string(source))
		if match == nil {
			t.Fatalf("%s marks no lines for the manual", c.file)
		}
		indent, lines := match[1], match[2]
		sections = append(sections, fmt.Sprintf("### [%s](../../e2e/clients/matrix/%s)\n\n```%s%s\n```\n",
			c.name, c.file, languages[filepath.Ext(c.file)], strings.ReplaceAll(lines, "\n"+indent, "\n")))
	}
	wantPart(t, "connecting", func([]string) []string { return slices.Compact(sections) })
}
