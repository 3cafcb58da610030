package config

import (
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

var errNoFiles = errors.New("a resource cannot name a file")

// attempt is one load of each resource's first candidate.
type attempt struct {
	*loader
	readKey     SecretReader
	resources   []*resourceState // those in this attempt; resources[i] has line number i+1
	named       map[*kinds.Kind]map[string]*resourceState
	secretsUsed map[*resourceState]map[secretKey]secretContent

	errorsOf, toleratedOf, warningsOf, unresolvedOf map[*resourceState][]diagnostic
	// invalidSpecs are the resources, other than subscriptions, that had an error before any secret was validated.
	invalidSpecs []*resourceState
	rejections   map[*resourceState]Reason
	ownedBy      map[*resourceState][]string
}

func (s *assembly) attemptLoad(withSubscriptions bool) (*attempt, error) {
	a := newAttempt(s.secrets)
	for _, res := range s.resources {
		if len(res.candidates) > 0 && (withSubscriptions || res.Kind != kinds.Subscription) {
			a.addResource(res)
		}
	}
	// A file needs a cluster and a group, but a namespace may have none yet.
	a.root.field("clusters").discarded = len(a.spec.GetClusters()) == 0
	a.root.field("groups").discarded = len(a.spec.GetGroups()) == 0
	if err := a.checkRules(); err != nil {
		return nil, err
	}
	a.dropUnresolvedReferences()
	a.resolveSubscriptionClaims()
	a.dropUnresolvedCredentials()
	a.build("")
	a.closeUnguardedListeners()
	a.errorsOf = a.byResource(a.errors)
	a.invalidSpecs = a.invalidResources()

	// A spec that was accepted before has no mistyped Secret name, so there a missing Secret has been deleted.
	a.recovery = newRecovery(s.previous, func(at *location) bool { return a.resources[at.position().line-1].hasFallenBack })
	a.readAllSecrets()
	a.toleratedOf = a.byResource(a.recovery.tolerated)
	a.errorsOf = a.byResource(a.errors)
	a.warningsOf = a.byResource(a.warnings)
	return a, nil
}

func newAttempt(readKey SecretReader) *attempt {
	a := &attempt{
		loader:       newLoader(func(string, func(io.Reader) error) error { return errNoFiles }, ""),
		readKey:      readKey,
		named:        map[*kinds.Kind]map[string]*resourceState{},
		secretsUsed:  map[*resourceState]map[secretKey]secretContent{},
		unresolvedOf: map[*resourceState][]diagnostic{},
		rejections:   map[*resourceState]Reason{},
		ownedBy:      map[*resourceState][]string{},
	}
	a.root.message = a.spec.ProtoReflect().Descriptor()
	a.root.key = nodeOf("", 0)
	for _, kind := range kinds.All {
		a.named[kind] = map[string]*resourceState{}
	}
	return a
}

func (a *attempt) addResource(res *resourceState) {
	a.resources = append(a.resources, res)
	a.named[res.Kind][res.name] = res
	if res.Kind != kinds.Subscription {
		a.secretsUsed[res] = map[secretKey]secretContent{}
	}
	a.decode(res, len(a.resources))
}

func mapKey(name string) protoreflect.MapKey { return protoreflect.ValueOfString(name).MapKey() }

func (a *attempt) locationOf(res *resourceState) *location {
	return a.root.field(res.Kind.Section, res.name)
}

// byResource groups findings by the resource that their line number identifies.
func (a *attempt) byResource(all findings) map[*resourceState][]diagnostic {
	sorted := map[*resourceState][]diagnostic{}
	for found, locations := range all {
		for _, at := range locations {
			if !slices.Contains(a.missingSubscriptions, at) && found.line > 0 {
				res := a.resources[found.line-1]
				sorted[res] = append(sorted[res], diagnostic{at, found.message})
			}
		}
	}
	return sorted
}

// invalidResources lists the resources, other than subscriptions, that have an error.
func (a *attempt) invalidResources() (resources []*resourceState) {
	for res := range a.errorsOf {
		if res.Kind != kinds.Subscription {
			resources = append(resources, res)
		}
	}
	return resources
}

func (a *attempt) result(res *resourceState) Result {
	result := res.result
	result.Problems = slices.Clone(result.Problems)
	result.Owned = slices.Concat(result.Owned, a.ownedBy[res])
	slices.Sort(result.Owned)
	result.Owned = slices.Compact(result.Owned)
	if !res.hasFallenBack {
		reason, denied := a.rejections[res]
		if !denied {
			reason = Invalid
		}
		result.reject(reason, formatAll(slices.Concat(a.errorsOf[res], a.toleratedOf[res]))...)
	}
	result.Unresolved = formatAll(a.unresolvedOf[res])
	// If part of the spec was dropped, warnings about the rest would mislead.
	if result.Reason == "" && len(result.Unresolved) == 0 {
		result.Warnings = formatAll(a.warningsOf[res])
	}
	presentSpecIsValid := len(res.candidates) > 0 && !res.hasFallenBack && len(a.errorsOf[res])+len(a.toleratedOf[res]) == 0
	if presentSpecIsValid && res.Kind != kinds.Subscription {
		// A listener whose cluster is missing has not been validated, so it is left out of the accepted spec.
		result.LastAccepted = withListeners(res.Spec, a.spec.GetGroups()[res.name].GetListeners())
		result.LastAcceptedGeneration = res.Generation
	}
	return result
}

// problems converts diagnostics for the operator, sorted and limited for each resource.
func (a *attempt) problems(diagnostics map[*resourceState][]diagnostic) (all Problems) {
	for _, res := range a.resources {
		var problems Problems
		for _, d := range diagnostics[res] {
			problems = append(problems, Problem{File: res.String(), Setting: d.at.settingPath(), Message: lineNumber.ReplaceAllString(d.message, "")})
		}
		slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.String(), b.String()) })
		problems = slices.Compact(problems)
		all = append(all, problems[:min(len(problems), maxProblemsPerResource)]...)
	}
	return all
}
