// Package compare says what moving from one configuration to another would do, and to whom.
package compare

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/headgate/headgate/controlplane/config"
)

// Report holds one line for each effect.
type Report struct {
	Changes      []string // what takes effect with no connection closed
	Drains       []string // the listeners whose clients have to connect again
	LosesAccess  []string // the clients that lose access, and to what
	LosesOffsets []string // the consumers whose committed offsets would no longer be found
}

// comparison builds a report. A line that applies to several listeners is reported once.
type comparison struct {
	old, next *config.Config
	groups    map[string]bool // those that are compared

	report          Report
	listener        string // the one being compared, if any
	listenersByLine map[string][]string
}

// Configs compares two configurations in one group, or in all if group is empty. It uses none of old's secrets.
func Configs(old, next *config.Config, group string) Report {
	c := &comparison{old: old, next: next, groups: map[string]bool{}, listenersByLine: map[string][]string{}}
	before, after := c.listenersOf(old, group), c.listenersOf(next, group)
	c.compareClusters(before, after)
	c.compareGroups()
	names := namesIn(before, after)
	for _, name := range names {
		c.listener = name
		c.compareListener(before[c.listener], after[c.listener])
		c.compareTopics(before[c.listener], after[c.listener])
		c.compareSubscriptions(before[c.listener], after[c.listener])
	}
	c.listener = ""
	c.findLostOffsets()
	for _, lines := range [][]string{c.report.Changes, c.report.LosesAccess} {
		for i, line := range lines {
			if on := c.listenersByLine[line]; len(on) > 0 && len(names) > 1 {
				lines[i] += " (on " + strings.Join(on, ", ") + ")"
			}
		}
	}
	return c.report
}

func (c *comparison) listenersOf(from *config.Config, only string) map[string]*config.Listener {
	listeners := map[string]*config.Listener{}
	for _, group := range from.Groups {
		if only != "" && group.Name != only {
			continue
		}
		c.groups[group.Name] = true
		for _, listener := range group.Listeners {
			listeners[listener.Policy.GetListener()] = listener
		}
	}
	return listeners
}

// addLine adds a line to a section, and records the listener to which it applies.
func (c *comparison) addLine(section *[]string, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	on, reported := c.listenersByLine[line]
	if !reported {
		*section = append(*section, line)
	}
	if c.listener != "" {
		on = append(on, c.listener)
	}
	c.listenersByLine[line] = on
}

func (c *comparison) change(format string, args ...any) {
	c.addLine(&c.report.Changes, format, args...)
}

func (c *comparison) losesAccess(format string, args ...any) {
	c.addLine(&c.report.LosesAccess, format, args...)
}

func (c *comparison) losesOffsets(format string, args ...any) {
	c.addLine(&c.report.LosesOffsets, format, args...)
}

// Print writes the report under a heading that names the old file.
func (r Report) Print(w io.Writer, old string) error {
	page := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(page, "Against %s\n", old)
	for _, section := range []struct {
		label, none string
		lines       []string
	}{
		{"Applies live", "nothing", r.Changes},
		{"Drains", "no listener", r.Drains},
		{"Loses access", "nobody", r.LosesAccess},
		{"Loses offsets", "no consumer", r.LosesOffsets},
	} {
		if len(section.lines) == 0 {
			section.lines = []string{section.none}
		}
		for _, line := range section.lines {
			fmt.Fprintf(page, "  %s\t%s\n", section.label, line)
			section.label = ""
		}
	}
	fmt.Fprintln(page)
	return page.Flush()
}

func namesIn[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// without returns the entries of a that b lacks.
func without(a, b []string) []string {
	sorted := slices.Sorted(slices.Values(b))
	return slices.DeleteFunc(slices.Clone(a), func(entry string) bool {
		_, found := slices.BinarySearch(sorted, entry)
		return found
	})
}
