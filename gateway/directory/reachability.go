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
	// probeInterval is how often an idle directory checks that the cluster answers. A full refresh would cost too much.
	probeInterval = 3 * time.Second
	probeTimeout  = 2 * time.Second
	// overdueAfter is when a running refresh counts as failed, because a cluster that hangs takes much longer to time out.
	overdueAfter = 10 * time.Second
)

var (
	errNoAnswerYet = errors.New("it has not answered yet")
	errOverdue     = fmt.Errorf("it has not answered for over %v", overdueAfter)
)

// Reachability says whether a cluster answers, and since when that is so.
type Reachability struct {
	Reachable bool
	Since     time.Time
	// Cause says why the cluster does not answer, or else why some of its brokers do not. It is nil if all do.
	Cause error
}

// Reachability does not block.
func (d *Directory) Reachability() Reachability { return d.reachability.at(time.Now()) }

// reachabilityTracker derives the reachability from the results of refreshes.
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

func (c *reachabilityTracker) end(brokerErrors, clusterErr error, now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	before := c.current(now)
	c.refreshStarted = time.Time{}
	c.status = Reachability{Reachable: clusterErr == nil, Since: before.Since, Cause: cmp.Or(clusterErr, brokerErrors)}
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
