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

// probeIdleTimeout is how long a connection to the health address may go without a whole request.
const probeIdleTimeout = 10 * time.Second

// healthConnections bounds the connections to the health address, which anyone may be able to reach, whatever their addresses.
// Envoy takes the close of an idle one for no failure, and dials again for its next check.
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
	p := &healthConnection{host: h, worker: workerOf(h), waker: waker{scheduler: h.newScheduler()}, closeBy: time.Now().Add(probeIdleTimeout)}
	p.ticket = healthConnections.Enter(clientip.Address{}, p.waker.wake)
	p.slot = process().TakeSlot(h.directAddress().Addr(), p.waker.wake)
	return p
}

func (p *healthConnection) receive(d direction, length int, ended bool) (passOn bool) {
	defer recoverPanic(p)
	if d == toClient {
		return true
	}
	complete, err := p.reader.Read(p.host.chunks(d, &p.worker.chunks))
	p.host.drain(d, length)
	if complete && !p.closed {
		p.closeBy = time.Now().Add(probeIdleTimeout)
		p.host.inject(toClient, placement.Answer(process().Checked(p.host.countHosts)), false)
	}
	if err != nil || ended {
		p.abort()
	}
	return false
}

func (p *healthConnection) wakeUp() {
	defer recoverPanic(p)
	if now := time.Now(); p.ticket.Evicted() || p.slot.Evicted() || !now.Before(p.closeBy) {
		p.abort()
	} else if !p.closed {
		p.waker.wakeBy(p.closeBy, now)
	}
}

// setCongested ends a peer that asks and does not read, at its next turn.
func (p *healthConnection) setCongested(bool) {
	p.closeBy = time.Time{}
	p.waker.wake()
}

func (p *healthConnection) abort() {
	if !p.closed {
		p.onEnd()
		p.host.close(closeNoFlush)
	}
}

func (p *healthConnection) onEnd() {
	p.closed = true
	p.ticket.Leave()
	p.slot.Release()
	p.waker.stop()
}

func (p *healthConnection) onDestroy() { p.onEnd() }

// countHosts is a [gateway.HostCounter]. A worker has no cluster until its first round of health checks is over.
func (h host) countHosts(cluster string) (addresses, healthy, degraded int, ok bool) {
	var counts [3]C.size_t
	found := C.envoy_dynamic_module_callback_network_filter_get_cluster_host_count(C.handle(h), bufferOf([]byte(cluster)), 0, &counts[0], &counts[1], &counts[2])
	return int(counts[0]), int(counts[1]), int(counts[2]), bool(found)
}
