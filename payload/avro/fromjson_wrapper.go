package avro

import "slices"

const (
	reasonAmbiguous      = "the object fits both as a union's wrapper and as a bare value; wrap it in the name of its branch"
	reasonWrappedDecimal = "a string in a decimal's wrapper may be its digits or its bytes; write a number"
)

// wrapperKeys finds a union's branches by the names that Avro's own JSON wraps them in, and by short names that only one has.
func wrapperKeys(branches []*node) map[string]int {
	keys, namesakes := map[string]int{}, map[string]int{}
	for i, branch := range branches {
		keys[shortName(branch.tag)] = i
		namesakes[shortName(branch.tag)]++
	}
	for short, count := range namesakes {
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
	branch, named = n.index[string(e.unquote(key, &e.space))]
	return branch, named
}

// wrapper encodes an object that names a branch. It may yet be a bare map or record, but never one that would drop that key.
func (e *encoder) wrapper(n *node, branch, i, depth int) bool {
	before, bare := e.progress, noBranch
	e.work += len(n.candidates[tokenObject])
	if slices.ContainsFunc(n.candidates[tokenObject], func(k int) bool { return e.keeps(n.branches[k], i+1) }) {
		bare = e.choose(n, n.candidates[tokenObject], i, depth)
		if bare == noBranch && e.isFinal() {
			return false
		}
		if bare != noBranch && !e.keeps(n.branches[bare], i+1) {
			bare = noBranch
		}
	}
	going := e.giveUp(before)
	if !going {
		return false
	}
	fits := e.unwrapped(n, branch, i+2, depth)
	switch {
	case bare == noBranch:
		return fits
	case fits:
		return e.refuse(reasonAmbiguous)
	}
	return !e.isFinal() && e.giveUp(before) && e.branch(n, bare, i, depth)
}

// keeps reports whether a map or a record has a place for a key.
func (e *encoder) keeps(n *node, key int) bool {
	_, isField := n.index[string(e.unquote(key, &e.space))]
	return isField || n.kind == kindMap
}

func (e *encoder) unwrapped(n *node, branch, i, depth int) bool {
	if n.branches[branch].kind == kindDecimal && e.tokens[i].kind == tokenString {
		return e.refuse(reasonWrappedDecimal)
	}
	return e.branch(n, branch, i, depth)
}
