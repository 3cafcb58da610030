package config

import (
	"fmt"
	"slices"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// maxProblemsPerResource keeps one resource's problems from crowding out the others' in the operator's status.
const maxProblemsPerResource = 10

// Assembler builds successive configurations from Kubernetes resources, by the same rules as for a file.
//
// An error in a file rejects the whole file, but an error in a resource affects only that resource: a Subscription is held back,
// and any other kind falls back to its last accepted spec or is left out.
type Assembler struct {
	// Home is the control plane's namespace, which is trusted like a file. Every other namespace belongs to a team.
	Home string

	previous   loadState
	remembered map[string]rememberedResource // by UID
}

// rememberedResource is a resource's saved state after the previous load, and the values of the secrets that it was served with.
type rememberedResource struct {
	SavedState
	secrets map[secretKey]secretContent
}

// Assemble returns the configuration to serve, and a result for each resource, in the same order.
func (a *Assembler) Assemble(resources []*Resource, secrets SecretReader) (*Config, []Result, error) {
	s := &assembly{resources: a.newStates(resources), secrets: secrets, previous: a.previous}
	// The results come from a load in which a bad secret causes no fallback. That fallback depends on what this process remembers,
	// and all control planes must write the same status.
	validated, err := s.loadWithFallbacks(false)
	if err != nil {
		return nil, nil, err
	}
	results := make([]Result, len(resources))
	for _, res := range s.resources {
		results[res.index] = validated.result(res)
	}
	final := validated
	if len(validated.invalidResources()) > 0 {
		final, err = s.loadWithFallbacks(true)
		if err != nil {
			return nil, nil, err
		}
	}
	loaded, err := a.finish(final)
	if err != nil {
		return nil, nil, err
	}
	a.remember(s.resources, results, final)
	loaded.Errors = append(loaded.Errors, rejectionProblems(s.resources, results)...)
	return loaded, results, nil
}

// remember keeps what the next call needs in order to fall back. Subscriptions never fall back.
func (a *Assembler) remember(resources []*resourceState, results []Result, final *attempt) {
	a.remembered = map[string]rememberedResource{}
	for _, res := range resources {
		if res.Kind != kinds.Subscription {
			a.remembered[res.UID] = rememberedResource{results[res.index].SavedState, final.secretsUsed[res]}
		}
	}
}

// rejectionProblems lists, for the operator, why resources were rejected.
func rejectionProblems(resources []*resourceState, results []Result) (problems Problems) {
	for _, res := range resources {
		messages := results[res.index].Problems
		if res.Kind == kinds.Subscription {
			messages = res.result.Problems // finish has already reported the errors that hold it back.
		}
		for _, message := range messages[:min(len(messages), maxProblemsPerResource)] {
			problems = append(problems, Problem{File: res.String(), Message: message})
		}
	}
	return problems
}

// finish completes an attempt in which only subscriptions have errors.
func (a *Assembler) finish(latest *attempt) (*Config, error) {
	invalid, onlySubscriptions := latest.invalidSubscriptions()
	if !onlySubscriptions {
		return nil, latest.err()
	}
	var loaded *Config
	loaded, a.previous = latest.finish(invalid)
	loaded.Errors = append(latest.problems(latest.errorsOf), latest.problems(latest.byResource(latest.recovery.outcomes))...)
	loaded.Warnings = latest.problems(latest.warningsOf)
	return loaded, nil
}

// assembly is the input of one call to Assemble.
type assembly struct {
	resources []*resourceState // oldest first
	secrets   SecretReader
	previous  loadState
}

// loadWithFallbacks repeats the load, making invalid resources fall back each time, until only subscriptions have errors.
func (s *assembly) loadWithFallbacks(includeSecretErrors bool) (*attempt, error) {
	// Subscriptions are nearly all of the work, so they are added only once the other resources are valid.
	for withSubscriptions := false; ; {
		latest, err := s.attemptLoad(withSubscriptions)
		if err != nil {
			return nil, fmt.Errorf("assembling the resources: %w", err)
		}
		invalid := latest.invalidSpecs
		if includeSecretErrors {
			invalid = latest.invalidResources()
		}
		if len(invalid) == 0 && withSubscriptions {
			return latest, nil
		}
		withSubscriptions = len(invalid) == 0
		for _, res := range ofEarliestKind(invalid) {
			res.fallBack(latest.errorsOf[res])
		}
	}
}

// ofEarliestKind returns only the resources of the first kind in dependency order. The others' errors may be mere consequences.
func ofEarliestKind(resources []*resourceState) []*resourceState {
	for _, kind := range kinds.All {
		if found := slices.DeleteFunc(slices.Clone(resources), func(res *resourceState) bool { return res.Kind != kind }); len(found) > 0 {
			return found
		}
	}
	return nil
}
