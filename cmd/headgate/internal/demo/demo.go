// Package demo is a narrated tour of a real gateway in front of a built-in Kafka cluster.
package demo

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
)

const stepTimeout = 30 * time.Second

// Options say how to run the tour.
type Options struct {
	Gateway standalone.Options
	// Stay keeps the gateway up after the tour, until the context ends.
	Stay bool
}

// Run runs every step, and fails at the first whose outcome differs from its description.
func Run(ctx context.Context, out io.Writer, options Options) error {
	s := &environment{out: out}
	defer s.close()
	options.Gateway.Terminal = out
	if err := s.open(ctx, options.Gateway); err != nil {
		return err
	}
	fmt.Fprintf(out, "A private Kafka cluster of %d brokers is at %s.\nIn front of it, Envoy %s with Headgate's filter is at %s.\n",
		brokers, s.Cluster, s.gateway.Version, s.Bootstrap)
	if err := s.runSteps(ctx, steps); err != nil {
		return err
	}
	if err := templates.ExecuteTemplate(out, "connect.txt.tmpl", s); err != nil {
		return err
	}
	if !options.Stay {
		fmt.Fprintln(out, "\nThe demo ends here. On a terminal, or with --stay, it stays up so that you can try these lines.")
		return nil
	}
	stop, err := s.startTraffic(ctx)
	if err != nil {
		return err
	}
	defer stop()
	fmt.Fprintf(out, "\nThree more partners now generate traffic for the console to show.\nThe gateway stays up until Ctrl-C. Its configuration, log and audit log are in %s.\n", s.folder)
	return s.gateway.Wait()
}

func (s *environment) runSteps(ctx context.Context, steps []step) error {
	for i, step := range steps {
		fmt.Fprintf(s.out, "\n%d. %s\n", i+1, step.title)
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		err := step.run(ctx, s)
		cancel()
		if err != nil {
			return fmt.Errorf("step %d failed: %w\nThe gateway's log:\n%s", i+1, err, s.read(logFile))
		}
	}
	return nil
}
