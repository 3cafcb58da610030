// Package shell quotes the arguments of commands that people paste into a POSIX shell. Start at [Quote].
package shell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var plain = regexp.MustCompile(`^[\w./:@,+-][\w./:@,+=-]*$`)

// Quote quotes a word, if necessary, so that a shell passes it on unchanged.
func Quote(word string) string {
	if plain.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// QuoteVisibly is [Quote], but it escapes the characters that a page or a terminal would hide or interpret. Such escapes need a
// shell that supports $'...', as bash and zsh do.
func QuoteVisibly(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return Quote(word)
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if plain.Match([]byte{b}) {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}
