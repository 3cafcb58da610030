package main

import (
	"sync"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	// spareFiles are for all that a process has open beside a case's connections.
	spareFiles = 1024
	// A proxy is weighed with a first few connections open, and again with many more.
	firstIdle, weighedIdle = 500, 3000
	openedAtOnce           = 16
)

// mostConnections is as near 10,000 as open files allow. Each Envoy, the broker and this process need two for each.
func mostConnections() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only for a resource that does not exist
	return min(10_000, max(1000, (int(min(limit.Max, plenty))-spareFiles)/2/1000*1000))
}

func connectionCases() []benchCase {
	at := func(connections int) benchCase { return requestCase("", spread(oneRecord.produce(byID), connections)) }
	few := at(10)
	few.name = "connections/10"
	return append([]benchCase{few}, grown("connections/%d", mostConnections(), at)...)
}

// spread has the clients share so many connections, and use one after another.
func spread(l load, connections int) load {
	one := l
	l.alone = true // The broker's partitions take open files too.
	l.open = func(t testbed.T, p *proxy, clients int) exchange {
		exchanges, next := openMany(t, p, one, max(1, connections/clients)), 0
		return func() (int, error) {
			next = (next + 1) % len(exchanges)
			return exchanges[next]()
		}
	}
	return l
}

// openMany returns so many clients, which have each had a right answer.
func openMany(t testbed.T, p *proxy, l load, count int) []exchange {
	exchanges := make([]exchange, count)
	var opening sync.WaitGroup
	for first := range openedAtOnce {
		opening.Go(func() {
			for i := first; i < count && !t.Failed(); i += openedAtOnce {
				exchanges[i] = l.open(t, p, count)
				testbed.Must(t, settle(t, exchanges[i]))
			}
		})
	}
	opening.Wait()
	if t.Failed() {
		t.Fatalf("%d connections could not be opened", count)
	}
	return exchanges
}

func memoryCases() (cases []benchCase) {
	for _, s := range []setup{{}, {tls: true}} {
		used := oneRecord.produce(byID)
		unused := load{topics: used.topics, open: askVersions}
		cases = append(cases,
			benchCase{name: "memory/" + s.transport() + "/signed-in", table: memoryTable, target: idleTarget, setup: s, load: unused},
			benchCase{name: "memory/" + s.transport() + "/with-broker", table: memoryTable, target: idleTarget, setup: s, load: used},
		)
	}
	return cases
}

// askVersions makes the one request that a gateway answers without a connection to the broker.
func askVersions(t testbed.T, p *proxy, _ int) exchange {
	conn := p.connect(t)
	return func() (int, error) {
		response, err := ask[*kmsg.ApiVersionsResponse](conn, &kmsg.ApiVersionsRequest{})
		if err != nil {
			return 0, err
		}
		return 0, kerr.ErrorForCode(response.ErrorCode)
	}
}

// An idleWeight is KiB of resident memory for each connection.
type idleWeight struct{ gateway, tcpProxy float64 }

// weigh leaves each connection idle after one exchange.
func weigh(t testbed.T, p *proxy, l load) float64 {
	residentWith := func(more int) int {
		openMany(t, p, l, more)
		return p.Memory()
	}
	before := residentWith(firstIdle)
	return float64(residentWith(weighedIdle)-before) / weighedIdle / kibibyte
}
