// Module is the filter as an Envoy dynamic module. Built with -buildmode=c-shared, it is libheadgate.so.
// It carries out what package filter decides, and knows nothing of Kafka.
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

// The names under which Envoy gives the module a listener's policy, the way to its control planes, and its group's roster.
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
	listener *gateway.Listener // nil but for a policy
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
		return loadRoster(settings)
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

func loadRoster(settings []byte) (filterConfig, error) {
	roster, err := gateway.ReadRoster(settings)
	if err != nil || validating() {
		return filterConfig{}, err
	}
	return filterConfig{health: true, release: process().LoadRoster(roster)}, nil
}

// recoverPanic is deferred, and keeps a panic from Envoy. It ends the connection, if there is one.
func recoverPanic(c handler) {
	if cause := recover(); cause != nil {
		safe.Report(cause)
		if c != nil {
			c.abort()
		}
	}
}

func main() {}
