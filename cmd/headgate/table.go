package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

func wholeSeconds(d time.Duration) string { return max(0, d).Round(time.Second).String() }

// printable quotes text that a terminal would not show as it is.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// quoteField quotes a client's text where necessary, so that it cannot be mistaken for several fields or lines.
func quoteField(text string) string {
	switch {
	case text == "":
		return "-"
	case strings.ContainsAny(text, ` ",`):
		return strconv.Quote(text)
	}
	return printable(text)
}

func showTable(out io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}
