package fleet

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate/headgate/internal/vitals"
)

// maxScrapes at once bounds what callers can ask of the gateways, since each scrape asks them all.
const maxScrapes = 2

var (
	refusedMetric  = prometheus.NewDesc("headgate_config_refused", "1 while the latest configuration cannot be served, else 0.", nil, nil)
	heldBackMetric = prometheus.NewDesc("headgate_held_back_subscriptions", "Subscriptions that a fault holds back.", nil, nil)
	gatewaysMetric = prometheus.NewDesc("headgate_gateways", "Gateways that this control plane knows.", []string{"group", "state"}, nil)
)

// Metrics serves the control plane's own, with those of the process and of Go.
func (f *Fleet) Metrics() http.Handler {
	return vitals.Handler(collector{view{f}}, maxScrapes)
}

type collector struct{ view }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{refusedMetric, heldBackMetric, gatewaysMetric} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	status := c.Status(context.Background())
	own, refused := status.GetControlPlane(), 0
	if own.GetRefused() {
		refused = 1
	}
	gauge(refusedMetric, refused)
	gauge(heldBackMetric, len(own.GetHeldBack()))
	counts := map[[2]string]int{}
	for _, gateway := range status.GetGateways() {
		counts[[2]string{gateway.GetGroup(), gateway.GetState()}]++
	}
	for group := range own.GetVersions() {
		for _, state := range []string{Current, Behind, Refused, Silent} {
			gauge(gatewaysMetric, counts[[2]string{group, state}], group, state)
		}
	}
}
