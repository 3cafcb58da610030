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

// maxFileSize has room for some 40,000 subscriptions with verifiers.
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

// parse returns the file's one document, or nil when there is none to check.
func parse(text string, r *report, root *location) *yaml.Node {
	documents, err := parseDocuments(text)
	if err != nil {
		where, message := explainSyntax(text, err)
		r.mistakes.add(where, root, message)
		return nil
	}
	if len(documents) == 0 {
		r.refuse(root, "the file holds no settings; a configuration needs at least clusters and groups")
		return nil
	}
	for _, extra := range documents[1:] {
		r.mistakes.add(positionOf(extra), root, "another YAML document starts here, and a configuration is one; remove the --- and merge them")
	}
	return documents[0].Content[0]
}

// parseDocuments leaves out empty documents, such as the one after a final ---.
func parseDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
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

// explainSyntax finds the line at fault, which is the first with which the text fails in the same way. The parser
// itself names the start of the enclosing block, or no line at all.
func explainSyntax(text string, failure error) (position, string) {
	lines := strings.SplitAfter(text, "\n")
	culprit := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == failure.Error()
	})
	// A colon with no real space after it makes the parser fail only on the next line.
	for i := max(0, culprit-1); i <= culprit; i++ {
		settings, _, _ := strings.Cut(lines[i], "#")
		if column, advice := lookalike(settings); advice != "" {
			return position{i + 1, column}, advice
		}
	}
	line := lines[culprit]
	if strings.HasPrefix(line, "```") {
		return position{culprit + 1, 1}, "this line is a Markdown fence; remove it, and the other one"
	}
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 {
		return position{culprit + 1, tab + 1}, "this line is indented with a tab, which YAML forbids; use spaces"
	}
	return position{culprit + 1, len(indent) + 1}, syntaxAdvice(parserPrefix.ReplaceAllString(failure.Error(), ""))
}

func syntaxAdvice(complaint string) string {
	mentions := func(phrase string) bool { return strings.Contains(complaint, phrase) }
	switch {
	case mentions("unknown anchor"), mentions("alphabetic or numeric"):
		// The complaint would repeat the text after the star, which may be a password.
		return "an alias on this line has no anchor before it; if the value itself starts with * or &, put it in quotes"
	case mentions("UTF-8"), mentions("Unicode"), mentions("control characters"):
		return "this line holds bytes that are not text; save the file as UTF-8"
	case mentions("expected ','"):
		return "not valid YAML: " + complaint + "; close the bracket, and put values that hold { } or [ ] in quotes"
	case mentions("end of stream"):
		return "not valid YAML: a quote is never closed; add the closing one"
	default:
		return "not valid YAML: " + complaint + "; check the indentation and the colons here and just above, " +
			"and put values that start with punctuation in quotes"
	}
}

func isNull(node *yaml.Node) bool {
	return node.ShortTag() == "!!null"
}
