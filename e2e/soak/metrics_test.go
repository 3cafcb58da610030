//go:build e2e

package soak

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// wantEveryFeatureUsed keeps the run from passing because something was switched off.
func (r *rig) wantEveryFeatureUsed(t *testing.T) {
	t.Helper()
	m, err := testbed.ReadMetrics(r.gateways[0].Admin())
	testbed.Must(t, err)
	for _, metric := range []string{
		"headgate_messages_total", "headgate_throttled_seconds_total", "headgate_sign_ins_total", "headgate_sign_in_failures_total",
		"headgate_refusals_total", "headgate_ledger_exchanges_total", "headgate_zone_bytes_total",
	} {
		t.Logf("the surviving gateway's %s: %.0f", metric, m.Sum(metric, ""))
		if m.Sum(metric, "") == 0 {
			t.Errorf("%s has not moved", metric)
		}
	}
	audit, err := os.Stat(r.config.audit)
	testbed.Must(t, err)
	t.Logf("the audit log has %d KiB", audit.Size()/1024)
	if audit.Size() == 0 {
		t.Error("nothing was audited")
	}
}

// wantNoBudgetMet covers each gateway's time since its last start, which for the survivor is the whole run.
func (r *rig) wantNoBudgetMet(t *testing.T) {
	t.Helper()
	honest := []string{avroWriter}
	for _, library := range libraries {
		honest = append(honest, library.name)
	}
	for _, gateway := range r.gateways {
		m, err := testbed.ReadMetrics(gateway.Admin())
		testbed.Must(t, err)
		if met := m.BudgetsMet(honest...); len(met) > 0 {
			t.Errorf("at %s, honest clients met %v", gateway.ID, met)
		}
	}
}

var goodClientErrors = regexp.MustCompile(`^headgate_(closes|refusals|sign_ins_slowed|sign_in_failures)_total.*subscription="(franz-go|java|librdkafka|avro-writer)"`)

// logGoodClientErrors explains a failure, since the ends of the gateways' logs are all about the bad clients.
func (r *rig) logGoodClientErrors(t *testing.T) {
	if !t.Failed() {
		return
	}
	for _, gateway := range r.gateways {
		m, _ := testbed.ReadMetrics(gateway.Admin()) // one that is down has nothing to tell
		for _, series := range slices.Sorted(maps.Keys(m)) {
			if goodClientErrors.MatchString(series) {
				t.Logf("%s: %s %v", gateway.ID, series, m[series])
			}
		}
	}
}
