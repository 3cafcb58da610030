package gateway

import (
	"errors"
	"fmt"
)

// allUnusable says why no client can use any of the listeners, or returns nil. While one of them works the gateway stays in
// its load balancer, because all of a group's gateways have the same problem and would leave together.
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
