package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// figure is a row of the report: a time from each round, or else a number of bytes.
type figure struct {
	name  string
	times func(result) []time.Duration
	bytes func(result) int
	// goal, unless zero, is what the slowest round should stay under.
	goal time.Duration
}

var figures = []figure{
	{name: "revoked client cut", times: func(r result) []time.Duration { return r.disconnected }, goal: 250 * time.Millisecond},
	{name: "quota in force on the real Envoy", times: func(r result) []time.Duration { return r.inForce }},
	{name: "quota on every gateway", times: func(r result) []time.Duration { return r.everywhere }, goal: 2 * time.Second},
	{name: "longest pause in traffic meanwhile", times: func(r result) []time.Duration { return r.pause }},
	{name: "longest pause with no change", times: func(r result) []time.Duration { return r.quietPause }},
	{name: "control plane's CPU for a change", times: func(r result) []time.Duration { return r.controlPlaneCPU }},
	{name: "Envoy's CPU meanwhile", times: func(r result) []time.Duration { return r.envoyCPU }},
	{name: "control plane's memory", bytes: func(r result) int { return r.controlPlaneMemory }},
	{name: "Envoy's memory", bytes: func(r result) int { return r.envoyMemory }},
}

// cell returns the figure as it is shown, and the value that growth is computed from.
func (f figure) cell(r result) (string, float64) {
	if f.bytes != nil {
		return fmt.Sprintf("%d MiB", f.bytes(r)>>20), float64(f.bytes(r))
	}
	times := slices.Sorted(slices.Values(f.times(r)))
	median := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	worst := times[len(times)-1]
	text := fmt.Sprintf("%d ms (%d)", median.Milliseconds(), worst.Milliseconds())
	if f.goal > 0 && worst >= f.goal {
		text += fmt.Sprint(" OVER ", f.goal)
	}
	return text, float64(median)
}

func report(out io.Writer, pairs [][2]result) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nFrom the saved file. Times are the median of %d rounds, and in brackets the worst.\n", len(pairs[0][0].disconnected))
	for _, pair := range pairs {
		fmt.Fprintf(table, "\nsubscriptions / virtual topics / gateways\t%s\t%s\tgrowth\n", pair[0].size, pair[1].size)
		for _, f := range figures {
			tenth, from := f.cell(pair[0])
			whole, to := f.cell(pair[1])
			fmt.Fprintf(table, "%s\t%s\t%s\t%.1fx\n", f.name, tenth, whole, to/from)
		}
	}
	return table.Flush()
}

func (s size) String() string {
	return fmt.Sprintf("%d / %d / %d", s.subscriptions, s.topics, s.gateways)
}
