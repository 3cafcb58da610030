package avro

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPathsParse(t *testing.T) {
	all := step{all: true}
	for text, want := range map[string][]step{
		"$":                      nil,
		"$.a.b_2":                {{name: "a"}, {name: "b_2"}},
		"$.a[*].b":               {{name: "a"}, all, {name: "b"}},
		"$.m.*":                  {{name: "m"}, all},
		"$.x-forwarded.größe":    {{name: "x-forwarded"}, {name: "größe"}},
		`$['odd name']["a.b"]`:   {{name: "odd name"}, {name: "a.b"}},
		`$['it\'s \\']['*']['']`: {{name: `it's \`}, {name: "*"}, {}},
	} {
		if got := path(t, text); !slices.Equal(got.steps, want) || got.String() != text {
			t.Errorf("%s: got %#v", text, got)
		}
	}
}

func TestABadPathIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":           "must begin with $",
		"a.b":        "must begin with $",
		"$a":         `at "a": expected .name`,
		"$.":         "expected a name after the dot",
		"$..a":       "any depth is not supported",
		"$.a b":      `at " b": expected .name`,
		"$.a*":       `at "*": expected .name`,
		"$.a[0]":     "cannot be chosen singly",
		"$['a":       "not closed",
		"$['a','b']": "expected ]",
		`$['\n']`:    "a backslash may only",
		`$['\`:       "a backslash may only",
		"$.\xff":     "not UTF-8",
		"$" + strings.Repeat(".a", MaxPathSteps+1): "more than 32 steps",
	} {
		if _, err := ParsePath(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
