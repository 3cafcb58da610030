//go:build e2e

package soak

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/badclients"
)

const (
	pace = 500 * time.Millisecond
	// Every fifth transaction is aborted.
	abortEvery = 5
	// maxReportedErrors keeps a client that fails at every step from flooding the report.
	maxReportedErrors = 20
)

// A load is the good clients, the bad clients and the reloads. Any error that a library hands to its application fails the test.
type load struct {
	history    *history
	producers  []string
	readers    []*readerState
	badClients *badclients.Run
	reloads    *reloads

	writers, consumers *testbed.WorkerPool
	errorCount         atomic.Int64
}

func startLoad(t *testing.T, r *rig, h *history) *load {
	l := &load{history: h, reloads: &reloads{rig: r, served: make([]atomic.Int64, len(zones))}, writers: testbed.NewWorkerPool(t), consumers: testbed.NewWorkerPool(t)}
	for _, library := range libraries {
		open := library.launch(t, r.authority)
		roleFor := func(part string) role {
			return role{name: path.Base(t.Name()) + "-" + library.name + "-" + part, subscription: library.name}
		}
		for _, topic := range []string{orders, events} {
			writer := roleFor(topic + "-writer")
			transactor := roleFor(topic + "-transactor")
			reader := roleFor(topic + "-reader")
			transactor.transactional, reader.consumes = true, topic
			l.addProducer(t, open(writer), writer, topic, asJSON)
			l.addProducer(t, open(transactor), transactor, topic, asJSON)
			r.slowHeartbeats(t, realID(library.name, reader.name))
			l.addConsumer(t, open(reader), h.newReaderState(reader.name, topic, consumedForm[topic]))
		}
	}
	// Only franz-go's driver carries values that are not text.
	writer := role{name: path.Base(t.Name()) + "-" + avroWriter, subscription: avroWriter}
	l.addProducer(t, launchFranz(t, r.authority)(writer), writer, avroOrders, asAvro)

	l.badClients = startBadClients(t, r)
	l.consumers.Repeat(reloadEvery, l.reloads.step)
	t.Cleanup(func() { r.logGoodClientErrors(t) })
	// This comes before the clients are closed, which would make them report errors.
	t.Cleanup(func() {
		l.writers.Stop()
		l.consumers.Stop()
	})
	return l
}

func (l *load) addProducer(t *testing.T, c client, r role, topic string, f form) {
	l.producers = append(l.producers, r.name)
	rounds := 0
	l.writers.Repeat(pace, func() {
		known := unanswered
		rounds++
		if r.transactional && rounds%abortEvery == 0 {
			known = aborted
		}
		var records []string
		for _, record := range l.history.nextRound(r.name, strings.Replace(topic, avroOrders, orders, 1), known) {
			records = append(records, fmt.Sprintf("%d:%s", record.partition(), f(record)))
		}
		send := func() error { return c.Send(topic, records) }
		var err error
		if r.transactional {
			err = transact(c, send, known != aborted)
		} else {
			err = send()
		}
		l.reportError(t, r.name, err)
		if err == nil && known != aborted {
			l.history.acknowledge(r.name)
		}
	})
}

func transact(c client, send func() error, commit bool) error {
	err := c.begin()
	if err == nil {
		err = send()
	}
	if err == nil {
		err = c.end(commit)
	}
	if err != nil {
		return errors.Join(err, c.end(false))
	}
	return nil
}

func (l *load) addConsumer(t *testing.T, c client, r *readerState) {
	l.readers = append(l.readers, r)
	l.consumers.Repeat(pace/2, func() {
		records, err := c.Poll()
		l.reportError(t, r.name, err)
		for _, record := range records {
			l.reportError(t, r.name, r.verify(record))
		}
	})
}

// reportError fails the test but lets the run continue, since it may find more.
func (l *load) reportError(t *testing.T, who string, err error) {
	if err != nil && l.errorCount.Add(1) <= maxReportedErrors {
		t.Errorf("%s %s: %v", time.Now().Format(time.TimeOnly), who, err)
	}
}

// awaitProgress waits until every producer has written a new round to every partition, and every consumer has read that.
func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	before := l.history.checkpoint()
	for _, producer := range l.producers {
		testbed.Eventually(t, func() error { return l.history.wroteSince(before, producer) })
	}
	l.awaitAllRead(t)
}

// awaitBulk waits for each producer's first bulky round, with which the gateways' working buffers reach their size.
func (l *load) awaitBulk(t *testing.T) {
	t.Helper()
	for slices.Min(slices.Collect(maps.Values(l.history.checkpoint()))) < bulkyEvery {
		l.awaitProgress(t)
	}
}

func (l *load) awaitAllRead(t *testing.T) {
	t.Helper()
	written := l.history.checkpoint()
	for _, r := range l.readers {
		testbed.Eventually(t, func() error { return r.readUpTo(written) })
	}
}

func (l *load) finish(t *testing.T) {
	t.Helper()
	l.writers.Stop()
	l.awaitAllRead(t)
	l.consumers.Stop()
	repeats := 0
	for _, r := range l.readers {
		repeats += r.repeats
	}
	t.Logf("%d producers, %d reloads; each of %d consumers has read all of its topic, and %d records were read again",
		len(l.producers), l.reloads.saves, len(l.readers), repeats)
	stopBadClients(t, l.badClients)
}
