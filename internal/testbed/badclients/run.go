// Package badclients runs thousands of badly behaved clients against the gateways of a test or a benchmark.
package badclients

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
)

// redialDelay keeps a client from spinning while what it dials is down.
const redialDelay = time.Second

// A Plan says which bad clients to run. Each client has one socket open.
type Plan struct {
	Kinds []Kind
	// BuildUp is the time over which the clients arrive.
	BuildUp time.Duration
	// Dial connects a client from its loopback address. Each kind has addresses of its own.
	Dial func(from testbed.Host) (*testbed.Conn, error)
	// Faults says that gateways and brokers will die. A failed dial or a retriable error then does not stop a client.
	Faults bool
}

// A Run lasts until Stop is called or the test ends.
type Run struct {
	// Stats has one entry for each kind.
	Stats []*Stats

	plan    Plan
	cancel  context.CancelFunc
	running errgroup.Group
}

// Stats counts what the clients of one kind have done.
type Stats struct {
	Kind

	Connections, Actions atomic.Int64
}

// Start starts the bad clients.
func Start(t testbed.T, plan Plan) *Run {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	r := &Run{plan: plan, cancel: cancel}
	for number, kind := range plan.Kinds {
		stats := &Stats{Kind: kind}
		r.Stats = append(r.Stats, stats)
		for i := range kind.Clients {
			r.running.Go(func() error {
				time.Sleep(plan.BuildUp * time.Duration(i) / time.Duration(kind.Clients))
				if err := r.runClient(ctx, testbed.Host(fmt.Sprintf("127.1.%d.%d", number, 1+i%kind.Hosts)), stats); err != nil {
					return fmt.Errorf("%s: %w", kind.Name, err)
				}
				return nil
			})
		}
	}
	return r
}

// AwaitActions returns when every kind of client has completed its action at least once, which can take a while on a slow machine.
func (r *Run) AwaitActions(t testbed.T) {
	t.Helper()
	testbed.Eventually(t, func() error {
		for _, stats := range r.Stats {
			if stats.Actions.Load() == 0 {
				return fmt.Errorf("%s: nothing was done on %d connections", stats.Name, stats.Connections.Load())
			}
		}
		return nil
	})
}

// Stop returns when every client has left. Its error is the first reason for which one left early.
func (r *Run) Stop() error {
	r.cancel()
	return r.running.Wait()
}

// runClient runs one bad client until ctx ends, or until a dial fails or the gateway gives a wrong response.
func (r *Run) runClient(ctx context.Context, from testbed.Host, stats *Stats) error {
	for ctx.Err() == nil {
		conn, err := r.plan.Dial(from)
		if err != nil && !r.plan.Faults {
			return err
		}
		if err == nil {
			err = stats.runConnection(ctx, conn)
		}
		excused := r.plan.Faults && kerr.IsRetriable(err)
		if errors.Is(err, errWrongResponse) && !excused {
			return err
		}
		if err != nil && r.plan.Faults {
			time.Sleep(redialDelay)
		}
	}
	return nil
}

func (s *Stats) runConnection(ctx context.Context, conn *testbed.Conn) error {
	defer conn.Close()
	forget := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer forget()
	s.Connections.Add(1)
	return s.misbehave(conn, func() { s.Actions.Add(1) })
}
