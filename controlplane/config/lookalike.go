package config

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// lookalike finds the first character that a web page or a word processor has put in place of YAML's own.
// The advice is empty when there is none.
func lookalike(text string) (column int, advice string) {
	for i, r := range text {
		switch {
		case r <= unicode.MaxASCII:
			continue
		case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
			advice = fmt.Sprintf("there is an invisible character here (%U), as text from a web page has; use plain spaces", r)
		case strings.ContainsRune("“”„‘’", r):
			advice = fmt.Sprintf(`%c is no quote to YAML; use " instead`, r)
		default:
			continue
		}
		return utf8.RuneCountInString(text[:i]) + 1, advice
	}
	return 0, ""
}

// lookalikeIn spares quoted text, where such a character is meant.
func lookalikeIn(node *yaml.Node) (advice string) {
	if node.Style == 0 {
		_, advice = lookalike(node.Value)
	}
	return advice
}
