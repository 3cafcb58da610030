package avro

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxPathSteps is the most steps in a [Path].
const MaxPathSteps = 32

// A Path selects parts of a value. The zero Path is $, the whole value.
type Path struct {
	steps []step
	text  string // After the $.
}

// A step selects a field or a map's entry by name, or else everything inside a record, a map or an array.
type step struct {
	name string
	all  bool
}

func (s step) String() string {
	if s.all {
		return "record, array or map"
	}
	return "field " + strconv.Quote(s.name)
}

// ParsePath reads a path: $ and then any of .name, ['odd name'], .* and [*]. The last two mean the same.
func ParsePath(text string) (Path, error) {
	rest, ok := strings.CutPrefix(text, "$")
	if !ok {
		return Path{}, fmt.Errorf("path %q must begin with $, as in $.customer.email", text)
	}
	if !utf8.ValidString(text) {
		return Path{}, fmt.Errorf("path %q is not UTF-8", text)
	}
	path := Path{text: rest}
	for rest != "" {
		s, after, err := cutStep(rest)
		if err != nil {
			return Path{}, fmt.Errorf("path %q, at %q: %w", text, rest, err)
		}
		path.steps = append(path.steps, s)
		rest = after
		if len(path.steps) > MaxPathSteps {
			return Path{}, fmt.Errorf("path %q has more than %d steps", text, MaxPathSteps)
		}
	}
	return path, nil
}

// String returns the path as it was written.
func (p Path) String() string { return "$" + p.text }

func cutStep(text string) (s step, rest string, err error) {
	for _, all := range []string{".*", "[*]"} {
		if rest, ok := strings.CutPrefix(text, all); ok {
			return step{all: true}, rest, nil
		}
	}
	switch {
	case strings.HasPrefix(text, ".."):
		return step{}, "", errors.New("a search at any depth is not supported: name each step")
	case text[0] == '.':
		return cutName(text[1:])
	case strings.HasPrefix(text, "['"), strings.HasPrefix(text, `["`):
		return cutQuotedName(text[2:], text[1])
	case text[0] == '[':
		return step{}, "", errors.New("brackets take * or a quoted name; an array's items cannot be chosen singly")
	}
	return step{}, "", errors.New("expected .name, ['odd name'], .* or [*]")
}

func cutName(text string) (s step, rest string, err error) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
	})
	if len(rest) == len(text) {
		return step{}, "", errors.New("expected a name after the dot; write an odd one as ['odd name']")
	}
	return step{name: text[:len(text)-len(rest)]}, rest, nil
}

func cutQuotedName(text string, quote byte) (s step, rest string, err error) {
	var name []byte
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case quote:
			rest, ok := strings.CutPrefix(text[i+1:], "]")
			if !ok {
				return step{}, "", errors.New("expected ] after the quoted name")
			}
			return step{name: string(name)}, rest, nil
		case '\\':
			i++
			if i == len(text) || strings.IndexByte(`\'"`, text[i]) < 0 {
				return step{}, "", errors.New("a backslash may only precede a quote or a backslash")
			}
		}
		name = append(name, text[i])
	}
	return step{}, "", errors.New("the quote is not closed")
}
