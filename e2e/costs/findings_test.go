//go:build e2e

package costs

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"testing"
	"text/tabwriter"
)

// A finding is what one request cost.
type finding struct {
	request string
	usage
	answerBytes int64
	heapKept    int
	unanswered  bool
}

// measures lists each cost, with the most that one request may have.
var measures = []struct {
	name  string
	limit float64
	of    func(finding) float64
}{
	{"ms of the broker", 2000, func(f finding) float64 { return 1000 * f.broker.Seconds() }},
	{"MiB kept in the broker's heap", 32, func(f finding) float64 { return float64(f.heapKept) / mebibyte }},
	{"ms of the gateway", 500, func(f finding) float64 { return 1000 * f.gateway.Seconds() }},
	{"MiB of answer", 32, func(f finding) float64 { return float64(f.answerBytes) / mebibyte }},
}

type findings []finding

// add fails the test if the finding exceeds a limit.
func (f *findings) add(t *testing.T, found finding) {
	t.Helper()
	*f = append(*f, found)
	for _, measure := range measures {
		if cost := measure.of(found); cost > measure.limit {
			t.Errorf("%s: %.0f %s, want at most %.0f", found.request, cost, measure.name, measure.limit)
		}
	}
	if found.unanswered {
		t.Fatalf("%s: neither answered nor closed within %v", found.request, responseTimeout)
	}
}

func (f findings) rank(out io.Writer) error {
	const shown = 12
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, measure := range measures {
		slices.SortFunc(f, func(a, b finding) int { return cmp.Compare(measure.of(b), measure.of(a)) })
		fmt.Fprintf(table, "\nThe most expensive of %d, in %s:\n", len(f), measure.name)
		for _, found := range f[:min(shown, len(f))] {
			fmt.Fprintf(table, "%.1f\t%s\n", measure.of(found), found.request)
		}
	}
	return table.Flush()
}
