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
	Changes []string // what takes effect with no connection closed
	Drains  []string // the listeners whose clients have to connect again
	CutsOff []string // who loses what
	Strands []string // whose committed offsets are no longer found
}

// comparison gathers a report. A line that holds on several listeners is said once.
type comparison struct {
	old, next *config.Config
	groups    map[string]bool // those that are compared

	report   Report
	listener string // the one being compared, if any
	holdsOn  map[string][]string
}

// Configs compares two configurations in one group, or in all if group is empty. It uses none of old's secrets.
func Configs(old, next *config.Config, group string) Report {
	c := &comparison{old: old, next: next, groups: map[string]bool{}, holdsOn: map[string][]string{}}
	before, after := c.listenersOf(old, group), c.listenersOf(next, group)
	c.compareClusters(before, after)
	c.compareGroups()
	names := namesIn(before, after)
	for _, c.listener = range names {
		c.compareListener(before[c.listener], after[c.listener])
		c.compareTopics(before[c.listener], after[c.listener])
		c.compareSubscriptions(before[c.listener], after[c.listener])
	}
	c.listener = ""
	c.findStranded()
	for _, lines := range [][]string{c.report.Changes, c.report.CutsOff} {
		for i, line := range lines {
			if on := c.holdsOn[line]; len(on) > 0 && len(names) > 1 {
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

// say adds a line to a section, and notes the listener on which it holds.
func (c *comparison) say(section *[]string, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	on, said := c.holdsOn[line]
	if !said {
		*section = append(*section, line)
	}
	if c.listener != "" {
		on = append(on, c.listener)
	}
	c.holdsOn[line] = on
}

func (c *comparison) change(format string, args ...any) { c.say(&c.report.Changes, format, args...) }

func (c *comparison) cutOff(format string, args ...any) { c.say(&c.report.CutsOff, format, args...) }

func (c *comparison) strand(format string, args ...any) { c.say(&c.report.Strands, format, args...) }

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
		{"Loses access", "nobody", r.CutsOff},
		{"Loses offsets", "no consumer", r.Strands},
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
