package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

const introduction = `# Settings

<!-- ` + notice + ` -->

Every setting of the [configuration file](configuration.md), and of the [Kubernetes resources](../guides/kubernetes.md) that correspond to its
entries. Write numbers without a unit. [` + "`api/headgate.schema.json`" + `](../../api/headgate.schema.json) describes the same settings to
[an editor](configuration.md#in-an-editor).
`

// page writes one section for each message, in the order in which they are first referred to.
type page struct {
	strings.Builder
	written map[protoreflect.FullName]bool
}

func settingsPage(described protos) string {
	p := &page{written: map[protoreflect.FullName]bool{}}
	p.WriteString(introduction)
	for _, root := range []protoreflect.Name{"Config", "ResourceSettings", "ResourceSecret"} {
		p.section(described.message(root))
	}
	return p.String()
}

func (p *page) section(message protoreflect.MessageDescriptor) {
	if message == nil || p.written[message.FullName()] {
		return
	}
	p.written[message.FullName()] = true
	fmt.Fprintf(p, "\n## %s\n\n%s", message.Name(), markdown(commentOn(message)))
	for _, c := range choicesOf(message) {
		count := "at most"
		if c.required {
			count = "exactly"
		}
		last := len(c.names) - 1
		fmt.Fprintf(p, " It has %s one of `%s` and `%s`.", count, strings.Join(c.names[:last], "`, `"), c.names[last])
	}
	p.WriteString("\n\n| Setting | Type | Meaning | Left out |\n|---|---|---|---|\n")
	settings := settingsOf(message)
	for _, s := range settings {
		meaning := strings.TrimSuffix(markdown(s.meaning), ".")
		fmt.Fprintf(p, "| `%s` | %s | %s | %s |\n", s.JSONName(), typeName(s), meaning, markdown(capitalize(s.leftOut)))
	}
	for _, s := range settings {
		p.section(s.block())
	}
}

func typeName(s setting) string {
	switch {
	case s.IsMap():
		return valueName(s) + ", by name"
	case s.IsList():
		return valueName(s) + ", in a list"
	}
	return valueName(s)
}

func valueName(s setting) string {
	if restriction, found := s.restriction(); found {
		lowest, highest, switchable := restriction.Range()
		name := fmt.Sprintf("%d to %d", lowest, highest)
		if highest == math.MaxInt32 {
			name = fmt.Sprintf("From %d", lowest)
		}
		if switchable {
			name += ", or -1"
		}
		return name
	}
	switch kind := s.element().Kind(); {
	case s.block() != nil:
		return fmt.Sprintf("[%s](#%s)", s.block().Name(), strings.ToLower(string(s.block().Name())))
	case s.isTime():
		return "Date and time, with a zone"
	case s.isInteger():
		return "Whole number"
	case kind == protoreflect.BoolKind:
		return "`true` or `false`"
	case slices.Contains([]protoreflect.Kind{protoreflect.DoubleKind, protoreflect.FloatKind}, kind):
		return "Number"
	}
	return "Text"
}

func capitalize(text string) string {
	first := min(1, len(text))
	return strings.ToUpper(text[:first]) + text[first:]
}

var codeOrMarkup = regexp.MustCompile("`[^`]*`|[<*$]")

// markdown keeps a comment's code spans, and makes the rest plain text that fits in a table.
func markdown(comment string) string {
	return strings.ReplaceAll(codeOrMarkup.ReplaceAllStringFunc(comment, func(found string) string {
		if len(found) > 1 {
			return found
		}
		return `\` + found
	}), "|", `\|`)
}
