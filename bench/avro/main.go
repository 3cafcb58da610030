// Command avro measures payload/avro beside twmb/avro's generic path, on the same records in the same run.
// docs/reference/performance.md explains the figures.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/headgate/headgate/payload/avro/avrotest"
)

func main() {
	rounds := flag.Int("rounds", 15, "how many times each library is measured in each case")
	cpuBudget := flag.Duration("turn", 50*time.Millisecond, "the CPU time of one measurement")
	flag.Parse()
	if *rounds < 1 || *cpuBudget <= 0 {
		log.Fatal("-rounds and -turn must be positive")
	}
	// With one thread, no idle core spends time on collecting garbage that would be charged to twmb/avro.
	runtime.GOMAXPROCS(1)
	if err := run(os.Stdout, *rounds, *cpuBudget); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, rounds int, cpuBudget time.Duration) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Records\tOperation\tBytes in\tns\tMB/s\tAllocations\ttwmb/avro ns\tTimes as fast\tTarget")
	for _, sample := range avrotest.Samples() {
		cases, err := casesOf(sample)
		if err != nil {
			return fmt.Errorf("%s: %w", sample.Name, err)
		}
		for _, c := range cases {
			row, err := c.measure(rounds, cpuBudget)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", sample.Name, c.name, err)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", sample.Name, c.name, row)
		}
	}
	return table.Flush()
}

// measure returns the medians of the rounds. The ratio is taken within each round, where the machine changes least.
func (c benchCase) measure(rounds int, cpuBudget time.Duration) (row string, err error) {
	var ours, theirs, ratios, allocations []float64
	for range rounds {
		ns, allocated, err := c.ours.measure(cpuBudget)
		if err != nil {
			return "", err
		}
		theirNanos, _, err := c.theirs.measure(cpuBudget)
		if err != nil {
			return "", fmt.Errorf("twmb/avro: %w", err)
		}
		ours = append(ours, ns)
		theirs = append(theirs, theirNanos)
		ratios = append(ratios, theirNanos/ns)
		allocations = append(allocations, allocated)
	}
	size := c.ours.meanSize()
	ratio := median(ratios)
	target := "none"
	if c.target > 0 {
		target = fmt.Sprint(c.target)
		if ratio < c.target {
			target += " MISSED"
		}
	}
	return fmt.Sprintf("%.0f\t%.0f\t%.0f\t%.2f\t%.0f\t%.1f\t%s",
		size, median(ours), 1e3*size/median(ours), median(allocations), median(theirs), ratio, target), nil
}

// measure returns the CPU nanoseconds and the allocations that a record takes.
func (l load) measure(cpuBudget time.Duration) (ns, allocations float64, err error) {
	var before, after runtime.MemStats
	runtime.GC()
	// Collections empty the pools, and one record fills them again.
	if err := l.do(l.records[0]); err != nil {
		return 0, 0, err
	}
	runtime.ReadMemStats(&before)
	start := cpuTime()
	count := 0
	for cpuTime()-start < cpuBudget {
		for _, record := range l.records {
			if err := l.do(record); err != nil {
				return 0, 0, err
			}
		}
		count += len(l.records)
	}
	spent := cpuTime() - start
	runtime.ReadMemStats(&after)
	return float64(spent) / float64(count), float64(after.Mallocs-before.Mallocs) / float64(count), nil
}

func (l load) meanSize() float64 {
	total := 0
	for _, record := range l.records {
		total += len(record)
	}
	return float64(total) / float64(len(l.records))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
