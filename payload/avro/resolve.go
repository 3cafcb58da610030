package avro

import (
	"fmt"
	"slices"
)

// A resolver follows one rule's path through two versions of a schema side by side: the reference, which the path
// describes, and the writer's, which the edit is for. Methods take the number of steps already taken.
type resolver struct {
	Rule
	merger
	reference, writer *Plan
	reaches           reachability
	edits             map[visit]*edit
	err               error
}

type visit struct {
	reference, writer *node
	taken             int
}

// Has reports whether a path selects anything in the schema.
func (p *Plan) Has(path Path) bool { return newReachability(path.steps).from(p.root, 0) }

func resolve(rule Rule, reference, writer *Plan, m merger) (*edit, error) {
	steps := rule.Path.steps
	for i, s := range steps {
		if !newReachability(steps[:i+1]).from(reference.root, 0) {
			return nil, fmt.Errorf("matches nothing in %s: there is no %s at step %d", reference.root.label, s, i+1)
		}
	}
	r := resolver{
		Rule: rule, merger: m, reference: reference, writer: writer, reaches: newReachability(steps), edits: map[visit]*edit{},
	}
	e := r.value(reference.root, writer.root, 0)
	return e, r.err
}

// value returns the edit for the writer's type w, which corresponds to ref in the reference.
func (r *resolver) value(ref, w *node, taken int) *edit {
	if !r.reaches.from(ref, taken) {
		ref = w // The path matches nothing here in the reference, so it is applied literally to the writer's type.
	}
	key := visit{ref, w, taken}
	if e, ok := r.edits[key]; ok || r.err != nil {
		return e
	}
	parts := make([]*edit, len(w.alternatives()))
	for i, branch := range w.alternatives() {
		switch {
		case branch.kind == kindNull:
		case taken < len(r.Path.steps):
			parts[i] = r.branch(ref, branch, taken)
		default:
			m, err := newMask(r.Rule, w, i)
			r.recordError(err)
			parts[i] = &edit{mask: m}
		}
	}
	if w.kind == kindUnion {
		r.edits[key] = withParts(parts)
	} else {
		r.edits[key] = parts[0]
	}
	return r.edits[key]
}

func (r *resolver) recordError(err error) {
	if r.err == nil {
		r.err = err
	}
}

func withParts(parts []*edit) *edit {
	if !slices.ContainsFunc(parts, func(e *edit) bool { return e != nil }) {
		return nil
	}
	return &edit{parts: parts}
}

// branch takes a step into w, which is not a union.
func (r *resolver) branch(ref, w *node, taken int) *edit {
	counterparts := r.counterparts(ref, w, taken)
	if len(counterparts) == 0 {
		r.recordError(fmt.Errorf("this version has %s where the path expects %s", w.label, ref.label))
	}
	var e *edit
	s := r.Path.steps[taken]
	for _, counterpart := range counterparts {
		switch {
		case w.kind == kindRecord && r.reaches.from(counterpart, taken):
			e = r.merge(e, r.record(counterpart, w, taken))
		case w.kind == kindRecord && r.reaches.from(w, taken):
			e = r.merge(e, r.record(w, w, taken))
		case w.kind == kindMap, w.kind == kindArray && s.all:
			e = selecting(s, r.value(counterpart.elem, w.elem, taken+1))
		}
	}
	return e
}

// counterparts returns the reference's types that w may be a version of: the one with its kind and name or, for a
// record that may have been renamed, each record that the path goes through.
func (r *resolver) counterparts(ref, w *node, taken int) []*node {
	var sameName, others []*node
	for _, n := range ref.alternatives() {
		switch {
		case n == w, n.kind == w.kind && n.name == w.name:
			return []*node{n}
		case n.kind != w.kind:
		case n.sharesName(w):
			sameName = append(sameName, n)
		case n.kind == kindRecord && r.reaches.from(n, taken):
			others = append(others, n)
		}
	}
	if slices.ContainsFunc(sameName, func(n *node) bool { return r.reaches.from(n, taken) }) || len(others) == 0 {
		return sameName
	}
	return others
}

// record takes a step into w, given that the path goes through ref.
func (r *resolver) record(ref, w *node, taken int) *edit {
	s := r.Path.steps[taken]
	parts := make([]*edit, len(w.fields))
	found := false
	var unknown *field
	for i := range w.fields {
		f := &w.fields[i]
		versions := ref.versionsOf(f, w)
		for _, version := range versions {
			if s.all || s.name == version.name {
				parts[i] = r.merge(parts[i], r.value(version.node, f.node, taken+1))
				found = true
			}
		}
		switch {
		case len(versions) == 0 && s.all && r.reaches.from(f.node, taken+1):
			parts[i] = r.value(f.node, f.node, taken+1)
		case len(versions) == 0:
			unknown = f
		}
	}
	if unknown != nil && (s.all || !found) {
		r.recordError(fmt.Errorf("%s in this version has the unknown field %s, which may hold the same data", w.label, unknown.name))
	} else if !s.all && !found {
		r.checkNotMoved(r.Path.steps[taken:])
	}
	return withParts(parts)
}

// checkNotMoved records an error if a field that the path names, and that this version lacks, appears as an unknown field in any
// of the writer's records. The data may have moved there.
func (r *resolver) checkNotMoved(absent []step) {
	for _, w := range r.writer.records {
		for _, s := range absent {
			i, ok := w.index[s.name]
			if ok && !slices.ContainsFunc(r.reference.records, func(ref *node) bool {
				return ref.sharesName(w) && len(ref.versionsOf(&w.fields[i], w)) > 0
			}) {
				r.recordError(fmt.Errorf("the field %s may have moved to %s in this version", s.name, w.label))
			}
		}
	}
}

// versionsOf returns the fields of n that share a name or an alias with f, a field of the record owner.
func (n *node) versionsOf(f *field, owner *node) []*field {
	if n == owner {
		return []*field{f}
	}
	var versions []*field
	for _, name := range append([]string{f.name}, f.aliases...) {
		versions = append(versions, n.fieldsByNameOrAlias[name]...)
	}
	return versions
}

// sharesName reports whether two types have a name or an alias in common. As in Avro's schema resolution,
// namespaces do not count.
func (n *node) sharesName(other *node) bool {
	theirs := other.shortNames()
	return slices.ContainsFunc(n.shortNames(), func(name string) bool { return slices.Contains(theirs, name) })
}

func (n *node) shortNames() []string {
	names := append([]string{n.name}, n.aliases...)
	for i, name := range names {
		names[i] = shortName(name)
	}
	return names
}

// A reachability says whether the rest of a path selects anything, starting from a given type. It caches its answers.
type reachability struct {
	steps []step
	known map[visit]bool
}

func newReachability(steps []step) reachability { return reachability{steps, map[visit]bool{}} }

func (r reachability) from(n *node, taken int) bool {
	if taken == len(r.steps) {
		return true
	}
	key := visit{reference: n, taken: taken}
	found, ok := r.known[key]
	if ok {
		return found
	}
	switch s := r.steps[taken]; n.kind {
	case kindUnion:
		found = slices.ContainsFunc(n.branches, func(branch *node) bool { return r.from(branch, taken) })
	case kindRecord:
		found = slices.ContainsFunc(n.fields, func(f field) bool {
			return (s.all || s.name == f.name) && r.from(f.node, taken+1)
		})
	case kindArray, kindMap:
		found = (s.all || n.kind == kindMap) && r.from(n.elem, taken+1)
	}
	r.known[key] = found
	return found
}
