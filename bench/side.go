package main

import (
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/headgate/headgate/internal/testbed"
)

// A side is a proxy with its clients, which stay connected from one round to the next.
type side struct {
	*proxy

	clients    []*client
	background *client
	// interval is the time between each client's requests. If it is zero, each request follows the previous response at once.
	interval time.Duration
	// counted is the CPU that spent has reported.
	counted time.Duration
}

// takeCPU returns the CPU that the proxy has used since the last call.
func (s *side) takeCPU() time.Duration {
	before := s.counted
	s.counted = s.CPU()
	return s.counted - before
}

func (s *side) runLoad(t testbed.T, length time.Duration) sample {
	var running errgroup.Group
	start := time.Now()
	end := start.Add(length)
	for i, c := range s.clients {
		first := start.Add(s.interval * time.Duration(i) / time.Duration(len(s.clients)))
		running.Go(func() error { return c.run(first, end, s.interval) })
	}
	if s.background != nil {
		running.Go(func() error { return s.background.run(start, end, 0) })
	}
	testbed.Must(t, running.Wait())
	return collect(s.clients, time.Since(start))
}

// collect adds up the clients' samples and resets them.
func collect(clients []*client, elapsed time.Duration) sample {
	s := sample{elapsed: elapsed}
	for _, c := range clients {
		s.add(c.done)
		c.done = sample{latencies: c.done.latencies[:0]}
	}
	return s
}

// A client has one request in flight.
type client struct {
	exchange exchange
	done     sample
}

// run makes at least one request. With an interval the loop is open: every request that is due before the end is made,
// and one that has to wait for the response to the last is timed from when it was due.
func (c *client) run(due, end time.Time, interval time.Duration) error {
	for {
		since := due
		if wait := time.Until(due); wait > 0 {
			// Go's own timers wake a millisecond late on an idle process.
			_ = unix.Nanosleep(new(unix.NsecToTimespec(wait.Nanoseconds())), nil) // a signal only makes the request early
			since = time.Now()
		}
		if err := c.request(since); err != nil {
			return err
		}
		due = due.Add(interval)
		if interval == 0 {
			due = time.Now()
		}
		if due.After(end) {
			return nil
		}
	}
}

func (c *client) request(since time.Time) error {
	carried, err := c.exchange()
	c.done.requests, c.done.bytes = c.done.requests+1, c.done.bytes+carried
	c.done.latencies = append(c.done.latencies, time.Since(since))
	return err
}
