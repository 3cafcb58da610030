//go:build e2e

package soak

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// metrics has each series' value, by its name and labels as they are written.
type metrics map[string]float64

func scrape(admin string) (metrics, error) {
	text, err := testbed.Scrape(admin)
	m := metrics{}
	for line := range strings.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			if m[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64); err != nil {
				break
			}
		}
	}
	return m, err
}

// sum adds up the series of a metric whose labels hold some text.
func (m metrics) sum(metric, text string) (sum float64) {
	for series, value := range m {
		if name, labels, _ := strings.Cut(series, "{"); name == metric && strings.Contains(labels, text) {
			sum += value
		}
	}
	return sum
}

// wantEveryFeatureUsed keeps the run from passing because something was switched off.
func (r *rig) wantEveryFeatureUsed(t *testing.T) {
	t.Helper()
	m, err := scrape(r.gateways[0].Admin())
	testbed.Must(t, err)
	for _, metric := range []string{
		"headgate_messages_total", "headgate_throttled_seconds_total", "headgate_sign_ins_total", "headgate_sign_in_failures_total",
		"headgate_refusals_total", "headgate_ledger_exchanges_total", "headgate_zone_bytes_total",
	} {
		if t.Logf("the surviving gateway's %s: %.0f", metric, m.sum(metric, "")); m.sum(metric, "") == 0 {
			t.Errorf("%s has not moved", metric)
		}
	}
	audit, err := os.Stat(r.config.audit)
	testbed.Must(t, err)
	if t.Logf("the audit log has %d KiB", audit.Size()/1024); audit.Size() == 0 {
		t.Error("nothing was audited")
	}
}

var goodClientsTrouble = regexp.MustCompile(`^headgate_(closes|refusals|sign_ins_slowed|sign_in_failures)_total.*subscription="(franz-go|java|librdkafka|avro-writer)"`)

// tellOfClosings explains a failure, since the ends of the gateways' logs are all about the siege.
func (r *rig) tellOfClosings(t *testing.T) {
	if !t.Failed() {
		return
	}
	for _, gateway := range r.gateways {
		m, _ := scrape(gateway.Admin()) // one that is down has nothing to tell
		for _, series := range slices.Sorted(maps.Keys(m)) {
			if goodClientsTrouble.MatchString(series) {
				t.Logf("%s: %s %v", gateway.ID, series, m[series])
			}
		}
	}
}
