package diagnosis

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Thousands puts commas into a whole number.
func Thousands(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes a number and its noun, as in "1,200 connections".
func Count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Thousands(strconv.FormatUint(n, 10)) + " " + noun
}

// Span writes a duration in one unit.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(d, 0)
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 2*day:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return Count(uint64(d/day), "day")
}

// formatNumber shows a decimal place only below 10.
func formatNumber(value float64) string {
	if value < 10 {
		return strconv.FormatFloat(math.Round(10*value)/10, 'f', -1, 64)
	}
	return Thousands(strconv.FormatFloat(value, 'f', 0, 64))
}

func recordsPerSecond(value float64) string { return formatNumber(value) + " records/s" }

func bytesPerSecond(value float64) string {
	units := []string{"B", "KiB", "MiB", "GiB"}
	for len(units) > 1 && value >= 1024 {
		value, units = value/1024, units[1:]
	}
	return formatNumber(value) + " " + units[0] + "/s"
}

func lowerFirst(sentence string) string {
	first, _, _ := strings.Cut(sentence, " ")
	return strings.ToLower(first) + sentence[len(first):]
}

func upperFirst(sentence string) string {
	first := sentence[:min(1, len(sentence))]
	return strings.ToUpper(first) + sentence[len(first):]
}
