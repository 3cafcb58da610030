package fleet

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate/headgate/internal/vitals"
)

// maxScrapes at once bounds what callers can ask of the gateways, since each scrape asks them all.
const maxScrapes = 2

var gatewaysMetric = prometheus.NewDesc("headgate_gateways", "Gateways that this control plane knows.", []string{"group", "state"}, nil)

// Metrics serves the control plane's own, with those of the process and of Go.
func (f *Fleet) Metrics() http.Handler {
	return vitals.Handler(maxScrapes, collector{view{f}}, vitals.Configuration(f.ownStatus), vitals.Expiries(f.summarizeExpiries))
}

type collector struct{ view }

func (collector) Describe(out chan<- *prometheus.Desc) { out <- gatewaysMetric }

func (c collector) Collect(out chan<- prometheus.Metric) {
	status, counts := c.Status(context.Background()), map[[2]string]float64{}
	for _, gateway := range status.GetGateways() {
		counts[[2]string{gateway.GetGroup(), gateway.GetState()}]++
	}
	for group := range status.GetControlPlane().GetVersions() {
		for _, state := range []string{Current, Behind, Refused, Silent, Gone} {
			out <- prometheus.MustNewConstMetric(gatewaysMetric, prometheus.GaugeValue, counts[[2]string{group, state}], group, state)
		}
	}
}
