package console

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

var functions = template.FuncMap{
	"style":       func() template.CSS { return template.CSS(style) },
	"script":      func() template.JS { return template.JS(script) },
	"why":         searchLink,
	"show":        filterLink,
	"ago":         func(t time.Time) string { return diagnosis.Span(time.Since(t)) + " ago" },
	"moment":      func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"number":      func(n any) string { return diagnosis.Thousands(fmt.Sprint(n)) },
	"percent":     func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	"first":       func(most int, names []string) list[string] { return firstOf(names, most, "") },
	"history":     func() string { return diagnosis.Span(admin.HistorySteps * admin.Step) },
	"backticked":  func(text string) []string { return strings.Split(text, "`") },
	"odd":         func(n int) bool { return n%2 == 1 },
	"certificate": func() string { return OperatorCertificate },
	"count":       diagnosis.Count,
	"bar":         barLength,
	"chart":       chartOf,
	"printable":   printable,
}

func searchLink(query string) string { return admin.WhyPage + "?q=" + url.QueryEscape(query) }

// printable escapes the characters that a browser would hide or act on, such as a change of text direction.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
