package vitals

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate/headgate/api"
)

var (
	expiries = prometheus.NewDesc("headgate_expiries",
		"Certificates, authorities and credentials that are within their warning period (expiring) or past their expiry (expired).", []string{"kind", "state"}, nil)
	nextExpiry = prometheus.NewDesc("headgate_next_expiry_timestamp_seconds", "When the next of a kind expires, in Unix time.", []string{"kind"}, nil)
)

// Expiries collects three series for each kind of item, however many items there are.
type Expiries func() []*api.ExpirySummary

// Describe implements [prometheus.Collector].
func (Expiries) Describe(out chan<- *prometheus.Desc) {
	out <- expiries
	out <- nextExpiry
}

// Collect implements [prometheus.Collector].
func (e Expiries) Collect(out chan<- prometheus.Metric) {
	for _, summary := range e() {
		out <- prometheus.MustNewConstMetric(expiries, prometheus.GaugeValue, float64(summary.GetExpiring()), summary.GetKind(), "expiring")
		out <- prometheus.MustNewConstMetric(expiries, prometheus.GaugeValue, float64(summary.GetExpired()), summary.GetKind(), "expired")
		if next := summary.GetNext(); next != nil {
			out <- prometheus.MustNewConstMetric(nextExpiry, prometheus.GaugeValue, float64(next.GetSeconds()), summary.GetKind())
		}
	}
}
