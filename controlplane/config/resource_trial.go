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

// trial is one load of each part's first candidate.
type trial struct {
	*loader
	readKey SecretReader
	parts   []*part // those that take part; the nth stands on line n, from 1
	named   map[*kinds.Kind]map[string]*part
	used    map[*part]map[secretKey]fetched

	faults, tolerated, cautions, dangling map[*part][]remark
	// faultySpecs are the parts other than subscriptions that had a mistake before any secret was looked at.
	faultySpecs []*part
	refusals    map[*part]Refusal
	holds       map[*part][]string
}

func (s *assembly) try(withSubscriptions bool) (*trial, error) {
	t := &trial{
		loader: newLoader(func(string, func(io.Reader) error) error { return errNoFiles }, ""), readKey: s.secrets,
		named: map[*kinds.Kind]map[string]*part{}, used: map[*part]map[secretKey]fetched{}, dangling: map[*part][]remark{},
		refusals: map[*part]Refusal{}, holds: map[*part][]string{},
	}
	t.root.message, t.root.key = t.spec.ProtoReflect().Descriptor(), nodeOf("", 0)
	for _, kind := range kinds.All {
		t.named[kind] = map[string]*part{}
	}
	for _, p := range s.parts {
		if len(p.candidates) == 0 || p.Kind == kinds.Subscription && !withSubscriptions {
			continue
		}
		t.parts, t.named[p.Kind][p.name] = append(t.parts, p), p
		if p.Kind != kinds.Subscription {
			t.used[p] = map[secretKey]fetched{}
		}
		t.decode(p, len(t.parts))
	}
	// A file needs a cluster and a group, but a namespace may have none yet.
	t.root.at("clusters").discarded, t.root.at("groups").discarded = len(t.spec.GetClusters()) == 0, len(t.spec.GetGroups()) == 0
	if err := t.checkRules(); err != nil {
		return nil, err
	}
	t.dropDanglingReferences()
	t.awardClaims()
	t.dropDanglingCredentials()
	t.build("")
	t.closeUnguardedListeners()
	t.faults = t.byPart(t.mistakes)
	t.faultySpecs = t.faulty()
	// A spec that was once accepted has no mistyped Secret.
	t.tolerance = newTolerance(s.last, func(at *location) bool { return t.parts[at.position().line-1].wasSetBack })
	t.readAllSecrets()
	t.tolerated = t.byPart(t.tolerance.tolerated)
	t.faults, t.cautions = t.byPart(t.mistakes), t.byPart(t.warnings)
	return t, nil
}

func mapKey(name string) protoreflect.MapKey { return protoreflect.ValueOfString(name).MapKey() }

func (t *trial) placeOf(p *part) *location { return t.root.at(p.Kind.Section, p.name) }

// byPart sorts findings by the part on whose line they stand.
func (t *trial) byPart(all findings) map[*part][]remark {
	sorted := map[*part][]remark{}
	for found, places := range all {
		for _, at := range places {
			if !slices.Contains(t.orphans, at) && found.line > 0 {
				p := t.parts[found.line-1]
				sorted[p] = append(sorted[p], remark{at, found.message})
			}
		}
	}
	return sorted
}

// faulty lists the parts other than subscriptions that have a mistake.
func (t *trial) faulty() (parts []*part) {
	for p := range t.faults {
		if p.Kind != kinds.Subscription {
			parts = append(parts, p)
		}
	}
	return parts
}

func (t *trial) verdict(p *part) Verdict {
	v := p.found
	v.Problems, v.Holds = slices.Clone(v.Problems), slices.Concat(v.Holds, t.holds[p])
	slices.Sort(v.Holds)
	v.Holds = slices.Compact(v.Holds)
	if !p.wasSetBack {
		refusal, singled := t.refusals[p]
		if !singled {
			refusal = Invalid
		}
		v.refuse(refusal, spelled(slices.Concat(t.faults[p], t.tolerated[p]))...)
	}
	// Warnings about what is left of a spec would mislead.
	v.Unresolved = spelled(t.dangling[p])
	if v.Refusal == "" && len(v.Unresolved) == 0 {
		v.Warnings = spelled(t.cautions[p])
	}
	if p.Kind != kinds.Subscription && len(p.candidates) > 0 && !p.wasSetBack && len(t.faults[p])+len(t.tolerated[p]) == 0 {
		// A listener whose cluster is missing has not been checked, and must not spoil the rest.
		v.LastAccepted, v.LastAcceptedGeneration = withListeners(p.Spec, t.spec.GetGroups()[p.name].GetListeners()), p.Generation
	}
	return v
}

func (t *trial) problems(remarks map[*part][]remark) (problems Problems) {
	for _, p := range t.parts {
		first := len(problems)
		for _, r := range remarks[p] {
			problems = append(problems, Problem{File: p.String(), Setting: r.at.setting(), Message: lineNumber.ReplaceAllString(r.message, "")})
		}
		slices.SortFunc(problems[first:], func(a, b Problem) int { return strings.Compare(a.String(), b.String()) })
		problems = problems[:first+min(len(slices.Compact(problems[first:])), maxTold)]
	}
	return problems
}
