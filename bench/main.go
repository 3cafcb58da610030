// Command bench compares a gateway with a plain Envoy that runs only tcp_proxy, in front of one real Kafka broker.
// Then it lays siege to a gateway, with bad connections and with dear requests, and measures what a good client notices.
// docs/reference/performance.md explains the cases and the figures.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

func main() {
	chosen, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if chosen.list {
		for _, c := range chosen.cases {
			fmt.Println(c.name)
		}
		return
	}
	// Every answer is garbage at once, and at the usual pace the collector would take a core from the proxies.
	debug.SetGCPercent(1000)
	debug.SetMemoryLimit(2 * gibibyte)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	passed := len(chosen.cases) == 0 || runCases(ctx, chosen)
	if chosen.siege > 0 && ctx.Err() == nil {
		passed = runSiege(ctx, chosen.siege) && passed
	}
	if chosen.shield != nil && ctx.Err() == nil {
		passed = runShield(ctx, chosen.shield) && passed
	}
	stop()
	if !passed {
		os.Exit(1)
	}
}

// runCases goes on after a case that fails, and reports what it has when it is interrupted.
func runCases(ctx context.Context, chosen options) bool {
	var results []result
	ran := testbed.Scope(context.WithoutCancel(ctx), func(t testbed.T) {
		testbed.AllowOpenFiles(t, spareFiles)
		kafka := startCluster(t)
		for _, c := range chosen.cases {
			start := time.Now()
			passed := testbed.Scope(ctx, func(t testbed.T) {
				r := c.run(t, kafka, chosen)
				t.Logf("%s (%.1f s)", r.line(), time.Since(start).Seconds())
				results = append(results, r)
			})
			if ctx.Err() != nil {
				break
			}
			if !passed {
				t.Logf("%s FAILED", c.name)
			}
		}
		testbed.Must(t, report(os.Stdout, chosen, results))
	})
	return ran && len(results) == len(chosen.cases)
}

func runSiege(ctx context.Context, length time.Duration) bool {
	return testbed.Scope(ctx, func(t testbed.T) {
		kafka := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Tuned: true, Counted: true})
		besieged := besiege(t, newCluster(t, kafka.Address(1, testbed.Plaintext)), kafka.Accepted, fullSiege(length))
		testbed.Must(t, reportSiege(os.Stdout, besieged))
	})
}
