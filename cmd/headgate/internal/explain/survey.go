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
	// ACLs gives the operations that the gateway's user may do on each resource of which the cluster tells.
	ACLs func(context.Context, *api.Cluster, map[kmsg.ACLResourceType][]string) (map[kmsg.ACLResourceType]map[string][]kmsg.ACLOperation, error)
	// Provider fetches a provider's keys, and counts those that a gateway could use.
	Provider func(ctx context.Context, name string, spec *api.IdentityProvider) (keys int, err error)
	// Schema writes nothing. The id that it finds is 0 for a local schema that has none yet.
	Schema func(context.Context, *api.Registry, *api.PolicyTopic, policy.Access) (Found, error)
	// Records reads a source's latest, and counts by reason those that a virtual topic's consumers would not be shown.
	Records func(ctx context.Context, spec *api.Policy, virtualTopic, source string) (read int, withheld map[string]int, err error)
	Ledger  func(ctx context.Context, group string, spec *api.Ledger) error
}

// Survey is how one live server measures up to the configuration.
type Survey struct {
	Subject  string   // such as "cluster main"
	Faults   []string // what will fail for clients
	Warnings []string // what may

	success string // the heading, if the server was reached
	notes   []string
}

// Connect surveys the groups' identity providers, registries, clusters and ledgers. It tries them all at once, so that
// one which does not answer uses up no other's time.
func Connect(ctx context.Context, loaded *config.Config, inspect Inspectors) (surveys []*Survey) {
	groups := loaded.Groups
	var running sync.WaitGroup
	defer running.Wait()
	start := func(subject string, try func(*Survey)) {
		s := &Survey{Subject: subject}
		surveys = append(surveys, s)
		running.Go(func() { try(s) })
	}
	providers := gather(groups, (*api.Policy).GetIdentityProviders)
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		start("identity provider "+name, func(s *Survey) { s.tryProvider(ctx, name, providers[name], inspect) })
	}
	registries, topics := gather(groups, (*api.Policy).GetRegistries), gather(groups, (*api.Policy).GetVirtualTopics)
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		start("registry "+name, func(s *Survey) { s.tryRegistry(ctx, name, registries[name], topics, inspect) })
	}
	for _, cluster := range Clusters(loaded) {
		start("cluster "+cluster.Name, func(s *Survey) { s.tryCluster(ctx, cluster, inspect) })
	}
	for _, group := range groups {
		if group.Ledger != nil {
			start("the ledger of group "+group.Name, func(s *Survey) { s.tryLedger(ctx, group, inspect) })
		}
	}
	return surveys
}

func (s *Survey) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *Survey) fault(format string, args ...any) {
	s.Faults = append(s.Faults, fmt.Sprintf(format, args...))
}

func (s *Survey) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Print writes the survey for people.
func (s *Survey) Print(w io.Writer) {
	fmt.Fprintln(w, cmp.Or(s.success, "Tried "+s.Subject))
	for _, note := range s.notes {
		fmt.Fprintln(w, " ", note)
	}
	for _, fault := range s.Faults {
		fmt.Fprintln(w, "  error:", fault)
	}
	for _, warning := range s.Warnings {
		fmt.Fprintln(w, "  warning:", warning)
	}
	fmt.Fprintln(w)
}
