// Package directory keeps the gateway's own copy of a cluster's metadata up to date: its brokers, topic ids and API versions.
// It also makes the gateway's other calls to a cluster.
package directory

import (
	"context"
	"log/slog"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/gateway/internal/refresh"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy"
)

const (
	// The gap after a refresh is at least minRefreshGap, however often clients ask, and is longer for a large cluster.
	minRefreshGap   = time.Second
	gapPerPartition = 100 * time.Microsecond
	// If nobody asks, the next refresh starts after this many gaps.
	gapsWhenIdle = 10
)

// Directory keeps one cluster's metadata up to date.
type Directory struct {
	log     *slog.Logger
	publish func(*policy.Cluster)
	loop    *refresh.Loop
	// refreshStarted is when the last successful refresh started.
	refreshStarted atomic.Pointer[time.Time]
	reachability   reachabilityTracker

	// Only the loop uses these, apart from client.redial.
	client    clusterClient
	latest    snapshot // empty if the last refresh failed
	published *policy.Cluster
	// brokerOutage is an outage of only some brokers. The loop tracks outages of the whole cluster.
	brokerOutage refresh.Outage
}

// New returns a directory that calls publish whenever the cluster has changed. It does nothing until Run.
func New(access *Access, log *slog.Logger, publish func(*policy.Cluster)) *Directory {
	d := &Directory{
		log: log.With("cluster", strings.Join(access.Bootstrap, ",")), publish: publish,
		reachability: reachabilityTracker{status: Reachability{Since: time.Now(), Cause: errNoAnswerYet}},
		client:       clusterClient{access: access},
	}
	d.loop = refresh.New(refresh.Config{
		Refresh: d.fetch, Log: d.logResult, Next: d.schedule,
		Probe: d.client.probe, ProbeInterval: probeInterval, FirstSuccessReleasesAll: true,
	})
	return d
}

// Refresh requests a refresh. It calls done, unless that is nil, when a refresh that started after this call has ended,
// when the first refresh has succeeded, or when the directory has stopped.
func (d *Directory) Refresh(done func()) {
	if done == nil {
		d.loop.Trigger()
		return
	}
	err := d.loop.Request(done)
	if err != nil {
		// The directory has stopped, and the caller will find its successor. The delay prevents a busy loop if there is none.
		safe.AfterFunc(minRefreshGap, done)
	}
}

// Redial requests a refresh that opens a new connection to each broker. Call it when a client's broker connection has failed.
func (d *Directory) Redial() {
	d.client.redial.Store(true)
	d.loop.Trigger()
}

// RefreshedSince reports whether the published metadata comes from a refresh that started after that time.
func (d *Directory) RefreshedSince(moment time.Time) bool {
	started := d.refreshStarted.Load()
	return started != nil && started.After(moment)
}

// Run refreshes until ctx ends.
func (d *Directory) Run(ctx context.Context) {
	defer d.client.disconnect()
	if tokens := d.client.access.tokens; tokens != nil {
		var renewing safe.Group
		defer renewing.Wait()
		safe.Loop(ctx, func() { tokens.Fetch(ctx) })
		renewing.Go(func() { tokens.Renew(ctx, d.log) })
	}
	d.loop.Run(ctx)
}

func (d *Directory) fetch(ctx context.Context, _ int) error {
	started := time.Now()
	d.reachability.begin(started)
	found, err := d.client.readSnapshot(ctx)
	d.reachability.end(found.brokerErrors, err, time.Now())
	d.latest = found
	if err != nil {
		return err
	}
	if d.published == nil || differs(*d.published, *found.cluster) {
		d.publish(found.cluster)
		d.published = found.cluster
	}
	d.refreshStarted.Store(&started)
	return nil
}

func (d *Directory) schedule(last refresh.Result) refresh.Schedule {
	gap := minRefreshGap
	if last.Err == nil {
		gap += time.Duration(d.latest.cluster.AllPartitions) * gapPerPartition
	}
	next := refresh.Schedule{Earliest: last.Ended.Add(gap), Due: last.Ended.Add(gapsWhenIdle * gap)}
	if d.published == nil {
		next.Due = next.Earliest
	}
	return next
}

func (d *Directory) logResult(result refresh.Result) {
	brokerErrors := d.latest.brokerErrors
	logBrokerOutage := d.brokerOutage.Record(brokerErrors)
	switch {
	case result.Err != nil:
		if result.LogOutage {
			d.log.Error("cannot reach or authenticate to the cluster; its clients will retry", "error", result.Err)
		}
	case brokerErrors != nil:
		if logBrokerOutage {
			d.log.Warn("cannot reach or authenticate to some brokers", "error", brokerErrors)
		}
	case result.FirstSuccess || result.LogOutage || logBrokerOutage:
		d.log.Info("reached the cluster", "brokers", len(d.latest.cluster.Brokers))
	}
}

// differs ignores the features' epoch, which is the offset of the metadata log and so moves all the time.
func differs(a, b policy.Cluster) bool {
	a.FeaturesEpoch = b.FeaturesEpoch
	return !reflect.DeepEqual(a, b)
}
