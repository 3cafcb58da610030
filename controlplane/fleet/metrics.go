package fleet

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate/headgate/internal/vitals"
)

// maxScrapes limits concurrent scrapes, since each one queries every gateway.
const maxScrapes = 2

var gatewaysMetric = prometheus.NewDesc("headgate_gateways", "Gateways that this control plane knows.", []string{"group", "state"}, nil)

// Metrics serves the control plane's metrics, with those of the process and of Go.
func (f *Fleet) Metrics() http.Handler {
	return vitals.Handler(maxScrapes, collector{consoleSource{f}}, vitals.Configuration(f.ownStatus), vitals.Expiries(f.summarizeExpiries))
}

type collector struct{ consoleSource }

func (collector) Describe(out chan<- *prometheus.Desc) { out <- gatewaysMetric }

func (c collector) Collect(out chan<- prometheus.Metric) {
	status := c.Status(context.Background())
	counts := map[[2]string]float64{} // by group and state
	for _, gateway := range status.GetGateways() {
		counts[[2]string{gateway.GetGroup(), gateway.GetState()}]++
	}
	for group := range status.GetControlPlane().GetVersions() {
		for _, state := range []string{Current, Behind, Refused, Silent, Gone} {
			out <- prometheus.MustNewConstMetric(gatewaysMetric, prometheus.GaugeValue, counts[[2]string{group, state}], group, state)
		}
	}
}
