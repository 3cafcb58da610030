package gateway

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/admission"
)

const drainPollInterval = 20 * time.Millisecond

// Ready returns nil if the gateway should be sent new clients, and otherwise why not. A cluster that was reached once
// and is now down does not count, nor does a listener that a control plane adds later: every gateway would leave the
// load balancer together.
func (g *Gateway) Ready() error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.readiness()
}

// readiness is called after each change too, so that it notes the first moment at which a joined gateway is ready.
func (g *Gateway) readiness() error {
	listeners := g.serving()
	unusable := allUnusable(listeners)
	switch {
	case g.draining.Load():
		return errors.New("the gateway is draining")
	case len(listeners) == 0:
		g.wasReady = false
		return errors.New("no policy is loaded")
	case unusable != nil:
		return unusable
	case g.wasReady:
		return nil
	}
	errs := []error{g.checkAllPoliciesLoaded()}
	for _, l := range listeners {
		if l.Catalog().Cluster == nil {
			errs = append(errs, fmt.Errorf("listener %s has not reached its cluster", l.name))
		}
	}
	err := errors.Join(errs...)
	g.wasReady = err == nil && g.membership != nil
	return err
}

// Drain fails readiness, and has every connection close between requests. Nothing undoes it.
func (g *Gateway) Drain() {
	if !g.draining.Swap(true) {
		g.log.Info("draining")
	}
	g.limits.Slots.WakeAuthenticated()
}

// AwaitDrained returns nil once every authenticated connection has closed, with its last responses delivered.
func (g *Gateway) AwaitDrained(ctx context.Context) error {
	for g.hasConnections() || g.limits.Unclosed.Load() > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(drainPollInterval):
		}
	}
	return nil
}

func (g *Gateway) hasConnections() bool {
	for range g.connections() {
		return true
	}
	return false
}

// connections yields each authenticated connection, with its subscription's name.
func (g *Gateway) connections() iter.Seq2[string, *admission.Connection] {
	return func(yield func(string, *admission.Connection) bool) {
		for _, account := range g.limits.Accounts() {
			for _, conn := range account.OpenConnections() {
				if !yield(account.Subscription, conn) {
					return
				}
			}
		}
	}
}

// serving lists the listeners that are not retired, by name. The caller holds the gateway's mutex.
func (g *Gateway) serving() (listeners []*Listener) {
	for _, name := range slices.Sorted(maps.Keys(g.listeners)) {
		if l := g.listeners[name]; !l.spec.GetRetired() {
			listeners = append(listeners, l)
		}
	}
	return listeners
}

// loaded is serving for a caller that does not hold the mutex.
func (g *Gateway) loaded() []*Listener {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.serving()
}
