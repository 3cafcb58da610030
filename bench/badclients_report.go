package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// The targets of the case "siege".
const (
	minThroughputKept = 0.9
	maxTailLatency    = 2.0
	maxSeenByBrokers  = 0.01
	// Memory is flat if its peak in the last third is at most this multiple of its peak before.
	maxMemoryGrowth = 1.1
)

func reportBadClients(out io.Writer, r badClientResult) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nCase siege: bad clients connected over %v, and the good client was then measured for %v.\n\n", r.buildUp, r.length)

	r.writeBadClients(table)
	r.writeGoodClient(table)
	r.writeMemory(table)
	r.writeTargets(table)
	return table.Flush()
}

func (r badClientResult) writeBadClients(table io.Writer) {
	fmt.Fprintln(table, "bad clients\tat once\taddresses\tconnections\ttimes done")
	for _, t := range r.stats {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", t.Name, t.Clients, t.Hosts, t.Connections.Load(), t.Actions.Load())
	}
}

func (r badClientResult) writeGoodClient(table io.Writer) {
	fmt.Fprintln(table, "\ngood client\trequests/s\tp50 µs\tp99 µs\tEnvoy's cores")
	row := func(name string, s sample) {
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.0f\t%.2f\n", name, s.requestRate(), s.medianLatency(), s.tailLatency(), s.cpu.Seconds()/s.elapsed.Seconds())
	}
	row("alone", r.alone)
	row("with bad clients", r.amongBadClients)
}

func (r badClientResult) writeMemory(table io.Writer) {
	fmt.Fprint(table, "\nsecond\tbefore")
	for i := range r.memory {
		fmt.Fprintf(table, "\t%.0f", (r.length * time.Duration(i+1) / memorySamples).Seconds())
	}
	fmt.Fprint(table, "\nEnvoy's MiB\t", r.memoryBefore/mebibyte)
	for _, resident := range r.memory {
		fmt.Fprint(table, "\t", resident/mebibyte)
	}
}

func (r badClientResult) writeTargets(table io.Writer) {
	var connections int64
	for _, stats := range r.stats {
		connections += stats.Connections.Load()
	}
	kept := r.amongBadClients.requestRate() / r.alone.requestRate()
	tail := r.amongBadClients.tailLatency() / r.alone.tailLatency()
	seen := float64(r.seen) / float64(connections)
	lastThird := len(r.memory) * 2 / 3
	growth := float64(slices.Max(r.memory[lastThird:])) / float64(slices.Max(r.memory[:lastThird]))
	fmt.Fprintln(table, "\n\nfigure\tmeasured\ttarget")
	fmt.Fprintf(table, "throughput kept\t%.1f%%\tat least %.0f%% %s\n", 100*kept, 100*minThroughputKept, verdict(kept >= minThroughputKept))
	fmt.Fprintf(table, "p99 as a multiple\t%.2f\tat most %.0f %s\n", tail, maxTailLatency, verdict(tail <= maxTailLatency))
	fmt.Fprintf(table, "bad connections that the broker saw\t%.2f%% (%d of %d)\tunder %.0f%% %s\n",
		100*seen, r.seen, connections, 100*maxSeenByBrokers, verdict(seen < maxSeenByBrokers))
	fmt.Fprintf(table, "memory's late peak as a multiple\t%.2f\tat most %.1f %s\n", growth, maxMemoryGrowth, verdict(growth <= maxMemoryGrowth))
}
