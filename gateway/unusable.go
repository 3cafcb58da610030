package gateway

import (
	"errors"
	"fmt"
)

// allUnusable says why no client can use any of the listeners, or is nil. While one of them works the gateway stays in
// its load balancer, since all of a group's gateways share the fault and would leave together.
func allUnusable(listeners []*Listener) error {
	var faults []error
	for _, l := range listeners {
		why := l.spec.GetUnusable()
		if why == "" {
			return nil
		}
		faults = append(faults, fmt.Errorf("listener %s: %s", l.name, why))
	}
	return errors.Join(faults...)
}
