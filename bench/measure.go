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

// A round runs the load on one proxy and then on the other. A sample's CPU covers the whole round, so that it includes
// work that a proxy does after its load has stopped, such as garbage collection.
type round struct{ gateway, tcpProxy sample }

type result struct {
	benchCase

	rounds []round
	// startCPU is what the gateway had used when it gave its first response.
	startCPU time.Duration
	// resident is the gateway's resident memory in bytes after the last round.
	resident int
	// idle is set only by the memory cases, which have no rounds.
	idle idleMemory
}

// run starts new proxies for the case and measures them.
func (c benchCase) run(t testbed.T, kafka *cluster, chosen options) result {
	if c.load.alone {
		kafka.keepOnly(t, c.load.topics)
	}
	kafka.ensureTopics(t, c.load.topics...)
	gateway, tcpProxy := c.startProxies(t, kafka)
	r := result{benchCase: c, startCPU: gateway.CPU()}
	if c.table == memoryTable {
		r.idle = idleMemory{measureIdleMemory(t, gateway, c.load), measureIdleMemory(t, tcpProxy, c.load)}
		return r
	}

	if c.load.single {
		chosen.connections = 1
	}
	sides := proxyPair{connectClients(t, gateway, c.load, chosen), connectClients(t, tcpProxy, c.load, chosen)}
	warmUp := chosen.warmUp
	if !kafka.warm[c.load.kind] {
		warmUp += chosen.brokerWarmUp
		kafka.warm[c.load.kind] = true
	}
	sides.runRounds(t, 2, warmUp/4)
	rounds := chosen.rounds
	if c.load.pace != nil {
		sides.setPace(t, c.load, chosen)
		rounds *= roundsForLatency
	}
	if chosen.pidFile != "" {
		t.Logf("%s: the gateway is process %d, and tcp_proxy is process %d", c.name, gateway.PID(), tcpProxy.PID())
		testbed.Must(t, os.WriteFile(chosen.pidFile, fmt.Appendln(nil, gateway.PID()), 0o644))
	}
	r.rounds = sides.runRounds(t, rounds, chosen.loadTime)
	r.resident = gateway.Memory()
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

// connectClients connects the load's clients to a proxy, and returns when each has had a correct response.
func connectClients(t testbed.T, p *proxy, l load, chosen options) *side {
	s := &side{proxy: p}
	open := func(l load) exchange {
		opened := l.open(t, p, chosen.connections)
		testbed.Must(t, retryDuringStartup(t, opened))
		return opened
	}
	for range chosen.connections {
		s.clients = append(s.clients, &client{exchange: open(l)})
	}
	if l.background != nil {
		s.background = &client{exchange: open(*l.background)}
	}
	return s
}

// retryDuringStartup retries an exchange through the errors of a gateway that has just started. It may not have a schema yet, and
// under a quota of messages a connection's first Fetch gets one batch, from which the gateway learns their size.
func retryDuringStartup(t testbed.T, do exchange) (err error) {
	testbed.Eventually(t, func() error {
		_, err = do()
		if errors.Is(err, errShortResponse) || errors.Is(err, kerr.NotEnoughReplicas) {
			return err
		}
		return nil
	})
	return err
}

type proxyPair struct{ gateway, tcpProxy *side }

// setPace measures tcp_proxy's latency, and from it sets the interval between requests for both proxies.
func (c proxyPair) setPace(t testbed.T, l load, chosen options) {
	unpaced := total(c.runRounds(t, 2, chosen.warmUp/4)).tcpProxy
	latency := unpaced.elapsed * time.Duration(chosen.connections) / time.Duration(unpaced.requests)
	c.gateway.interval = l.pace(latency)
	c.tcpProxy.interval = c.gateway.interval
}

// runRounds alternates which proxy goes first, so that a drift in the machine's speed affects both equally.
func (c proxyPair) runRounds(t testbed.T, count int, loadTime time.Duration) []round {
	rounds := make([]round, count)
	order := []func(*round){
		func(r *round) { r.gateway = c.gateway.runLoad(t, loadTime) },
		func(r *round) { r.tcpProxy = c.tcpProxy.runLoad(t, loadTime) },
	}
	c.gateway.takeCPU()
	c.tcpProxy.takeCPU()
	for i := range rounds {
		r := &rounds[i]
		for _, runLoad := range order {
			runLoad(r)
		}
		r.gateway.cpu = c.gateway.takeCPU()
		r.tcpProxy.cpu = c.tcpProxy.takeCPU()
		slices.Reverse(order)
	}
	return rounds
}
