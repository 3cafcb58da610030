package explain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Inspectors each reach one kind of server as a gateway would.
type Inspectors struct {
	Cluster func(context.Context, *api.Cluster) (*policy.Cluster, error)
	// ACLs returns the operations that the gateway's user may perform on each resource for which the cluster reports them.
	ACLs func(context.Context, *api.Cluster, map[kmsg.ACLResourceType][]string) (map[kmsg.ACLResourceType]map[string][]kmsg.ACLOperation, error)
	// Provider fetches a provider's keys, and counts those that a gateway could use.
	Provider func(ctx context.Context, name string, spec *api.IdentityProvider) (keys int, err error)
	// Schema writes nothing. The id that it finds is 0 for a local schema that has none yet.
	Schema func(context.Context, *api.Registry, *api.PolicyTopic, policy.Access) (Found, error)
	// Records reads a source topic's latest records, and counts by reason those that would be withheld from a virtual topic's
	// consumers.
	Records func(ctx context.Context, spec *api.Policy, virtualTopic, source string) (read int, withheld map[string]int, err error)
	Ledger  func(ctx context.Context, group string, spec *api.Ledger) error
}

// CheckResult is the result of checking one live server against the configuration.
type CheckResult struct {
	Subject  string   // such as "cluster main"
	Errors   []string // what will fail for clients
	Warnings []string // what may fail

	success string // the heading, if the server was reached
	notes   []string
}

// Connect checks the groups' identity providers, registries, clusters and ledgers. It checks them concurrently, so that one that
// does not answer does not use up the others' time.
func Connect(ctx context.Context, loaded *config.Config, inspect Inspectors) (results []*CheckResult) {
	groups := loaded.Groups
	var running sync.WaitGroup
	defer running.Wait()
	start := func(subject string, try func(*CheckResult)) {
		s := &CheckResult{Subject: subject}
		results = append(results, s)
		running.Go(func() { try(s) })
	}
	providers := mergeSection(groups, (*api.Policy).GetIdentityProviders)
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		start("identity provider "+name, func(s *CheckResult) { s.checkProvider(ctx, name, providers[name], inspect) })
	}
	registries, topics := mergeSection(groups, (*api.Policy).GetRegistries), mergeSection(groups, (*api.Policy).GetVirtualTopics)
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		start("registry "+name, func(s *CheckResult) { s.checkRegistry(ctx, name, registries[name], topics, inspect) })
	}
	for _, cluster := range Clusters(loaded) {
		start("cluster "+cluster.Name, func(s *CheckResult) { s.checkCluster(ctx, cluster, inspect) })
	}
	for _, group := range groups {
		if group.Ledger != nil {
			start("the ledger of group "+group.Name, func(s *CheckResult) { s.checkLedger(ctx, group, inspect) })
		}
	}
	return results
}

func (s *CheckResult) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *CheckResult) addError(format string, args ...any) {
	s.Errors = append(s.Errors, fmt.Sprintf(format, args...))
}

func (s *CheckResult) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Print writes the result as text.
func (s *CheckResult) Print(w io.Writer) {
	fmt.Fprintln(w, cmp.Or(s.success, "Tried "+s.Subject))
	for _, note := range s.notes {
		fmt.Fprintln(w, " ", note)
	}
	for _, problem := range s.Errors {
		fmt.Fprintln(w, "  error:", problem)
	}
	for _, warning := range s.Warnings {
		fmt.Fprintln(w, "  warning:", warning)
	}
	fmt.Fprintln(w)
}
