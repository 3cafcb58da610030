// Command reload measures how soon a saved change is in force on a fleet, and how that grows with the configuration
// and with the fleet. docs/reference/performance.md explains the figures.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/headgate/headgate/internal/testbed"
)

// size is that of a deployment. One of its gateways is a real Envoy.
type size struct{ subscriptions, topics, gateways int }

// Each pair is a tenth of a size, and then that size.
var pairs = [][2]size{
	{{1000, 200, 10}, {10_000, 2000, 10}},
	{{100, 20, 100}, {100, 20, 1000}},
}

const maxRounds = 15 // each needs a virtual topic of its own

func main() {
	rounds := flag.Int("rounds", 5, "how many revocations, and how many changes of a quota, are measured at each size")
	flag.Parse()
	if *rounds < 1 || *rounds > maxRounds || flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "reload: the only argument is -rounds, from 1 to %d\n", maxRounds)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	passed := testbed.Scope(ctx, func(t testbed.T) {
		testbed.AllowOpenFiles(t, 4096)
		kafka := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1})
		kafka.CreateTopic(t, source, 1, 1)
		var results [][2]result
		for _, pair := range pairs {
			var both [2]result
			for i, s := range pair {
				t.Logf("%d subscriptions and %d virtual topics on %d gateways", s.subscriptions, s.topics, s.gateways)
				if !testbed.Scope(ctx, func(t testbed.T) { both[i] = measure(t, kafka.Settings(testbed.Plaintext), s, *rounds) }) {
					t.Fatalf("that size could not be measured")
				}
			}
			results = append(results, both)
		}
		testbed.Must(t, report(os.Stdout, results))
	})
	stop()
	if !passed {
		os.Exit(1)
	}
}
