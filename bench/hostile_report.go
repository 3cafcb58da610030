package main

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/headgate/headgate/internal/testbed/hostile"
)

// The targets of a trial, beside [hostile.MaxGrowth].
const (
	maxMedianLatency = 2.0
	// maxFloodCores is the share of one core that a flood may take from a broker.
	maxFloodCores = 0.2
)

var hostileHeadings = []string{
	"Subscriptions", "Broker", "Neighbour's records: acknowledged, stored", "Its median, µs: alone, in the burst, after", "Ratio",
	"Envoy's growth, MiB", "Broker's cores in the burst", "Broker's cores after", "Limits met", "Targets",
}

func reportHostile(out io.Writer, results []trialResult) error {
	lines := []string{"", row("Load", hostileHeadings), "|" + strings.Repeat("---|", 1+len(hostileHeadings))}
	for _, r := range results {
		lines = append(lines, r.tableRow())
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

func (r trialResult) tableRow() string {
	return row("`"+r.name+"`", []string{
		fmt.Sprint(r.subscriptions),
		r.brokerState(),
		fmt.Sprintf("%d, %d", r.acknowledged, r.stored),
		fmt.Sprintf("%.0f, %.0f, %.0f", medianOrStalled(r.alone), medianOrStalled(r.bursting), medianOrStalled(r.steadyState)),
		fmt.Sprintf("%.2f", r.slowdown()),
		fmt.Sprint(r.growth / mebibyte),
		fmt.Sprintf("%.2f for %.1f s", r.cores(r.bursting), r.bursting.elapsed.Seconds()),
		fmt.Sprintf("%.2f", r.cores(r.steadyState)),
		strings.Join(r.limits, " "),
		r.targetCell(),
	})
}

func (r trialResult) brokerState() string {
	switch {
	case r.brokerErr != nil && r.restarted:
		return r.brokerErr.Error() + " after a restart"
	case r.brokerErr != nil:
		return r.brokerErr.Error()
	case r.restarted:
		return "healthy, also after a restart"
	default:
		return "healthy"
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
	return medianOrStalled(r.steadyState) / medianOrStalled(r.alone)
}

// cores returns the broker's CPU in a phase, minus what it used for the neighbour alone.
func (r trialResult) cores(s sample) float64 {
	return max(0, s.cpu.Seconds()/s.elapsed.Seconds()-r.alone.cpu.Seconds()/r.alone.elapsed.Seconds())
}

func (r trialResult) targetCell() string {
	var missed []string
	for _, target := range []struct {
		name string
		met  bool
	}{
		{"broker", r.brokerErr == nil},
		{strings.ReplaceAll(fmt.Sprint("neighbour (", r.neighbourErr, ")"), "\n", "; "), r.neighbourErr == nil},
		{"records", r.stored == r.acknowledged},
		{"median", r.slowdown() <= maxMedianLatency},
		{"growth", r.growth < hostile.MaxGrowth},
		{"cores", !r.isFlood() || r.cores(r.steadyState) < maxFloodCores},
	} {
		if !target.met {
			missed = append(missed, target.name)
		}
	}
	return strings.TrimSpace(verdict(missed == nil) + " " + strings.Join(missed, ", "))
}
