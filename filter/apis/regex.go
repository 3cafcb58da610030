package apis

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/headgate/headgate/policy"
)

// A broker matches a member's regex against real names, now and whenever a topic is created. So it is given another,
// which matches the sources of exactly those virtual names that the client's matches. That one starts with the client's
// own, in an alternative that matches nothing, so any gateway can describe the member.

// Limits on a subscription by regex.
const (
	// MaxRegexSize is for its bytes, and for its terms once each repeat is written out.
	MaxRegexSize = 4096
	// maxSourceRegexSize leaves room under Kafka's 32,767 bytes for a string.
	maxSourceRegexSize = 30 << 10
	maxRegexSteps      = 1 << 20
)

// never matches no topic's name.
const never = "#"

var (
	errRegexTooLarge = fmt.Errorf("the regex has more than %d bytes, or terms with its repeats written out", MaxRegexSize)
	errRegexTooWide  = errors.New("the regex is too complex for so many topics; simplify it, or subscribe by name")
	errRegexNotASCII = errors.New(`topic names are ASCII, so the regex may not hold other characters, \p, \P or \x{`)

	// beyondASCII finds what can take the parser milliseconds for a few bytes.
	beyondASCII = regexp.MustCompile(`[^\x00-\x7f]|\\[pP]|\\x\{`)
)

// sourceRegex translates a client's regex, and counts the steps that took. Its errors are for the client to read.
func sourceRegex(regex string, subscription *policy.Subscription) (source string, steps int, err error) {
	if regex == "" { // ends a subscription by regex
		return "", 0, nil
	}
	parsed, err := parseRegex(regex)
	if err != nil {
		return "", min(len(regex), MaxRegexSize), err
	}
	t := translation{automaton: newAutomaton(parsed)}
	t.WriteString(never + base64.RawURLEncoding.EncodeToString([]byte(regex)))
	for grant := range subscription.Granted(policy.Consume) {
		t.add(grant)
		if t.overLimit() {
			return "", t.steps, errRegexTooWide
		}
	}
	return t.String(), t.steps + t.Len(), nil
}

// clientRegex is the inverse of sourceRegex. It is nil for a regex that did not come through a gateway.
func clientRegex(source *string) *string {
	if nameIn(source) == "" {
		return source
	}
	first, _, _ := strings.Cut(*source, "|")
	encoded, ours := strings.CutPrefix(first, never)
	regex, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ours || err != nil {
		return nil
	}
	return new(string(regex))
}

func parseRegex(regex string) (*syntax.Regexp, error) {
	if len(regex) > MaxRegexSize {
		return nil, errRegexTooLarge
	}
	if beyondASCII.MatchString(regex) {
		return nil, errRegexNotASCII
	}
	parsed, err := syntax.Parse(regex, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if terms(parsed) > MaxRegexSize {
		return nil, errRegexTooLarge
	}
	return parsed.Simplify(), nil
}

func terms(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	count := 1
	for _, sub := range re.Sub {
		count += terms(sub)
	}
	if re.Op == syntax.OpRepeat {
		return count * max(re.Min, re.Max, 1)
	}
	return count
}

// translation is a source regex being written.
type translation struct {
	*automaton
	strings.Builder
}

func (t *translation) overLimit() bool {
	return t.Len() > maxSourceRegexSize || t.steps > maxRegexSteps
}

func (t *translation) add(grant policy.Grant) {
	at := t.start
	for i := 0; i < len(grant.Name) && len(at.states) > 0; i++ {
		at = t.advance(at, grant.Name[i])
	}
	if grant.Prefix {
		t.addPrefix(grant.Source, at)
	} else if t.accepts(at) {
		t.WriteString("|" + regexp.QuoteMeta(grant.Source))
	}
}

// addPrefix writes stem, followed by whatever the regex still accepts from that position.
func (t *translation) addPrefix(stem string, at position) {
	if len(at.states) == 0 || stem == policy.InternalPrefix {
		return
	}
	following := alphabet
	if strings.HasPrefix(policy.InternalPrefix, stem) { //nolint:gocritic // it is the stem that may grow into the mark
		// RE2 cannot look ahead, so an underscore is followed by hand
		following = strings.ReplaceAll(alphabet, "_", "")
		t.addPrefix(stem+"_", t.advance(at, '_'))
	}
	moves, ends := t.moves(at, following), t.accepts(at)
	if len(moves) == 0 && !ends {
		return
	}
	t.WriteString("|" + regexp.QuoteMeta(stem) + "(?:")
	for i, m := range moves {
		if i > 0 || ends {
			t.WriteByte('|')
		}
		t.writeClass(m.chars)
		for s := m.to; s != nil && !t.overLimit(); s = s.then {
			t.write(s.term)
		}
	}
	t.WriteByte(')')
}

// write spells a term that stands after at least one character, in syntax that the broker's RE2/J shares with Go.
func (t *translation) write(re *syntax.Regexp) {
	t.steps++
	switch re.Op {
	case syntax.OpLiteral:
		for _, c := range characters(re) {
			t.writeClass(charsOf(c))
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpEmptyMatch:
		for _, sub := range re.Sub {
			t.write(sub)
		}
	case syntax.OpAlternate, syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		t.WriteString("(?:")
		for i, sub := range re.Sub {
			if i > 0 {
				t.WriteByte('|')
			}
			t.write(sub)
		}
		t.WriteString(")" + suffixes[re.Op])
	case syntax.OpEndLine, syntax.OpEndText:
		t.WriteByte('$')
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		t.WriteString(re.String())
	default: // a class, or the start of the name, which is past
		t.writeClass(charsOf(re))
	}
}

var suffixes = map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}

// writeClass spells a set of characters, which are in order. A hyphen is thus first, where it needs no escape.
func (t *translation) writeClass(chars string) {
	switch len(chars) {
	case 0:
		t.WriteString(never)
	case 1:
		t.WriteString(regexp.QuoteMeta(chars))
	case len(alphabet):
		t.WriteByte('.')
	default:
		t.WriteByte('[')
		for i := range len(chars) {
			follows := func(i int) bool { return i > 0 && i < len(chars) && chars[i] == chars[i-1]+1 }
			if !follows(i) || !follows(i+1) {
				t.WriteByte(chars[i])
			} else if !follows(i - 1) {
				t.WriteByte('-')
			}
		}
		t.WriteByte(']')
	}
}
