package avro

import "cmp"

// jsonKindsOf lists the kinds of JSON value that each Avro type accepts.
var jsonKindsOf = [kindUnion + 1][]tokenKind{
	kindNull:           {tokenNull},
	kindBoolean:        {tokenBoolean},
	kindInt:            {tokenNumber},
	kindLong:           {tokenNumber},
	kindFloat:          {tokenNumber, tokenString},
	kindDouble:         {tokenNumber, tokenString},
	kindString:         {tokenString},
	kindBytes:          {tokenString},
	kindEnum:           {tokenString},
	kindDecimal:        {tokenNumber, tokenString},
	kindUUID:           {tokenString},
	kindDate:           {tokenNumber, tokenString},
	kindTime:           {tokenNumber, tokenString},
	kindTimestamp:      {tokenNumber, tokenString},
	kindLocalTimestamp: {tokenNumber, tokenString},
	kindRecord:         {tokenObject},
	kindArray:          {tokenArray},
	kindMap:            {tokenObject},
}

// A loss measures how far a value is from fitting a type exactly. The most serious field comes first.
type loss struct {
	dropped  int // Unknown fields.
	rounded  int // Numbers that would be decoded with other digits.
	adapted  int // Fields filled in, and values not written as their type is, such as 5 for a double.
	narrowed int // Floats that a double would hold more closely.
	asBytes  int // Strings that are stored as bytes, which readers do not treat as text.
}

func (l loss) less(other loss) bool {
	return cmp.Or(l.dropped-other.dropped, l.rounded-other.rounded, l.adapted-other.adapted, l.narrowed-other.narrowed,
		l.asBytes-other.asBytes) < 0
}

// search is the state of the choice among unions' branches.
type search struct {
	trials int // How many enclosing branches are being tried.
	// The choices made during a trial, or noBranch. Without them nested unions would take exponential time.
	chosen map[choice]int
}

type choice struct {
	union *node
	token int
}

const noBranch = -1

func (s *search) remember(c choice, branch int) {
	if s.chosen == nil {
		s.chosen = map[choice]int{}
	}
	s.chosen[c] = branch
}

func (s *search) clearChoices() {
	const maxPooled = 1 << 10 // Clearing a map takes as long as it has ever been large.
	if len(s.chosen) > maxPooled {
		s.chosen = nil
	}
	clear(s.chosen)
}

func (e *encoder) union(n *node, i, depth int) bool {
	kind := e.tokens[i].kind
	candidates := n.candidates[kind]
	if kind == tokenObject && !e.isDefault {
		if branch, named := e.namedBranch(n, i); named {
			return e.wrapper(n, branch, i, depth)
		}
	}
	if len(candidates) == 1 {
		return e.branch(n, candidates[0], i, depth)
	}
	if kind < tokenArray {
		return e.choose(n, candidates, i, depth) != noBranch
	}
	if branch, ok := e.chosen[choice{n, i}]; ok {
		return e.branch(n, branch, i, depth)
	}
	branch := e.choose(n, candidates, i, depth)
	if e.trials > 0 {
		const cost = 32 // About the bytes that a choice takes.
		e.work += cost
		e.remember(choice{n, i}, branch)
	}
	return branch != noBranch
}

func (e *encoder) branch(n *node, branch, i, depth int) bool {
	if branch == noBranch {
		return e.reject(n.mismatchReason)
	}
	e.out = appendLong(e.out, int64(branch))
	return e.value(n.branches[branch], i, depth)
}

// choose encodes the value as the first of the candidates with the least loss, and returns it.
func (e *encoder) choose(n *node, candidates []int, i, depth int) int {
	before := e.progress
	best, least := noBranch, loss{}
	for k, branch := range candidates {
		e.trials++
		fits := e.branch(n, branch, i, depth)
		e.trials--
		switch {
		case !fits && e.isFatal():
			return noBranch
		case fits && (best == noBranch || e.less(least)):
			best, least = branch, e.loss
			if e.loss == before.loss || e.isDefault || k == len(candidates)-1 {
				return best
			}
		}
		if !e.undoTrial(before) {
			return noBranch
		}
	}
	if !e.branch(n, best, i, depth) {
		return noBranch
	}
	return best
}

// undoTrial discards the output of a branch that was tried, and counts it as work. It reports false if that exceeds the limit on
// work.
func (e *encoder) undoTrial(before progress) bool {
	wasted := len(e.out) - len(before.out)
	before.out = e.out[:len(before.out)] // Keeps the buffer if it has grown.
	e.progress = before
	return e.chargeWork(1 + wasted)
}

// isFatal reports whether the failure applies whichever branch is taken.
func (e *encoder) isFatal() bool {
	return e.reason == reasonWork || e.reason == reasonTooLarge || e.reason == reasonDuplicate || e.reason == reasonAmbiguous
}
