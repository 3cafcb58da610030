// Package siege sets thousands of badly behaved clients on the gateways of a test or a benchmark.
package siege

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

// rest keeps a client from spinning while what it dials is down.
const rest = time.Second

// A Plan has as many sockets open as its bands have clients.
type Plan struct {
	Bands []Band
	// BuildUp is the time over which the clients arrive.
	BuildUp time.Duration
	// Dial connects a client from its loopback address. Each band has addresses of its own.
	Dial func(from testbed.Host) (*testbed.Conn, error)
	// Faults says that gateways and brokers will die. A failed dial or a retriable error then does not end the siege.
	Faults bool
}

// A Siege is under way until it is lifted, or the test ends.
type Siege struct {
	// Tallies has one for each band.
	Tallies []*Tally

	plan    Plan
	cancel  context.CancelFunc
	running errgroup.Group
}

// A Tally is what one band has done.
type Tally struct {
	Band

	Connections, Deeds atomic.Int64
}

// Lay starts the bad clients.
func Lay(t testbed.T, plan Plan) *Siege {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	s := &Siege{plan: plan, cancel: cancel}
	for number, band := range plan.Bands {
		tally := &Tally{Band: band}
		s.Tallies = append(s.Tallies, tally)
		for i := range band.Clients {
			s.running.Go(func() error {
				time.Sleep(plan.BuildUp * time.Duration(i) / time.Duration(band.Clients))
				if err := s.besiege(ctx, testbed.Host(fmt.Sprintf("127.1.%d.%d", number, 1+i%band.Hosts)), tally); err != nil {
					return fmt.Errorf("%s: %w", band.Name, err)
				}
				return nil
			})
		}
	}
	return s
}

// Lift returns when every client has left. Its error is the first reason for which one left early.
func (s *Siege) Lift() error {
	s.cancel()
	return s.running.Wait()
}

// besiege is one bad client. It ends with ctx, or when the siege is not what it should be.
func (s *Siege) besiege(ctx context.Context, from testbed.Host, tally *Tally) error {
	for ctx.Err() == nil {
		conn, err := s.plan.Dial(from)
		if err != nil && !s.plan.Faults {
			return err
		}
		if err == nil {
			err = tally.visit(ctx, conn)
		}
		if excused := s.plan.Faults && kerr.IsRetriable(err); errors.Is(err, errWrongAnswer) && !excused {
			return err
		}
		if err != nil && s.plan.Faults {
			time.Sleep(rest)
		}
	}
	return nil
}

func (t *Tally) visit(ctx context.Context, conn *testbed.Conn) error {
	defer conn.Close()
	forget := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer forget()
	t.Connections.Add(1)
	return t.misbehave(conn, func() { t.Deeds.Add(1) })
}
