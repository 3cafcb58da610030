// Package shell writes the words of commands that people paste into a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

var plain = regexp.MustCompile(`^[\w./:@,+-][\w./:@,+=-]*$`)

// Quote returns a word that a shell passes on as it stands.
func Quote(word string) string {
	if plain.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
