// Package directory keeps the gateway's own view of a cluster current: its brokers, topic ids and API versions.
package directory

import (
	"context"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/gateway/internal/background"
	"github.com/headgate/headgate/internal/safe"
	"github.com/headgate/headgate/policy"
)

const (
	// A directory rests between surveys, however often clients ask for one. It rests longer after listing a large cluster.
	minRefreshGap     = time.Second
	gapPerPartition = 100 * time.Microsecond
	// With nobody asking, it surveys after this many rests.
	gapsWhenIdle = 10
)

// Directory follows one cluster.
type Directory struct {
	clusterClient clusterClient
	log      *slog.Logger
	publish  func(*policy.Cluster)
	wanted   chan struct{}

	mutex   sync.Mutex
	waiting []func()

	refreshStarted atomic.Pointer[time.Time]

	reachabilityTracker reachabilityTracker

	published *policy.Cluster
	// whole is the outage of the cluster, and partial that of some of its brokers.
	whole, partial background.Outage
}

// New returns a directory that calls publish whenever it finds the cluster changed. It does nothing until Run.
func New(access *Access, log *slog.Logger, publish func(*policy.Cluster)) *Directory {
	return &Directory{
		reachabilityTracker:  reachabilityTracker{status: Reachability{Since: time.Now(), Cause: errNoAnswerYet}},
		clusterClient: clusterClient{access: access}, log: log.With("cluster", strings.Join(access.Bootstrap, ",")),
		publish: publish, wanted: make(chan struct{}, 1),
	}
}

// Refresh asks for a survey. It calls done, unless nil, when one that started later has ended, or the first has succeeded.
func (d *Directory) Refresh(done func()) {
	if done != nil {
		d.addWaiting(done)
	}
	select {
	case d.wanted <- struct{}{}:
	default:
	}
}

// Redial asks for a refresh that tries a new connection to each broker. It is for when a client's connection has failed.
func (d *Directory) Redial() {
	d.clusterClient.redial.Store(true)
	d.Refresh(nil)
}

// RefreshedSince reports whether what has been published comes from a survey that began after that moment.
func (d *Directory) RefreshedSince(moment time.Time) bool {
	began := d.refreshStarted.Load()
	return began != nil && began.After(moment)
}

// Run surveys until ctx ends.
func (d *Directory) Run(ctx context.Context) {
	defer d.clusterClient.disconnect()
	if tokens := d.clusterClient.access.tokens; tokens != nil {
		var renewing safe.Group
		defer renewing.Wait()
		safe.Loop(ctx, func() { tokens.Fetch(ctx) })
		renewing.Loop(ctx, func() { tokens.Renew(ctx, d.log) })
	}
	safe.Loop(ctx, func() { d.follow(ctx) })
	for _, done := range d.takeWaiting() { // their listener may have moved to another directory
		done()
	}
}

func (d *Directory) follow(ctx context.Context) {
	for ctx.Err() == nil {
		rest := d.refresh(ctx)
		background.Pause(ctx, rest, nil)
		if d.published != nil {
			d.idle(ctx, (gapsWhenIdle-1)*rest)
		}
	}
}

func (d *Directory) refresh(ctx context.Context) (rest time.Duration) {
	select {
	case <-d.wanted:
	default:
	}
	waiting, began := d.takeWaiting(), time.Now()
	d.reachabilityTracker.begin(began)
	found, err := d.clusterClient.readSnapshot(ctx)
	d.reachabilityTracker.end(found.brokerErrors, err, time.Now())
	if ctx.Err() == nil {
		d.tell(found, err)
	}
	if first := d.published == nil; err == nil && (first || differs(*d.published, *found.cluster)) {
		d.publish(found.cluster)
		d.published = found.cluster
		if first {
			waiting = append(waiting, d.takeWaiting()...)
		}
	}
	if err == nil {
		d.refreshStarted.Store(&began)
	}
	for _, done := range waiting {
		done()
	}
	if err != nil {
		return minRefreshGap
	}
	return minRefreshGap + time.Duration(found.cluster.AllPartitions)*gapPerPartition
}

func (d *Directory) tell(found snapshot, err error) {
	switch whole, partial := d.whole.News(err), d.partial.News(found.brokerErrors); {
	case err != nil && whole:
		d.log.Error("cannot reach or sign in to the cluster; its clients will retry", "error", err)
	case found.brokerErrors != nil && partial:
		d.log.Warn("cannot reach or sign in to some brokers", "error", found.brokerErrors)
	case err == nil && found.brokerErrors == nil && (whole || partial || d.published == nil):
		d.log.Info("reached the cluster", "brokers", len(found.cluster.Brokers))
	}
}

// differs ignores the features' epoch, which is the offset of the metadata log and so moves all the time.
func differs(a, b policy.Cluster) bool {
	a.FeaturesEpoch = b.FeaturesEpoch
	return !reflect.DeepEqual(a, b)
}

func (d *Directory) addWaiting(done func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.waiting = append(d.waiting, done)
}

func (d *Directory) takeWaiting() []func() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	waiting := d.waiting
	d.waiting = nil
	return waiting
}
