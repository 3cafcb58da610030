package config

import (
	"fmt"
	"slices"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// maxTold bounds what an operator is told of one resource, so that it cannot crowd out the others.
const maxTold = 10

// Assembler makes configurations from Kubernetes resources, one after another, by the rules of a file.
//
// Where a file with a mistake is refused whole, a resource with one is set back alone: a Subscription is held back, and
// any other kind falls back to an earlier spec or is left out.
type Assembler struct {
	// Home is the control plane's namespace, which is trusted as the file is. Any other is a team's.
	Home string

	last       served
	remembered map[string]memory // by UID
}

// memory is what the last load made of a resource, and the values of the secrets that it was served with.
type memory struct {
	Record
	secrets map[secretKey]fetched
}

// Assemble returns the configuration to serve, and a verdict for each resource in their order.
func (a *Assembler) Assemble(resources []*Resource, secrets SecretReader) (*Config, []Verdict, error) {
	s := &assembly{parts: a.partsOf(resources), secrets: secrets, last: a.last}
	// A bad secret sets nothing back yet, since what happens then depends on this process's memory.
	judged, err := s.settle(false)
	if err != nil {
		return nil, nil, err
	}
	verdicts := make([]Verdict, len(resources))
	for _, p := range s.parts {
		verdicts[p.index] = judged.verdict(p)
	}
	final := judged
	if len(judged.faulty()) > 0 {
		final, err = s.settle(true)
		if err != nil {
			return nil, nil, err
		}
	}
	loaded, err := a.serve(final)
	if err != nil {
		return nil, nil, err
	}
	a.remembered = map[string]memory{}
	for _, p := range s.parts {
		problems := p.found.Problems // serve has told of the mistakes that hold a Subscription back
		if p.Kind != kinds.Subscription {
			problems = verdicts[p.index].Problems
			a.remembered[p.UID] = memory{verdicts[p.index].Record, final.used[p]}
		}
		for _, problem := range problems[:min(len(problems), maxTold)] {
			loaded.Faults = append(loaded.Faults, Problem{File: p.String(), Message: problem})
		}
	}
	return loaded, verdicts, nil
}

// serve finishes a trial in which only subscriptions have mistakes.
func (a *Assembler) serve(t *trial) (*Config, error) {
	faulty, confined := t.faultySubscriptions()
	if !confined {
		return nil, t.refusal()
	}
	var loaded *Config
	loaded, a.last = t.serve(faulty)
	loaded.Faults = append(t.problems(t.faults), t.problems(t.byPart(t.tolerance.outcomes))...)
	loaded.Warnings = t.problems(t.cautions)
	return loaded, nil
}

// assembly is one set of resources on its way to a [Config].
type assembly struct {
	parts   []*part // oldest first
	secrets SecretReader
	last    served
}

// settle sets parts back until only subscriptions have mistakes, and returns that trial.
func (s *assembly) settle(secretsCount bool) (*trial, error) {
	// Subscriptions are nearly all of the work, so they join once the rest stands.
	for withSubscriptions := false; ; {
		t, err := s.try(withSubscriptions)
		if err != nil {
			return nil, fmt.Errorf("assembling the resources: %w", err)
		}
		faulty := t.faultySpecs
		if secretsCount {
			faulty = t.faulty()
		}
		if len(faulty) == 0 && withSubscriptions {
			return t, nil
		}
		withSubscriptions = len(faulty) == 0
		for _, p := range firstKindOf(faulty) {
			p.setBack(t.faults[p])
		}
	}
}

// firstKindOf leaves out the parts whose mistakes may only follow from another's.
func firstKindOf(parts []*part) []*part {
	for _, kind := range kinds.All {
		if found := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.Kind != kind }); len(found) > 0 {
			return found
		}
	}
	return nil
}
