package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// These bound a team's Subscription, so that it cannot slow the loads that carry others' revocations.
const (
	maxTeamValues = 1000
	maxTeamText   = 512
	maxTeamClaims = 10 // credentials, each of which may need hashing; and as many kept ids
)

// part is a resource as one assembly treats it.
type part struct {
	*Resource
	index  int    // among the resources given
	name   string // in the configuration
	team   bool
	extras *api.ResourceSettings

	// candidates are what it may be served as. The first is being tried, and with none it is left out.
	candidates []candidate
	wasSetBack bool
	found      Verdict // what is known before the last trial
}

// candidate is a spec, perhaps with the values that its secrets had.
type candidate struct {
	spec    map[string]any
	secrets map[secretKey]fetched
}

func (a *Assembler) partsOf(resources []*Resource) []*part {
	parts := make([]*part, len(resources))
	for i, resource := range resources {
		parts[i] = a.partOf(resource)
		parts[i].index = i
	}
	slices.SortFunc(parts, func(a, b *part) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name),
			strings.Compare(a.Kind.Name, b.Kind.Name))
	})
	awardNames(parts)
	return parts
}

func (a *Assembler) partOf(resource *Resource) *part {
	p := &part{Resource: resource, team: resource.Namespace != a.Home}
	// A spec may be replaced before its status has been written.
	earlier, latest := a.remembered[p.UID], p.Record
	if earlier.LastAcceptedGeneration > latest.LastAcceptedGeneration {
		latest = earlier.Record
	}
	p.found.LastAccepted, p.found.LastAcceptedGeneration = latest.LastAccepted, latest.LastAcceptedGeneration
	switch {
	case !p.team:
	case p.Kind != kinds.Subscription:
		p.found.refuse(NotAllowed, fmt.Sprintf("a %s counts only in the control plane's namespace, %s", p.Kind.Name, a.Home))
	case p.Spec["name"] != nil:
		p.found.refuse(NotAllowed, "spec.name: a team's Subscription is named after its namespace and itself; remove this")
	case weight(p.Spec) > maxTeamValues:
		p.found.refuse(NotAllowed, fmt.Sprintf("a team's Subscription may hold %d values of up to %d bytes; split it", maxTeamValues, maxTeamText))
	}
	if p.found.Refusal != "" {
		return p
	}
	p.readExtras()
	p.name = cmp.Or(p.extras.GetName(), p.Name)
	if p.team {
		p.name = p.Namespace + "_" + p.Name // No object's name has an underscore, so no team can take another's.
	}
	p.candidates = []candidate{{spec: p.Spec}}
	if left := narrowed(latest.LastAccepted, p.Spec); left != nil && p.Kind != kinds.Subscription {
		p.candidates = append(p.candidates, candidate{spec: left}, candidate{left, earlier.secrets})
	}
	return p
}

// weight counts the values in a spec. A text that is too long outweighs all.
func weight(value any) int {
	total := 1
	switch value := value.(type) {
	case string:
		if len(value) > maxTeamText {
			return maxTeamValues + 1
		}
	case []any:
		for _, item := range value {
			total += weight(item)
		}
	case map[string]any:
		for key, item := range value {
			total += weight(key) - 1 + weight(item)
		}
	}
	return total
}

// setBack moves on to the next candidate. Only the present spec's mistakes are the resource's problems.
func (p *part) setBack(mistakes []remark) {
	if !p.wasSetBack {
		p.found.refuse(Invalid, spelled(mistakes)...)
	}
	p.candidates, p.wasSetBack = p.candidates[1:], true
}

// isOpenTo reports whether a topic, as it is being served, may be granted to that subscription.
func (p *part) isOpenTo(subscription *part) bool {
	namespaces, _ := p.candidates[0].spec["allowedNamespaces"].([]any)
	return !subscription.team || slices.Contains(namespaces, any(subscription.Namespace))
}

// idsAllowedIn lists what a cluster lets the subscriptions of a team's namespace keep.
func (p *part) idsAllowedIn(namespace string) (ids []string) {
	for _, allowed := range p.extras.GetAllowedKeepIds() {
		if allowed.GetNamespace() == namespace {
			ids = append(ids, allowed.GetIds()...)
		}
	}
	return ids
}
