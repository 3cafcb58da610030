package gateway

import (
	"errors"
	"fmt"
)

// allUnusable says why no client can use any of the listeners, or is nil. While one of them works the gateway stays in
// its load balancer, since all of a group's gateways share the fault and would leave together.
func allUnusable(listeners []*Listener) error {
	var errs []error
	for _, l := range listeners {
		reason := l.spec.GetUnusable()
		if reason == "" {
			return nil
		}
		errs = append(errs, fmt.Errorf("listener %s: %s", l.name, reason))
	}
	return errors.Join(errs...)
}
