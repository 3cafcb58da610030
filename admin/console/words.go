package console

import (
	"fmt"
	"html/template"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/headgate/headgate/admin"
)

var functions = template.FuncMap{
	"style":      func() template.CSS { return template.CSS(style) },
	"script":     func() template.JS { return template.JS(script) },
	"why":        func(query string) string { return admin.WhyPage + "?q=" + url.QueryEscape(query) },
	"ago":        func(t time.Time) string { return span(time.Since(t)) + " ago" },
	"moment":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"number":     func(n any) string { return grouped(fmt.Sprint(n)) },
	"percent":    func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	"first":      func(most int, names []string) list[string] { return firstOf(names, most) },
	"history":    func() string { return span(admin.HistorySteps * admin.Step) },
	"backticked": func(text string) []string { return strings.Split(text, "`") },
	"odd":        func(n int) bool { return n%2 == 1 },
	"count":      count,
	"printable":  printable,
}

// grouped puts commas between thousands.
func grouped(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(strconv.FormatUint(n, 10)) + " " + noun
}

// figure has a decimal only where it matters.
func figure(value float64) string {
	if value < 10 {
		return strconv.FormatFloat(math.Round(10*value)/10, 'f', -1, 64)
	}
	return grouped(strconv.FormatFloat(value, 'f', 0, 64))
}

func recordsASecond(value float64) string { return figure(value) + " records/s" }

func bytesASecond(value float64) string {
	units := []string{"B", "KiB", "MiB", "GiB"}
	for len(units) > 1 && value >= 1024 {
		value, units = value/1024, units[1:]
	}
	return figure(value) + " " + units[0] + "/s"
}

func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 2*day:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return count(uint64(d/day), "day")
}

func lowerFirst(sentence string) string {
	first, rest, _ := strings.Cut(sentence, " ")
	return strings.ToLower(first) + " " + rest
}

// printable spells out what a browser would hide or act on, such as a change of direction.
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
