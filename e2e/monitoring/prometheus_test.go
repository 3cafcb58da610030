//go:build e2e

package monitoring_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

type prometheus struct{ address string }

// startPrometheus runs the example's configuration and the rules, with other addresses and at a quicker pace.
func startPrometheus(t *testing.T, controlPlane, gateway string) prometheus {
	dir := t.TempDir()
	p := prometheus{testbed.Loopback(testbed.FreePorts(t, 1))}
	settings := strings.NewReplacer("15s", "500ms", "127.0.0.1:9640", controlPlane, "127.0.0.1:9644", gateway).Replace(string(read(t, prometheusFile)))
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(settings), 0o600))
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), read(t, alertsFile), 0o600))
	testbed.Start(t, "Prometheus", testbed.Built(t, ".tools/conda/prometheus/bin/prometheus", "e2e-monitoring"),
		"--config.file="+filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+p.address,
	).AwaitLog("Server is ready")
	return p
}

func (p prometheus) get(path string, data any) error {
	response, err := http.Get("http://" + p.address + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer := struct {
		Error string
		Data  any
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error == "" {
		return err
	}
	return errors.New(answer.Error)
}

// labels returns those that any series of the result has. An empty result is an error.
func (p prometheus) labels(expr string) (map[string]bool, error) {
	var data struct {
		Result []struct{ Metric map[string]string }
	}
	if err := p.get("query?query="+url.QueryEscape(expr), &data); err != nil {
		return nil, fmt.Errorf("%s: %w", expr, err)
	}
	if len(data.Result) == 0 {
		return nil, fmt.Errorf("%s has no series", expr)
	}
	labels := map[string]bool{}
	for _, series := range data.Result {
		for name := range series.Metric {
			labels[name] = true
		}
	}
	return labels, nil
}

var (
	grouping = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	// Every name that is left once groupings and ranges are gone is an operator, a function or a metric.
	selector   = regexp.MustCompile(`\b([a-z_]\w*)(\{[^}]*\})?( *\()?`)
	operators  = []string{"and", "or", "unless"}
	threshold  = regexp.MustCompile(`(==|>) ([\d.]+)`)
	ranges     = regexp.MustCompile(`\[\w+\]`)
	exceptions = regexp.MustCompile(`(?s)\sunless .*`)
)

// check is strict where Prometheus is not: to it, a metric or a label that does not exist is merely empty.
func (p prometheus) check(q query) error {
	wanted := strings.FieldsFunc(strings.Join(captured(grouping.String(), q.expr), ","), func(r rune) bool { return r == ',' || r == ' ' })
	for _, s := range selector.FindAllStringSubmatch(ranges.ReplaceAllString(grouping.ReplaceAllString(q.expr, ""), ""), -1) {
		metric, matchers := s[1], s[2]
		if s[3] != "" || slices.Contains(operators, metric) {
			continue
		}
		has, err := p.labels(metric)
		if err == nil {
			_, err = p.labels(metric + matchers)
		}
		if err != nil {
			return err
		}
		for _, label := range append(captured(`(\w+)(?:=|!=|=~|!~)"`, matchers), wanted...) {
			if !has[label] {
				return fmt.Errorf("%s has no label %s", metric, label)
			}
		}
	}
	if err := p.get("query?query="+url.QueryEscape(q.expr), new(any)); err != nil {
		return err
	}
	// Without its conditions a query keeps its series, whether or not it would fire now.
	has, err := p.labels(threshold.ReplaceAllString(exceptions.ReplaceAllString(q.expr, ""), "$1 bool $2"))
	for _, label := range q.shown {
		if err == nil && !has[label] {
			err = fmt.Errorf("its result has no label %s", label)
		}
	}
	return err
}

func TestEveryQueryUsesMetricsAndLabelsThatExist(t *testing.T) {
	t.Parallel()
	s := startScenario(t)
	p := startPrometheus(t, s.fleet.ControlPlanes[0].Admin, s.gateway.Admin())
	s.causeEvents()
	queries := append(dashboardQueries(t), alertQueries(t)...)
	testbed.Eventually(t, func() (problems error) {
		for _, q := range queries {
			if err := p.check(q); err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %w", q.name, err))
			}
		}
		return problems
	})
	t.Logf("%d queries", len(queries))

	for _, wrong := range []query{
		{expr: `headgate_ready or headgate_readiness`},
		{expr: `sum by (partner) (headgate_sign_ins_total)`},
		{expr: `headgate_sign_ins_total{partner=~".*"}`},
		{expr: `headgate_closes_total{event="broken"} > 0`},
		{expr: `sum(headgate_sign_ins_total)`, shown: []string{"subscription"}},
		{expr: `rate(headgate_ready)`},
	} {
		if p.check(wrong) == nil {
			t.Errorf("the check passes %s", wrong.expr)
		}
	}

	var names []string
	testbed.Must(t, p.get("label/__name__/values", &names))
	for _, name := range names {
		if strings.HasPrefix(name, "headgate_") && !regexp.MustCompile(`\b`+name+`\b`).Match(read(t, dashboardFile)) {
			t.Errorf("the dashboard does not show %s", name)
		}
	}
	testbed.Eventually(t, func() error {
		_, err := p.labels(`ALERTS{alertname="HeadgateLedgerDown"} and on () ALERTS{alertname="HeadgateUsernamesLocked"}`)
		return err
	})
}
