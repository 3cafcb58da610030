package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config/kinds"
)

// These bound a team's Subscription, so that it cannot slow the loads that carry others' revocations.
const (
	maxTeamValues = 1000
	maxTeamText   = 512
)

// part is a resource as one assembly treats it.
type part struct {
	*Resource
	index  int    // among the resources given
	name   string // in the configuration
	team   bool
	extras *api.ResourceSettings

	// candidates are what it may be served as. The first is being tried, and with none it is left out.
	candidates []memory
	wasSetBack bool
	found      Verdict // what is known before the last trial
}

// memory is a spec, perhaps with the values that its secrets had.
type memory struct {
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
	if p.name = cmp.Or(p.extras.GetName(), p.Name); p.team {
		p.name = p.Namespace + "_" + p.Name // No object's name has an underscore, so no team can take another's.
	}
	p.candidates = []memory{{spec: p.Spec}}
	if p.Kind == kinds.Subscription {
		return p
	}
	for _, earlier := range []memory{{spec: p.LastAccepted}, a.remembered[p.UID]} {
		if earlier.spec != nil && fmt.Sprint(earlier.spec["name"]) == fmt.Sprint(p.Spec["name"]) {
			p.candidates = append(p.candidates, memory{narrowed(earlier.spec, p.Spec), earlier.secrets})
		}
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

// narrowed is an earlier spec without what the present one has withdrawn, so that a mistake delays no revocation.
func narrowed(earlier, present map[string]any) map[string]any {
	left := maps.Clone(earlier)
	for _, direction := range []string{"produce", "consume"} {
		if present[direction] == nil {
			delete(left, direction)
		}
	}
	for _, key := range []string{"groups", "allowedNamespaces"} {
		if had, ok := earlier[key].([]any); ok {
			still, _ := present[key].([]any)
			left[key] = slices.DeleteFunc(slices.Clone(had), func(entry any) bool {
				name, isText := entry.(string)
				return !isText || !slices.Contains(still, any(name))
			})
		}
	}
	if had, ok := earlier["listeners"].(map[string]any); ok {
		still, _ := present["listeners"].(map[string]any)
		had = maps.Clone(had)
		maps.DeleteFunc(had, func(name string, _ any) bool { return still[name] == nil })
		left["listeners"] = had
	}
	return left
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
