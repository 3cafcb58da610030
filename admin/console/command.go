package console

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/headgate/headgate/admin/diagnosis"
)

// OperatorCertificate stands in a command's flags for the one thing that a control plane cannot know.
const OperatorCertificate = "OPERATOR.pem"

// command is a line to paste into a shell. The zero value is none.
type command struct {
	Line string
	// NeedsCertificate says that the reader must put a file in place of [OperatorCertificate].
	NeedsCertificate bool
}

func (r *request) command(c *diagnosis.Command) command {
	if c == nil {
		return command{}
	}
	words := slices.Concat([]string{"headgate", c.Name}, r.flags)
	if c.Group != "" && !slices.Contains(r.flags, "--group") {
		words = append(words, "--group", c.Group)
	}
	if strings.HasPrefix(c.Argument, "-") {
		words = append(words, "--")
	}
	words = append(words, c.Argument)
	for i, word := range words {
		words[i] = shellQuote(word)
	}
	return command{strings.Join(words, " "), slices.Contains(r.flags, OperatorCertificate)}
}

// shellQuote makes any text one word, and writes as escapes what a page or a terminal would hide or act on.
func shellQuote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.@:/"
	switch {
	case word != "" && strings.Trim(word, plain) == "":
		return word
	case !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if strings.IndexByte(plain, b) >= 0 {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}
