//go:build e2e

// Package monitoring_test runs the dashboard's and the alerts' queries in a real Prometheus that scrapes a real fleet.
package monitoring_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	dashboardFile  = "../../deploy/grafana/headgate.json"
	alertsFile     = "../../deploy/prometheus/alerts.yaml"
	alertTestsFile = "../../deploy/prometheus/alerts_test.yaml"
	prometheusFile = "../../deploy/prometheus/prometheus.yaml"
	manual         = "../../docs/guides/monitoring.md"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return text
}

// query is some PromQL, and the labels that a legend, a variable or a message then takes from its result.
type query struct {
	name, expr string
	shown      []string
}

func captured(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

// dashboardQueries fills in the variables as Grafana does when each is at All.
func dashboardQueries(t *testing.T) (queries []query) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query, AllValue string }
		}
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	testbed.Must(t, json.Unmarshal(read(t, dashboardFile), &dashboard))
	swaps := []string{"$__rate_interval", "1m"}
	add := func(name, expr string, shown []string) {
		queries = append(queries, query{name, strings.NewReplacer(swaps...).Replace(expr), shown})
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query)
			add("$"+variable.Name, parts[1], parts[2:])
			swaps = append(swaps, "$"+variable.Name, variable.AllValue)
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			add(panel.Title, target.Expr, captured(`\{\{(\w+)\}\}`, target.LegendFormat))
		}
	}
	return queries
}

func alertQueries(t *testing.T) (queries []query) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	testbed.Must(t, yaml.Unmarshal(read(t, alertsFile), &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, query{rule.Alert, rule.Expr, captured(`\$labels\.(\w+)`, rule.Annotations.Summary+" "+rule.Annotations.Description)})
		}
	}
	return queries
}

func TestEachAlertFiresAndStaysQuietAndIsInTheManual(t *testing.T) {
	t.Parallel()
	promtool := testbed.Built(t, ".tools/bin/promtool", "e2e-monitoring")
	testbed.Output(t, promtool, "check", "config", prometheusFile)
	testbed.Output(t, promtool, "test", "rules", alertTestsFile)

	var names []string
	for _, alert := range alertQueries(t) {
		names = append(names, alert.name)
	}
	for file, named := range map[string][]string{
		alertTestsFile: captured(`(?s)exp_samples: \[\]\}\n[^\n]*\n[^\n]*\n[^\n]*alertname="(\w+)"`, string(read(t, alertTestsFile))),
		manual:         captured("(?m)^\\| `(Headgate\\w+)` ", string(read(t, manual))),
	} {
		if !slices.Equal(named, names) {
			t.Errorf("%s has the alerts %q, want %q", file, named, names)
		}
	}
}
