// Command bench compares a gateway with a plain Envoy that runs only tcp_proxy, in front of one real Kafka broker.
// It then measures what a good client notices while bad clients connect (the case "siege") or send expensive requests ("shield").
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
	// Every response becomes garbage at once, and at the default GOGC the collector would take a core from the proxies.
	debug.SetGCPercent(1000)
	debug.SetMemoryLimit(2 * gibibyte)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	passed := len(chosen.cases) == 0 || runCases(ctx, chosen)
	if chosen.badClientTime > 0 && ctx.Err() == nil {
		passed = runBadClientCase(ctx, chosen.badClientTime) && passed
	}
	if chosen.hostileLoads != nil && ctx.Err() == nil {
		passed = runHostileCase(ctx, chosen.hostileLoads) && passed
	}
	stop()
	if !passed {
		os.Exit(1)
	}
}

// runCases continues after a case fails. If it is interrupted, it reports the results so far.
func runCases(ctx context.Context, chosen options) bool {
	var results []result
	ran := testbed.Scope(context.WithoutCancel(ctx), func(t testbed.T) {
		testbed.AllowOpenFiles(t, spareFiles)
		kafka := startCluster(t)
		for _, c := range chosen.cases {
			start := time.Now()
			passed := testbed.Scope(ctx, func(t testbed.T) {
				r := c.run(t, kafka, chosen)
				t.Logf("%s (%.1f s)", r.tableRow(), time.Since(start).Seconds())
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

func runBadClientCase(ctx context.Context, length time.Duration) bool {
	return testbed.Scope(ctx, func(t testbed.T) {
		kafka := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Tuned: true, Counted: true})
		amongBadClients := measureAmongBadClients(t, newCluster(t, kafka.Address(1, testbed.Plaintext)), kafka.Accepted, fullBadClientPlan(length))
		testbed.Must(t, reportBadClients(os.Stdout, amongBadClients))
	})
}
