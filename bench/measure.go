package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/internal/testbed"
)

// A round is one turn of each proxy. A sample's CPU is that of the whole round, so that it includes what a proxy leaves
// for the other's turn, such as collecting its garbage.
type round struct{ gateway, tcpProxy sample }

type result struct {
	benchCase

	rounds []round
	// startCPU is what the gateway had used when it gave its first answer.
	startCPU time.Duration
	// resident is the gateway's bytes after the last round.
	resident int
	// idle is only for the cases that weigh connections, which have no rounds.
	idle idleWeight
}

// run gives the case proxies of its own.
func (c benchCase) run(t testbed.T, kafka *cluster, chosen options) result {
	if c.load.alone {
		kafka.keepOnly(t, c.load.topics)
	}
	kafka.provide(t, c.load.topics...)
	gateway, tcpProxy := c.startProxies(t, kafka)
	r := result{benchCase: c, startCPU: gateway.CPU()}
	if c.table == memoryTable {
		r.idle = idleWeight{weigh(t, gateway, c.load), weigh(t, tcpProxy, c.load)}
		return r
	}

	if c.load.single {
		chosen.connections = 1
	}
	sides := contest{enter(t, gateway, c.load, chosen), enter(t, tcpProxy, c.load, chosen)}
	warmUp := chosen.warmUp
	if !kafka.warm[c.load.kind] {
		warmUp, kafka.warm[c.load.kind] = warmUp+chosen.brokerWarmUp, true
	}
	sides.play(t, 2, warmUp/4)
	rounds := chosen.rounds
	if c.load.pace != nil {
		unpaced := total(sides.play(t, 2, chosen.warmUp/4)).tcpProxy
		interval := c.load.pace(unpaced.elapsed * time.Duration(chosen.connections) / time.Duration(unpaced.requests))
		sides.gateway.interval, sides.tcpProxy.interval, rounds = interval, interval, rounds*roundsForLatency
	}
	if chosen.pidFile != "" {
		t.Logf("%s: the gateway is process %d, and tcp_proxy is process %d", c.name, gateway.PID(), tcpProxy.PID())
		testbed.Must(t, os.WriteFile(chosen.pidFile, fmt.Appendln(nil, gateway.PID()), 0o644))
	}
	r.rounds, r.resident = sides.play(t, rounds, chosen.turn), gateway.Memory()
	if c.setup.ledger {
		testbed.Must(t, gateway.checkLedger())
	}
	return r
}

func (c benchCase) startProxies(t testbed.T, kafka *cluster) (gateway, tcpProxy *proxy) {
	switch {
	case c.setup.control:
		gateway = startBaseline(t, kafka, c.setup)
	case c.setup.passThrough:
		gateway = startPassThrough(t, kafka, c.setup)
	case c.load.published != nil:
		gateway = startGateway(t, kafka, c.setup, c.load.published)
	default:
		gateway = startGateway(t, kafka, c.setup, c.load.topics)
	}
	return gateway, startBaseline(t, kafka, c.setup)
}

// enter returns a side whose clients are connected, and have each had a right answer.
func enter(t testbed.T, p *proxy, l load, chosen options) *side {
	s := &side{proxy: p}
	open := func(l load) exchange {
		opened := l.open(t, p, chosen.connections)
		testbed.Must(t, settle(t, opened))
		return opened
	}
	for range chosen.connections {
		s.clients = append(s.clients, &client{exchange: open(l)})
	}
	if l.beside != nil {
		s.beside = &client{exchange: open(*l.beside)}
	}
	return s
}

// settle returns the outcome of the first exchange that is past a gateway's start. Until then it may lack a schema, and
// under a quota of messages a connection's first Fetch gets one batch, from which the gateway learns their size.
func settle(t testbed.T, do exchange) (err error) {
	testbed.Eventually(t, func() error {
		_, err = do()
		if errors.Is(err, errShortAnswer) || errors.Is(err, kerr.NotEnoughReplicas) {
			return err
		}
		return nil
	})
	return err
}

type contest struct{ gateway, tcpProxy *side }

// play has the two go first by turns, so that a drift in the machine's speed falls on both alike.
func (c contest) play(t testbed.T, count int, turn time.Duration) []round {
	rounds := make([]round, count)
	order := []func(*round){
		func(r *round) { r.gateway = c.gateway.takeTurn(t, turn) },
		func(r *round) { r.tcpProxy = c.tcpProxy.takeTurn(t, turn) },
	}
	c.gateway.spent()
	c.tcpProxy.spent()
	for i := range rounds {
		r := &rounds[i]
		for _, takeTurn := range order {
			takeTurn(r)
		}
		r.gateway.cpu, r.tcpProxy.cpu = c.gateway.spent(), c.tcpProxy.spent()
		slices.Reverse(order)
	}
	return rounds
}
