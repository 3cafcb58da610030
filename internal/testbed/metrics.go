package testbed

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate/headgate/policy"
)

// Metrics has each series' value, by its name and labels as they are written.
type Metrics map[string]float64

// ReadMetrics scrapes an admin address.
func ReadMetrics(admin string) (Metrics, error) {
	text, err := Scrape(admin)
	m := Metrics{}
	for line := range strings.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			m[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			if err != nil {
				break
			}
		}
	}
	return m, err
}

// Sum adds up the series of a metric whose labels hold some text.
func (m Metrics) Sum(metric, text string) (sum float64) {
	for series, value := range m {
		if name, labels, _ := strings.Cut(series, "{"); name == metric && strings.Contains(labels, text) {
			sum += value
		}
	}
	return sum
}

// limitMetrics maps each counter to its prefix in the result of LimitsMet.
var limitMetrics = map[string]string{
	"headgate_throttled_requests_total": "throttled",
	"headgate_refusals_total":           "refused",
	"headgate_closes_total":             "closed",
}

// LimitsMet lists why the gateway has throttled, refused or closed any of the subscriptions, as in "refused:state_bytes".
// A connection that has merely ended does not count.
func (m Metrics) LimitsMet(subscriptions ...string) []string {
	met := map[string]bool{}
	for series, value := range m {
		name, _, _ := strings.Cut(series, "{")
		word, counts := limitMetrics[name]
		if counts && value > 0 && label(series, "event") != "ended" && slices.Contains(subscriptions, label(series, "subscription")) {
			met[fmt.Sprint(word, ":", label(series, "reason"))] = true
		}
	}
	return slices.Sorted(maps.Keys(met))
}

// BudgetsMet is LimitsMet for the limits on what requests cost. It leaves out missing grants and client errors.
func (m Metrics) BudgetsMet(subscriptions ...string) []string {
	reasons := []string{"batch_too_large", "bad_batch", "foreign_producer_id", "request_limit", "total_limit", "fair_share"}
	for resource := range policy.Resources {
		reasons = append(reasons, resource.String())
	}
	return slices.DeleteFunc(m.LimitsMet(subscriptions...), func(limit string) bool {
		_, reason, _ := strings.Cut(limit, ":")
		return !slices.Contains(reasons, reason)
	})
}

func label(series, name string) string {
	_, rest, _ := strings.Cut(series, name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}
