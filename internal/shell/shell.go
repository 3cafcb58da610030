// Package shell writes the words of commands that people paste into a POSIX shell.
package shell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var plain = regexp.MustCompile(`^[\w./:@,+-][\w./:@,+=-]*$`)

// Quote returns a word that a shell passes on as it stands.
func Quote(word string) string {
	if plain.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// QuoteVisibly is [Quote], but writes as escapes what a page or a terminal would hide or act on. Those need a shell
// that knows $'...', as bash and zsh do.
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
