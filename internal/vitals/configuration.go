package vitals

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate/headgate/api"
)

var (
	refused  = prometheus.NewDesc("headgate_config_refused", "1 while the latest configuration cannot be served, else 0.", nil, nil)
	heldBack = prometheus.NewDesc("headgate_held_back_subscriptions", "Subscriptions that are held back by an error in the configuration.", nil, nil)
)

// Configuration collects the status of the configuration. It collects nothing while the function returns nil.
type Configuration func() *api.ControlPlaneStatus

// Describe implements [prometheus.Collector].
func (Configuration) Describe(out chan<- *prometheus.Desc) {
	out <- refused
	out <- heldBack
}

// Collect implements [prometheus.Collector].
func (c Configuration) Collect(out chan<- prometheus.Metric) {
	status := c()
	if status == nil {
		return
	}
	var isRefused float64
	if status.GetRefused() {
		isRefused = 1
	}
	out <- prometheus.MustNewConstMetric(refused, prometheus.GaugeValue, isRefused)
	out <- prometheus.MustNewConstMetric(heldBack, prometheus.GaugeValue, float64(len(status.GetHeldBack())))
}
