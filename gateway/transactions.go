package gateway

import (
	"errors"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/txn"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/gateway/internal/refresh"
)

// abortInterval is how often the gateway checks for transactions of subscriptions that it no longer serves. It aborts them the
// second time that it finds them, because a subscription that moves between listeners is missing for a moment.
const abortInterval = time.Second

// startTolerance allows for a coordinator's clock, and for a transaction that begins only when its first write arrives.
const startTolerance = time.Second

var errNoCluster = errors.New("the listener has no cluster")

// DescribeTransaction implements [filter.Gateway].
func (v *connectionView) DescribeTransaction(id string, done func(producerID int64, err error)) {
	g, c := v.gateway, v.seen.cluster
	if c == nil {
		done(0, errNoCluster)
		return
	}
	g.running.Go(func() {
		producerID, err := c.coordinators.ProducerID(g.ctx, id)
		if err != nil {
			c.logLimiter.Do(func() {
				g.log.Warn("cannot ask a transaction's coordinator for its producer id; the producer retries", "error", err)
			})
		}
		done(producerID, err)
	})
}

// aborter ends the open transactions of subscriptions that have been removed or suspended. Otherwise every read_committed
// consumer of their partitions would wait for their timeout. One goroutine uses it.
type aborter struct {
	gateway *Gateway
	// accesses has the last access to each cluster by its id, because the cluster's listener may be removed too.
	accesses map[string]*directory.Access
	missing  map[txn.Writer]bool
	outage   refresh.Outage
}

func (a *aborter) run() {
	writers := a.gateway.limits.Transactions.Writers()
	if len(writers) == 0 {
		a.accesses, a.missing = nil, nil
		return
	}
	before := a.missing
	a.missing = a.findMissing(writers)
	for w := range a.missing {
		if before[w] {
			a.abort(w)
		}
	}
}

// findMissing returns the writers that no listener serves. A listener that has not reached its cluster may lead to any.
func (a *aborter) findMissing(writers []txn.Writer) map[txn.Writer]bool {
	g := a.gateway
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if len(g.listeners) == 0 { // Envoy is stopping
		return nil
	}
	if a.accesses == nil {
		a.accesses = map[string]*directory.Access{}
	}
	for _, c := range g.clusters {
		if c.metadata != nil {
			a.accesses[c.metadata.ID] = c.access
		}
	}
	listeners, missing := g.serving(), map[txn.Writer]bool{}
	for _, w := range writers {
		served := slices.ContainsFunc(listeners, func(l *Listener) bool {
			cluster := l.Catalog().ClusterID()
			return l.has(w.Subscription, "") && (cluster == "" || cluster == w.Cluster)
		})
		if !served {
			missing[w] = true
		}
	}
	return missing
}

// abort forgets the writer once it has succeeded, or once all its transactions have timed out.
func (a *aborter) abort(w txn.Writer) {
	g, access := a.gateway, a.accesses[w.Cluster]
	ids := g.limits.Transactions.MaybeOpen(w, time.Now())
	if access == nil || len(ids) == 0 {
		g.limits.Transactions.Forget(w)
		return
	}
	coordinators := directory.NewCoordinators(access)
	defer coordinators.Close()
	count := 0
	var failure error
	for _, id := range ids {
		// One that began later has not written here. Its subscription may have moved to other gateways.
		aborted, err := coordinators.Abort(g.ctx, id, g.limits.Transactions.UsedUntil(w, id).Add(startTolerance))
		if aborted {
			count++
		}
		if err != nil {
			failure = err
		}
	}
	if count > 0 {
		g.log.Info("aborted the open transactions of a subscription that is no longer served", "subscription", w.Subscription, "transactions", count)
	}
	shouldLog := a.outage.Record(failure)
	if shouldLog && failure != nil {
		g.log.Warn("cannot abort the open transactions of a subscription that is no longer served", "subscription", w.Subscription, "error", failure)
	}
	if failure == nil {
		g.limits.Transactions.Forget(w)
	}
}
