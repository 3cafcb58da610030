package avro

import "slices"

const (
	reasonAmbiguous      = "the object fits both as a union's wrapper and as a bare value; wrap it in the name of its branch"
	reasonWrappedDecimal = "a string in a decimal's wrapper may be its digits or its bytes; write a number"
)

// wrapperKeys indexes a union's branches by the names that Avro's own JSON encoding wraps them in, and by unambiguous short
// names.
func wrapperKeys(branches []*node) map[string]int {
	keys, sameName := map[string]int{}, map[string]int{}
	for i, branch := range branches {
		keys[shortName(branch.tag)] = i
		sameName[shortName(branch.tag)]++
	}
	for short, count := range sameName {
		if count > 1 {
			delete(keys, short)
		}
	}
	for i, branch := range branches {
		keys[branch.tag] = i
	}
	delete(keys, "null") // Null has no wrapper.
	return keys
}

// namedBranch reports whether the object i has just one key, which names a branch of the union n.
func (e *encoder) namedBranch(n *node, i int) (branch int, named bool) {
	key, end := i+1, e.after(i)
	if key == end || e.after(key+1) != end {
		return noBranch, false
	}
	e.work += len(e.raw(key))
	branch, named = n.index[string(e.unquote(key, &e.buffer))]
	return branch, named
}

// wrapper encodes an object whose only key names a branch. The object may instead be an unwrapped map or record, but only one
// that keeps that key. If it fits both ways, it is rejected as ambiguous.
func (e *encoder) wrapper(n *node, branch, i, depth int) bool {
	before, bare := e.progress, noBranch
	e.work += len(n.candidates[tokenObject])
	if slices.ContainsFunc(n.candidates[tokenObject], func(k int) bool { return e.acceptsKey(n.branches[k], i+1) }) {
		bare = e.choose(n, n.candidates[tokenObject], i, depth)
		if bare == noBranch && e.isFatal() {
			return false
		}
		if bare != noBranch && !e.acceptsKey(n.branches[bare], i+1) {
			bare = noBranch
		}
	}
	withinBudget := e.undoTrial(before)
	if !withinBudget {
		return false
	}
	fits := e.unwrapped(n, branch, i+2, depth)
	switch {
	case bare == noBranch:
		return fits
	case fits:
		return e.reject(reasonAmbiguous)
	}
	if e.isFatal() {
		return false
	}
	withinBudget = e.undoTrial(before)
	return withinBudget && e.branch(n, bare, i, depth)
}

// acceptsKey reports whether n is a map, or a record that has a field for the key.
func (e *encoder) acceptsKey(n *node, key int) bool {
	_, isField := n.index[string(e.unquote(key, &e.buffer))]
	return isField || n.kind == kindMap
}

func (e *encoder) unwrapped(n *node, branch, i, depth int) bool {
	if n.branches[branch].kind == kindDecimal && e.tokens[i].kind == tokenString {
		return e.reject(reasonWrappedDecimal)
	}
	return e.branch(n, branch, i, depth)
}
