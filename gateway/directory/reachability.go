package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// probeInterval is how often an idle directory checks that the cluster is there. A refresh costs too much for that.
	probeInterval   = 3 * time.Second
	probeTimeout = 2 * time.Second
	// overdueAfter is when a refresh that is still running counts as failed. One of a cluster that hangs takes far longer to give up.
	overdueAfter = 10 * time.Second
)

var (
	errNoAnswerYet  = errors.New("it has not answered yet")
	errOverdue = fmt.Errorf("it has not answered for over %v", overdueAfter)
)

// Reachability says whether a cluster answers, and since when that is so.
type Reachability struct {
	Reachable bool
	Since     time.Time
	// Cause says why the cluster does not answer, or else why some of its brokers do not. It is nil if all do.
	Cause error
}

// Reachability waits for nothing.
func (d *Directory) Reachability() Reachability { return d.reachabilityTracker.at(time.Now()) }

// reachabilityTracker follows the outcomes of refreshes.
type reachabilityTracker struct {
	mutex  sync.Mutex
	status Reachability
	// refreshStarted is zero between refreshes.
	refreshStarted time.Time
}

func (c *reachabilityTracker) begin(now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.refreshStarted = now
}

func (c *reachabilityTracker) end(partial, whole error, now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	before := c.current(now)
	c.refreshStarted, c.status = time.Time{}, Reachability{Reachable: whole == nil, Since: before.Since, Cause: cmp.Or(whole, partial)}
	if c.status.Reachable != before.Reachable {
		c.status.Since = now
	}
}

func (c *reachabilityTracker) at(now time.Time) Reachability {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.current(now)
}

func (c *reachabilityTracker) current(now time.Time) Reachability {
	if c.status.Reachable && !c.refreshStarted.IsZero() && now.Sub(c.refreshStarted) > overdueAfter {
		return Reachability{Since: c.refreshStarted, Cause: errOverdue}
	}
	return c.status
}

// idle returns when a refresh is due: after that long, when one is asked for, or when the cluster does not answer.
func (d *Directory) idle(ctx context.Context, longest time.Duration) {
	due := time.After(longest)
	for probes := time.Tick(probeInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case <-d.wanted:
			return
		case <-probes:
		}
		if !d.clusterClient.probe(ctx) {
			return
		}
	}
}

// probe asks one broker that answered the last refresh for its API versions.
func (s *clusterClient) probe(ctx context.Context) bool {
	if s.client == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	broker := s.last.Brokers[slices.IndexFunc(s.last.Brokers, func(b policy.Broker) bool { return b.Address.IsValid() })]
	_, err := s.queryBroker(ctx, &broker, false)
	return err == nil
}
