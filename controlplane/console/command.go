package console

import (
	"slices"
	"strings"

	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/internal/shell"
)

// OperatorCertificate is a placeholder in a command's flags for the operator's certificate file, which a control plane cannot
// know.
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
		words[i] = shell.QuoteVisibly(word)
	}
	return command{strings.Join(words, " "), slices.Contains(r.flags, OperatorCertificate)}
}
