package config

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// findPastedCharacter finds the first invisible character or curly quote, as text pasted from a web page or a word processor has.
// The advice is empty if there is none.
func findPastedCharacter(text string) (column int, advice string) {
	for i, r := range text {
		switch {
		case r <= unicode.MaxASCII:
			continue
		case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
			advice = fmt.Sprintf("there is an invisible character here (%U), as text from a web page has; use plain spaces", r)
		case strings.ContainsRune("“”„‘’", r):
			advice = fmt.Sprintf(`%c is not a quote character in YAML; use " instead`, r)
		default:
			continue
		}
		return utf8.RuneCountInString(text[:i]) + 1, advice
	}
	return 0, ""
}

// pastedCharacterAdvice ignores quoted text, where such a character is intended.
func pastedCharacterAdvice(node *yaml.Node) (advice string) {
	if node.Style == 0 {
		_, advice = findPastedCharacter(node.Value)
	}
	return advice
}
