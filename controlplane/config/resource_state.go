package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// These limit a team's Subscription, so that it cannot slow down the loads that apply other teams' revocations.
const (
	maxTeamValues = 1000
	maxTeamText   = 512
	maxTeamClaims = 10 // the limit on credentials, each of which may need hashing, and also on kept IDs
)

// resourceState is the state of one resource during a call to Assemble.
type resourceState struct {
	*Resource
	index  int    // among the resources given
	name   string // in the configuration
	isTeam bool
	extras *api.ResourceSettings

	// candidates are the specs that it may be served with, best first. The first is being tried. With none, the resource is left
	// out.
	candidates    []candidate
	hasFallenBack bool
	result        Result // what is known before the final attempt
}

// candidate is a spec, optionally with the values that its secrets had when it was last served.
type candidate struct {
	spec    map[string]any
	secrets map[secretKey]secretContent
}

// newStates returns the state of each resource, oldest first, with conflicts between their names resolved.
func (a *Assembler) newStates(resources []*Resource) []*resourceState {
	states := make([]*resourceState, len(resources))
	for i, resource := range resources {
		states[i] = a.newState(resource)
		states[i].index = i
	}
	slices.SortFunc(states, func(a, b *resourceState) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name),
			strings.Compare(a.Kind.Name, b.Kind.Name))
	})
	resolveNameClaims(states)
	return states
}

func (a *Assembler) newState(resource *Resource) *resourceState {
	res := &resourceState{Resource: resource, isTeam: resource.Namespace != a.Home}
	// A spec may be replaced before its status has been written.
	earlier := a.remembered[res.UID]
	latest := res.SavedState
	if earlier.LastAcceptedGeneration > latest.LastAcceptedGeneration {
		latest = earlier.SavedState
	}
	res.result.LastAccepted, res.result.LastAcceptedGeneration = latest.LastAccepted, latest.LastAcceptedGeneration
	switch {
	case !res.isTeam:
	case res.Kind != kinds.Subscription:
		res.result.reject(NotAllowed, fmt.Sprintf("a %s is allowed only in the control plane's namespace, %s", res.Kind.Name, a.Home))
	case res.Spec["name"] != nil:
		res.result.reject(NotAllowed, "spec.name: a team's Subscription is named after its namespace and itself; remove this")
	case countValues(res.Spec) > maxTeamValues:
		res.result.reject(NotAllowed, fmt.Sprintf("a team's Subscription may hold %d values of up to %d bytes; split it", maxTeamValues, maxTeamText))
	}
	if res.result.Reason != "" {
		return res
	}
	res.readExtras()
	res.name = cmp.Or(res.extras.GetName(), res.Name)
	if res.isTeam {
		res.name = res.Namespace + "_" + res.Name // No object's name has an underscore, so no team can take another's.
	}
	res.candidates = []candidate{{spec: res.Spec}}
	if remaining := withoutWithdrawn(latest.LastAccepted, res.Spec); remaining != nil && res.Kind != kinds.Subscription {
		res.candidates = append(res.candidates, candidate{spec: remaining}, candidate{remaining, earlier.secrets})
	}
	return res
}

// countValues counts the values in a spec. A string that is too long counts as more than the limit.
func countValues(value any) int {
	total := 1
	switch value := value.(type) {
	case string:
		if len(value) > maxTeamText {
			return maxTeamValues + 1
		}
	case []any:
		for _, item := range value {
			total += countValues(item)
		}
	case map[string]any:
		for key, item := range value {
			total += countValues(key) - 1 + countValues(item)
		}
	}
	return total
}

// fallBack moves on to the next candidate. Only the errors of the present spec are reported as the resource's problems.
func (res *resourceState) fallBack(errs []diagnostic) {
	if !res.hasFallenBack {
		res.result.reject(Invalid, formatAll(errs)...)
	}
	res.candidates = res.candidates[1:]
	res.hasFallenBack = true
}

// allowsNamespaceOf reports whether a topic, in the version that is being served, may be granted to that subscription.
func (res *resourceState) allowsNamespaceOf(subscription *resourceState) bool {
	namespaces, _ := res.candidates[0].spec["allowedNamespaces"].([]any)
	return !subscription.isTeam || slices.Contains(namespaces, any(subscription.Namespace))
}

// idsAllowedIn lists the IDs that a cluster allows the subscriptions of a team's namespace to keep.
func (res *resourceState) idsAllowedIn(namespace string) (ids []string) {
	for _, allowed := range res.extras.GetAllowedKeepIds() {
		if allowed.GetNamespace() == namespace {
			ids = append(ids, allowed.GetIds()...)
		}
	}
	return ids
}
