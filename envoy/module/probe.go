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

// probePatience is how long a connection to the health address may go without a whole request.
const probePatience = 10 * time.Second

// probes bounds the connections to the health address, which anyone may be able to reach, whatever their addresses.
// Envoy takes the close of an idle one for no failure, and dials again for its next check.
var probes = admission.NewQueue(policy.MaxPeers, policy.MaxPeers)

// probe is a connection over which a gateway checks this one's health.
type probe struct {
	host    host
	worker  *worker
	reader  placement.Probe
	alarm   alarm
	closeBy time.Time
	closed  bool
	place   *admission.Ticket
	slot    *admission.Slot
}

func newProbe(h host) *probe {
	p := &probe{host: h, worker: workerOf(h), alarm: alarm{scheduler: h.newScheduler()}, closeBy: time.Now().Add(probePatience)}
	p.place = probes.Enter(clientip.Address{}, p.alarm.ring)
	p.slot = process().TakeSlot(h.directAddress().Addr(), p.alarm.ring)
	return p
}

func (p *probe) receive(d direction, length int, ended bool) (passOn bool) {
	defer contain(p)
	if d == toClient {
		return true
	}
	complete, err := p.reader.Read(p.host.chunks(d, &p.worker.chunks))
	p.host.drain(d, length)
	if complete && !p.closed {
		p.closeBy = time.Now().Add(probePatience)
		p.host.inject(toClient, placement.Answer(process().Checked(p.host.countHosts)), false)
	}
	if err != nil || ended {
		p.abort()
	}
	return false
}

func (p *probe) wakeUp() {
	defer contain(p)
	if now := time.Now(); p.place.Evicted() || p.slot.Evicted() || !now.Before(p.closeBy) {
		p.abort()
	} else if !p.closed {
		p.alarm.ringBy(p.closeBy, now)
	}
}

// setCongested ends a peer that asks and does not read, at its next turn.
func (p *probe) setCongested(bool) {
	p.closeBy = time.Time{}
	p.alarm.ring()
}

func (p *probe) abort() {
	if !p.closed {
		p.onEnd()
		p.host.close(closeNoFlush)
	}
}

func (p *probe) onEnd() {
	p.closed = true
	p.place.Leave()
	p.slot.Release()
	p.alarm.stop()
}

func (p *probe) onDestroy() { p.onEnd() }

// countHosts is a [gateway.HostCounter]. A worker has no cluster until its first round of health checks is over.
func (h host) countHosts(cluster string) (addresses, healthy, degraded int, ok bool) {
	var counts [3]C.size_t
	found := C.envoy_dynamic_module_callback_network_filter_get_cluster_host_count(C.handle(h), bufferOf([]byte(cluster)), 0, &counts[0], &counts[1], &counts[2])
	return int(counts[0]), int(counts[1]), int(counts[2]), bool(found)
}
