package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/expiry"
	"github.com/headgate/headgate/policy"
)

// warn prints the file's warnings, taking into account the environment's overrides, which may be nil.
func warn(out io.Writer, loaded *config.Config, overrides *api.Security) {
	warnings := loaded.Warnings
	if a := overrides.GetAuthentication(); a != nil && (a.MaxRetries != nil || a.LockoutPeriod != nil) {
		for _, group := range loaded.Groups {
			for _, listener := range group.Listeners {
				written := listener.Policy.GetSecurity()
				if outdated := policy.LockoutWarning(written); outdated != "" {
					warnings = slices.DeleteFunc(warnings, func(w config.Problem) bool { return strings.HasSuffix(w.Message, outdated) })
				}
				if warning := policy.LockoutWarning(policy.MergeSecurity(written, overrides)); warning != "" {
					fmt.Fprintf(out, "listener %s, with the AUTHN_ variables: warning: %s\n", listener.Policy.GetListener(), warning)
				}
			}
		}
	}
	for _, warning := range warnings {
		fmt.Fprintln(out, warning)
	}
	now := time.Now()
	// A credential that has expired is among the warnings above, with its line.
	items := slices.DeleteFunc(loaded.Expiries(), func(item expiry.Item) bool { return item.Kind == expiry.Credential && item.Expired(now) })
	warnOfExpiries(out, expiry.Warnings(items, now), expiry.Summarize(items, now), now)
}
