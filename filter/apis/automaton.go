package apis

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// alphabet holds every character of a topic's name, in order.
const alphabet = "-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

// noChar stands before a name's first character and after its last.
const noChar = -1

// automaton matches a regex one character at a time. Unlike a compiled one, it can say what is left of the regex
// at any point.
type automaton struct {
	start position
	// steps counts the work done so far. round marks the states that the current search has visited.
	steps, round int
}

// state is what remains of a regex: its term, followed by the next state. The nil state means that nothing remains.
type state struct {
	term *syntax.Regexp
	then *state

	// A state either consumes one of chars, or leads to its forks without consuming a character if its condition is true.
	chars     string
	forks     []*state
	condition syntax.EmptyOp
	round     int
}

// position is how far a match has come. last is the character that it consumed last.
type position struct {
	states []*state
	last   rune
}

var conditions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// newAutomaton takes a regex whose repeats have been written out.
func newAutomaton(re *syntax.Regexp) *automaton {
	a := &automaton{}
	a.start = position{[]*state{a.build(re, nil)}, noChar}
	return a
}

func (a *automaton) build(re *syntax.Regexp, then *state) *state {
	a.steps += len(alphabet)
	s := &state{term: re, then: then}
	switch re.Op {
	case syntax.OpLiteral:
		for _, c := range slices.Backward(characters(re)) {
			a.steps += len(alphabet)
			then = &state{term: c, then: then, chars: charsOf(c)}
		}
		return then
	case syntax.OpConcat, syntax.OpCapture, syntax.OpEmptyMatch:
		for _, sub := range slices.Backward(re.Sub) {
			then = a.build(sub, then)
		}
		return then
	case syntax.OpAlternate:
		s.forks = each(re.Sub, func(sub *syntax.Regexp) *state { return a.build(sub, then) })
	case syntax.OpQuest:
		s.forks = []*state{a.build(re.Sub[0], then), then}
	case syntax.OpStar, syntax.OpPlus:
		s.term, s.forks = &syntax.Regexp{Op: syntax.OpStar, Sub: re.Sub}, []*state{a.build(re.Sub[0], s), then}
		if re.Op == syntax.OpPlus {
			return s.forks[0]
		}
	default:
		s.chars, s.condition = charsOf(re), conditions[re.Op]
		if s.condition != 0 {
			s.forks = []*state{then}
		}
	}
	return s
}

// characters splits a literal.
func characters(literal *syntax.Regexp) []*syntax.Regexp {
	return each(literal.Rune, func(r rune) *syntax.Regexp {
		return &syntax.Regexp{Op: syntax.OpLiteral, Flags: literal.Flags, Rune: []rune{r}}
	})
}

// charsOf gives the part of the alphabet that a term of one character matches.
func charsOf(re *syntax.Regexp) string {
	return only(alphabet, func(c rune) bool {
		switch re.Op {
		case syntax.OpLiteral:
			return c == re.Rune[0] || re.Flags&syntax.FoldCase != 0 && unicode.ToLower(c) == unicode.ToLower(re.Rune[0])
		case syntax.OpCharClass: // pairs of bounds, in order
			i, isBound := slices.BinarySearch(re.Rune, c)
			return isBound || i%2 == 1
		}
		return re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL
	})
}

func only(chars string, wanted func(rune) bool) string {
	return strings.Map(func(c rune) rune {
		if wanted(c) {
			return c
		}
		return -1
	}, chars)
}

// reach visits the states that could take the character next, and reports whether the regex could end instead.
func (a *automaton) reach(at position, next rune, visit func(*state)) (ends bool) {
	a.round++
	holding := syntax.EmptyOpContext(at.last, next)
	for pending := slices.Clone(at.states); len(pending) > 0; a.steps++ {
		s := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch {
		case s == nil:
			ends = true
		case s.round == a.round || s.condition&^holding != 0:
		default:
			s.round, pending = a.round, append(pending, s.forks...)
			if s.chars != "" {
				visit(s)
			}
		}
	}
	return ends
}

func (a *automaton) advance(at position, c byte) position {
	after := position{last: rune(c)}
	a.reach(at, after.last, func(s *state) {
		if strings.IndexByte(s.chars, c) >= 0 {
			after.states = append(after.states, s.then)
		}
	})
	return after
}

func (a *automaton) accepts(at position) bool { return a.reach(at, noChar, func(*state) {}) }

// move is a transition from a position: it consumes one of chars, and continues in its state.
type move struct {
	chars string
	to    *state
}

// moves lists the transitions that consume one of the allowed characters.
func (a *automaton) moves(at position, allowed string) []move {
	// A condition such as \b only distinguishes word characters from the others.
	var reached []*state
	before := map[*state]map[bool]bool{}
	for _, next := range "a." {
		a.reach(at, next, func(s *state) {
			if before[s] == nil {
				reached, before[s] = append(reached, s), map[bool]bool{}
			}
			before[s][syntax.IsWordChar(next)] = true
		})
	}
	return keep(each(reached, func(s *state) move {
		a.steps += len(s.chars)
		word, other := before[s][true], before[s][false]
		return move{to: s.then, chars: only(s.chars, func(c rune) bool {
			return strings.ContainsRune(allowed, c) && (word && syntax.IsWordChar(c) || other && !syntax.IsWordChar(c))
		})}
	}), func(m *move) bool { return m.chars != "" })
}
