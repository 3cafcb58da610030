package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is enough for about 40,000 subscriptions with verifiers.
const maxFileSize = 16 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(read readFunc, path string) (string, error) {
	var text []byte
	err := read(path, func(file io.Reader) (err error) {
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
		return err
	})
	if err != nil {
		return "", err
	}
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a configuration", path, maxFileSize>>20)
	}
	return lineEnds.Replace(string(text)), nil
}

// parse returns the file's single YAML document, or nil if there is none to validate.
func parse(text string, r *report, root *location) *yaml.Node {
	documents, err := parseDocuments(text)
	if err != nil {
		where, message := explainSyntax(text, err)
		r.errors.add(where, root, message)
		return nil
	}
	if len(documents) == 0 {
		r.errorf(root, "the file holds no settings; a configuration needs at least clusters and groups")
		return nil
	}
	for _, extra := range documents[1:] {
		r.errors.add(positionOf(extra), root, "another YAML document starts here, and a configuration is one; remove the --- and merge them")
	}
	return documents[0].Content[0]
}

// parseDocuments leaves out empty documents, such as the one after a final ---.
func parseDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case !isNull(document.Content[0]):
			documents = append(documents, &document)
		}
	}
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explainSyntax finds the line with the error: the first line at which the text up to it fails with the same error. The parser
// itself reports the start of the enclosing block, or no line at all.
func explainSyntax(text string, parseErr error) (position, string) {
	lines := strings.SplitAfter(text, "\n")
	badLine := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == parseErr.Error()
	})
	// If a colon is followed by something that only looks like a space, the parser fails on the next line.
	for i := max(0, badLine-1); i <= badLine; i++ {
		settings, _, _ := strings.Cut(lines[i], "#")
		if column, advice := findPastedCharacter(settings); advice != "" {
			return position{i + 1, column}, advice
		}
	}
	line := lines[badLine]
	if strings.HasPrefix(line, "```") {
		return position{badLine + 1, 1}, "this line is a Markdown fence; remove it, and the other one"
	}
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 {
		return position{badLine + 1, tab + 1}, "this line is indented with a tab, which YAML forbids; use spaces"
	}
	return position{badLine + 1, len(indent) + 1}, syntaxAdvice(parserPrefix.ReplaceAllString(parseErr.Error(), ""))
}

func syntaxAdvice(parserMessage string) string {
	mentions := func(phrase string) bool { return strings.Contains(parserMessage, phrase) }
	switch {
	case mentions("unknown anchor"), mentions("alphabetic or numeric"):
		// The parser's message would repeat the text after the star, which may be a password.
		return "an alias on this line has no anchor before it; if the value itself starts with * or &, put it in quotes"
	case mentions("UTF-8"), mentions("Unicode"), mentions("control characters"):
		return "this line holds bytes that are not text; save the file as UTF-8"
	case mentions("expected ','"):
		return "not valid YAML: " + parserMessage + "; close the bracket, and put values that hold { } or [ ] in quotes"
	case mentions("end of stream"):
		return "not valid YAML: a quote is never closed; add the closing one"
	default:
		return "not valid YAML: " + parserMessage + "; check the indentation and the colons here and just above, " +
			"and put values that start with punctuation in quotes"
	}
}

func isNull(node *yaml.Node) bool {
	return node.ShortTag() == "!!null"
}
