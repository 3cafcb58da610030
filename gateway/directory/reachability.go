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
	// probeEvery is how often an idle directory checks that the cluster is there. A refresh costs too much for that.
	probeEvery   = 3 * time.Second
	probeTimeout = 2 * time.Second
	// overdueAfter is when a refresh that is still running counts as failed. One of a cluster that hangs takes far longer to give up.
	overdueAfter = 10 * time.Second
)

var (
	errNotYet  = errors.New("it has not answered yet")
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
func (d *Directory) Reachability() Reachability { return d.contact.at(time.Now()) }

// contact follows the outcomes of refreshes.
type contact struct {
	mutex  sync.Mutex
	status Reachability
	// began is zero between refreshes.
	began time.Time
}

func (c *contact) begin(now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.began = now
}

func (c *contact) end(partial, whole error, now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	before := c.current(now)
	c.began, c.status = time.Time{}, Reachability{Reachable: whole == nil, Since: before.Since, Cause: cmp.Or(whole, partial)}
	if c.status.Reachable != before.Reachable {
		c.status.Since = now
	}
}

func (c *contact) at(now time.Time) Reachability {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.current(now)
}

func (c *contact) current(now time.Time) Reachability {
	if c.status.Reachable && !c.began.IsZero() && now.Sub(c.began) > overdueAfter {
		return Reachability{Since: c.began, Cause: errOverdue}
	}
	return c.status
}

// idle returns when a refresh is due: after that long, when one is asked for, or when the cluster does not answer.
func (d *Directory) idle(ctx context.Context, longest time.Duration) {
	due := time.After(longest)
	for probes := time.Tick(probeEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case <-d.wanted:
			return
		case <-probes:
		}
		if !d.surveyor.answers(ctx) {
			return
		}
	}
}

// answers asks one broker that answered the last refresh for its API versions.
func (s *surveyor) answers(ctx context.Context) bool {
	if s.client == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	broker := s.last.Brokers[slices.IndexFunc(s.last.Brokers, func(b policy.Broker) bool { return b.Address.IsValid() })]
	_, err := s.askBroker(ctx, &broker, false)
	return err == nil
}
