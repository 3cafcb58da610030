package main

import (
	"sync"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	// spareFiles covers the files that a process has open apart from a case's connections.
	spareFiles = 1024
	// A proxy's memory is measured with a few connections open, and again with many more.
	firstIdle, measuredIdle = 500, 3000
	openedAtOnce            = 16
)

// maxConnections is 10,000, or fewer if the limit on open files requires it. Each process needs two files for a connection.
func maxConnections() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only for a resource that does not exist
	return min(10_000, max(1000, (int(min(limit.Max, highLimit))-spareFiles)/2/1000*1000))
}

func connectionCases() []benchCase {
	at := func(connections int) benchCase { return requestCase("", spread(oneRecord.produce(byID), connections)) }
	few := at(10)
	few.name = "connections/10"
	return append([]benchCase{few}, atTwoSizes("connections/%d", maxConnections(), at)...)
}

// spread divides the given number of connections among the clients, which use theirs in rotation.
func spread(l load, connections int) load {
	one := l
	l.alone = true // The broker's partitions take open files too.
	l.open = func(t testbed.T, p *proxy, clients int) exchange {
		exchanges := openMany(t, p, one, max(1, connections/clients))
		next := 0
		return func() (int, error) {
			next = (next + 1) % len(exchanges)
			return exchanges[next]()
		}
	}
	return l
}

// openMany opens count clients, and returns when each has had a correct response.
func openMany(t testbed.T, p *proxy, l load, count int) []exchange {
	exchanges := make([]exchange, count)
	var opening sync.WaitGroup
	for first := range openedAtOnce {
		opening.Go(func() {
			for i := first; i < count && !t.Failed(); i += openedAtOnce {
				exchanges[i] = l.open(t, p, count)
				testbed.Must(t, retryDuringStartup(t, exchanges[i]))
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

// An idleMemory is KiB of resident memory for each connection.
type idleMemory struct{ gateway, tcpProxy float64 }

// measureIdleMemory returns the KiB of resident memory for a connection that is idle after one request.
func measureIdleMemory(t testbed.T, p *proxy, l load) float64 {
	residentWith := func(more int) int {
		openMany(t, p, l, more)
		return p.Memory()
	}
	before := residentWith(firstIdle)
	return float64(residentWith(measuredIdle)-before) / measuredIdle / kibibyte
}
