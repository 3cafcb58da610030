// Module is the filter as an Envoy dynamic module. Built with -buildmode=c-shared, it is libheadgate.so. It carries out what
// package filter decides, and knows nothing of Kafka. Envoy calls the functions in hooks.go, which pass a client's bytes and
// events to a [connection]. The calls back into Envoy are in host.go.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/headgate/headgate/gateway"
	"github.com/headgate/headgate/gateway/capacity"
	"github.com/headgate/headgate/internal/drain"
	"github.com/headgate/headgate/internal/goruntime"
	"github.com/headgate/headgate/internal/safe"
)

// The filter names under which Envoy passes a listener's policy, the addresses of the control planes, and the list of gateways
// whose health it checks.
const (
	policyFilter = "headgate"
	joinFilter   = "headgate.join"
	healthFilter = "headgate.health"
)

// acceptFilter names the listener filter, whose setting is its listener's name.
const acceptFilter = "headgate.accept"

var log = slog.New(slog.NewTextHandler(os.Stderr, nil))

// process is first called on Envoy's main thread, which alone may ask for the count of workers.
var process = sync.OnceValue(func() *gateway.Gateway {
	slog.SetDefault(log)
	workers := workerCount()
	goruntime.Configure(workers, gateway.Processors(workers))
	g := gateway.New(log, workers)
	connections, err := capacity.OfThisProcess(workers)
	if err != nil {
		log.Warn("estimating the capacity from the limit on open files; a lower limit in Envoy would let a flood keep clients out",
			"connections", connections, "reason", err)
	}
	g.SetCapacity(connections)
	drain.OnRequest(func() {
		g.Drain()
		_ = g.AwaitDrained(context.Background()) // the supervisor bounds the wait
	})
	return g
})

// filterConfig is one filter configuration that Envoy holds. It is empty when Envoy is only validating.
type filterConfig struct {
	listener *gateway.Listener // nil unless it is a policy
	health   bool
	release  func()
}

func load(name string, settings []byte) (filterConfig, error) {
	switch name {
	case policyFilter:
		return loadPolicy(settings)
	case joinFilter:
		return loadJoin(settings)
	case healthFilter:
		return loadPeers(settings)
	}
	return filterConfig{}, fmt.Errorf("filter_name is %q, and this module's filters are %q, %q and %q", name, policyFilter, joinFilter, healthFilter)
}

func loadPolicy(settings []byte) (filterConfig, error) {
	if validating() {
		return filterConfig{}, gateway.CheckText(settings, os.Getenv, log)
	}
	listener, err := process().LoadText(settings, os.Getenv)
	return filterConfig{listener: listener, release: func() { process().Release(listener) }}, err
}

func loadJoin(settings []byte) (filterConfig, error) {
	join, err := gateway.ReadJoin(settings)
	if err != nil || validating() {
		return filterConfig{}, err
	}
	leave, err := process().Join(join, os.Getenv)
	return filterConfig{release: leave}, err
}

func loadPeers(settings []byte) (filterConfig, error) {
	peers, err := gateway.ReadPeers(settings)
	if err != nil || validating() {
		return filterConfig{}, err
	}
	return filterConfig{health: true, release: process().LoadPeers(peers)}, nil
}

// recoverPanic is deferred, and stops a panic from reaching Envoy. It aborts the connection, if there is one.
func recoverPanic(c handler) {
	if cause := recover(); cause != nil {
		safe.Report(cause)
		if c != nil {
			c.abort()
		}
	}
}

func main() {}
