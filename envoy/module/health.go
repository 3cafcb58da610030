package main

// #include "abi.h"
import "C"

import (
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

// healthIdleTimeout is how long a connection to the health address may go without a whole request.
const healthIdleTimeout = 10 * time.Second

// healthConnections limits the connections to the health address, which may be open to anyone. A peer's Envoy does not count
// the close of an idle one as a failure, and reconnects for its next check.
var healthConnections = admission.NewQueue(policy.MaxPeers, policy.MaxPeers)

// healthConnection is a connection over which a gateway checks this one's health.
type healthConnection struct {
	host    host
	worker  *worker
	reader  placement.Probe
	waker   waker
	closeBy time.Time
	closed  bool
	ticket  *admission.Ticket
	slot    *admission.Slot
}

func newHealthConnection(h host) *healthConnection {
	c := &healthConnection{host: h, worker: workerOf(h), waker: waker{scheduler: h.newScheduler()}, closeBy: time.Now().Add(healthIdleTimeout)}
	c.ticket = healthConnections.Enter(clientip.Address{}, c.waker.wake)
	c.slot = process().TakeSlot(h.directAddress().Addr(), c.waker.wake)
	return c
}

func (c *healthConnection) receive(d direction, length int, ended bool) (forward bool) {
	defer recoverPanic(c)
	if d == toClient {
		return true
	}
	complete, err := c.reader.Read(c.host.chunks(d, &c.worker.chunks))
	c.host.drain(d, length)
	if complete && !c.closed {
		c.closeBy = time.Now().Add(healthIdleTimeout)
		c.host.inject(toClient, placement.Answer(process().AnswerHealthCheck(c.host.countHosts)), false)
	}
	if err != nil || ended {
		c.abort()
	}
	return false
}

func (c *healthConnection) wakeUp() {
	defer recoverPanic(c)
	if now := time.Now(); c.ticket.Evicted() || c.slot.Evicted() || !now.Before(c.closeBy) {
		c.abort()
	} else if !c.closed {
		c.waker.wakeBy(c.closeBy, now)
	}
}

// setCongested schedules the close of a peer that sends requests and does not read the responses.
func (c *healthConnection) setCongested(bool) {
	c.closeBy = time.Time{}
	c.waker.wake()
}

func (c *healthConnection) abort() {
	if !c.closed {
		c.onEnd()
		c.host.close(closeNoFlush)
	}
}

func (c *healthConnection) onEnd() {
	c.closed = true
	c.ticket.Leave()
	c.slot.Release()
	c.waker.stop()
}

func (c *healthConnection) onDestroy() { c.onEnd() }

// countHosts is a [gateway.HostCounter]. A worker has no cluster until its first round of health checks is over.
func (h host) countHosts(cluster string) (addresses, healthy, degraded int, ok bool) {
	var counts [3]C.size_t
	found := C.envoy_dynamic_module_callback_network_filter_get_cluster_host_count(C.handle(h), bufferOf([]byte(cluster)), 0, &counts[0], &counts[1], &counts[2])
	return int(counts[0]), int(counts[1]), int(counts[2]), bool(found)
}
