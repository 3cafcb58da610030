package main

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/headgate/headgate/internal/testbed/hostile"
)

// The targets of a trial, beside [hostile.MostGrowth].
const (
	mostMedianLatency = 2.0
	// mostFloodCores is the share of one core that a flood may take from a broker.
	mostFloodCores = 0.2
)

var shieldHeadings = []string{
	"Subscriptions", "Broker", "Neighbour's records: acknowledged, stored", "Its median, µs: alone, in the burst, after", "Ratio",
	"Envoy's growth, MiB", "Broker's cores in the burst", "Broker's cores after", "Limits met", "Targets",
}

func reportShield(out io.Writer, results []trialResult) error {
	lines := []string{"", row("Load", shieldHeadings), "|" + strings.Repeat("---|", 1+len(shieldHeadings))}
	for _, r := range results {
		lines = append(lines, r.line())
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

func (r trialResult) line() string {
	return row("`"+r.name+"`", []string{
		fmt.Sprint(r.subscriptions),
		r.brokerState(),
		fmt.Sprintf("%d, %d", r.acknowledged, r.stored),
		fmt.Sprintf("%.0f, %.0f, %.0f", medianOrStalled(r.alone), medianOrStalled(r.bursting), medianOrStalled(r.steadily)),
		fmt.Sprintf("%.2f", r.slowdown()),
		fmt.Sprint(r.growth / mebibyte),
		fmt.Sprintf("%.2f for %.1f s", r.cores(r.bursting), r.bursting.elapsed.Seconds()),
		fmt.Sprintf("%.2f", r.cores(r.steadily)),
		strings.Join(r.limits, " "),
		r.judge(),
	})
}

func (r trialResult) brokerState() string {
	switch {
	case r.fault != nil && r.restarted:
		return r.fault.Error() + " after a restart"
	case r.fault != nil:
		return r.fault.Error()
	case r.restarted:
		return "well, also after a restart"
	default:
		return "well"
	}
}

// medianOrStalled is infinite if no write was answered.
func medianOrStalled(s sample) float64 {
	if len(s.latencies) == 0 {
		return math.Inf(1)
	}
	return s.medianLatency()
}

func (r trialResult) slowdown() float64 {
	return medianOrStalled(r.steadily) / medianOrStalled(r.alone)
}

// cores takes off what the broker used for the neighbour alone.
func (r trialResult) cores(s sample) float64 {
	return max(0, s.cpu.Seconds()/s.elapsed.Seconds()-r.alone.cpu.Seconds()/r.alone.elapsed.Seconds())
}

func (r trialResult) judge() string {
	var missed []string
	for _, target := range []struct {
		name string
		met  bool
	}{
		{"broker", r.fault == nil},
		{strings.ReplaceAll(fmt.Sprint("neighbour (", r.failure, ")"), "\n", "; "), r.failure == nil},
		{"records", r.stored == r.acknowledged},
		{"median", r.slowdown() <= mostMedianLatency},
		{"growth", r.growth < hostile.MostGrowth},
		{"cores", !r.isFlood() || r.cores(r.steadily) < mostFloodCores},
	} {
		if !target.met {
			missed = append(missed, target.name)
		}
	}
	return strings.TrimSpace(verdict(missed == nil) + " " + strings.Join(missed, ", "))
}
